import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import path from 'node:path';

/** Tells which libraries the image has. A server that is told to preload one that it lacks does not start. */
export function createLibraryCheck(): (name: string) => boolean {
  let folder: string | undefined;
  return (name) => {
    try {
      folder ??= execFileSync('pg_config', ['--pkglibdir'], { encoding: 'utf8' }).trim();
      return existsSync(path.join(folder, `${name}.so`));
    } catch {
      // An image without pg_config still serves, and audits by the statement log.
      return false;
    }
  };
}
