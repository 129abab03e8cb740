import { copyFileSync, cpSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { TOOLKIT_FOLDER } from '../runtime/search-path';

/** The bundler fills this in from the list of features. Importing that list would slow down every init container. */
declare const FEATURE_FILES: readonly string[];

/**
 * Runs in the init container. It copies the agent and its toolkit from Howdah's image into a volume of the pod, so that
 * the database's image needs nothing but PostgreSQL and `/bin/sh`.
 */
export function install(folder: string): void {
  // After a reboot of the node the init container runs again, and finds the files of its last run.
  for (const name of ['agent.js', ...FEATURE_FILES]) {
    rmSync(path.join(folder, name), { force: true });
    copyFileSync(path.join(__dirname, name), path.join(folder, name));
  }
  const toolkit = path.join(folder, path.basename(TOOLKIT_FOLDER));
  rmSync(toolkit, { recursive: true, force: true });
  cpSync(realpathSync(TOOLKIT_FOLDER), toolkit, { recursive: true, verbatimSymlinks: true });
  writeFileSync(path.join(folder, 'passwd'), buildPasswdFile());
}

/** The other containers mount this as `/etc/passwd`, since initdb and libpq refuse a user ID that has no name. */
function buildPasswdFile(): string {
  const uid = process.getuid?.();
  const gid = process.getgid?.();
  return `root:x:0:0::/root:/bin/sh\npostgres:x:${uid}:${gid}::/tmp:/bin/sh\n`;
}
