import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import path from 'node:path';
import { messageOf } from '../../kube/errors';
import { replaceFile, sha256 } from './files';
import { Mirrors } from './mirrors';
import type { Pin } from './pins';

export interface DownloadOptions {
  /** The default is what the machine is set up with. */
  readonly mirrors?: Mirrors;
  /** The folder that keeps downloaded packages, each under its checksum. */
  readonly cache?: string;
  /** The command that errors give for renewing the pins. */
  readonly renewCommand?: string;
  readonly progress?: (message: string) => void;
}

export const RENEW_COMMAND = 'howdah images --renew-pins';

export function getDefaultCacheFolder(): string {
  return path.join(process.env.XDG_CACHE_HOME || path.join(homedir(), '.cache'), 'howdah', 'packages');
}

/** Returns a pinned package from the cache or from the first mirror that has it. Either way its checksum is checked. */
export async function downloadPackage(pin: Pin, options: DownloadOptions): Promise<Buffer> {
  const { mirrors = new Mirrors(), cache = getDefaultCacheFolder(), renewCommand = RENEW_COMMAND } = options;
  const cached = path.join(cache, pin.sha256);
  const kept = existsSync(cached) ? readFileSync(cached) : undefined;
  if (kept && sha256(kept) === pin.sha256) return kept;

  const title = `${pin.name} ${pin.version}`;
  options.progress?.(`Downloading ${title}`);
  const candidates = mirrors.list(pin.repository);
  const errors: string[] = [];
  for (const mirror of candidates) {
    const content = await mirror.get(pin.file).catch((error: unknown) => void errors.push(messageOf(error)));
    if (!content) continue;
    const checksum = sha256(content);
    if (checksum === pin.sha256) {
      replaceFile(cached, content);
      return content;
    }
    errors.push(
      `What ${mirror.toString()} sent has the checksum ${checksum}, but ${pin.sha256} is pinned. ` +
        'The file was damaged or replaced, and was not used. Try again, or choose another --mirror.',
    );
  }
  if (errors.length > 0) throw new Error(`${title} could not be downloaded. ${errors.join('\n')}`);
  throw new Error(
    `${title} is pinned, but ${candidates.join(' or ')} no longer has ${pin.file} in ${pin.repository}. ` +
      `A mirror drops a package when a newer version replaces it. Run \`${renewCommand}\` to pin the current versions.`,
  );
}
