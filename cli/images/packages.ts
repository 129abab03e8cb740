import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import path from 'node:path';
import { getErrorMessage } from '../../kube/errors';
import { sha256, writeFileAtomically } from './files';
import { Mirrors } from './mirrors';
import { type Architecture, getShippedPins, listUnpinned, NODE_MAJOR, type Pin, type Pins } from './pins';
import { readTreeFile, type Tree } from './tree';
import { unpackCondaPackage, unpackDebianPackage } from './unpack';

export interface PackageOptions extends DownloadOptions {
  /** The default is the pins that Howdah comes with. */
  readonly pins?: Pins;
}

export interface Package {
  readonly pin: Pin;
  readonly files: Tree;
}

/** Returns an architecture's pins, and refuses if one that the image needs is missing. */
export function selectPins(architecture: Architecture, options: PackageOptions): Pin[] {
  const pins = (options.pins ?? getShippedPins())[architecture];
  const missing = listUnpinned(pins);
  if (missing.length === 0) return pins;
  const what = missing.includes('nodejs') ? `Node.js ${NODE_MAJOR}` : missing.join(', ');
  throw new Error(
    `The pins have no ${what} for ${architecture}. Run \`${options.renewCommand ?? RENEW_COMMAND}\` ` +
      'on a machine that has micromamba, mamba or conda, with mirrors that carry this architecture.',
  );
}

/** Downloads and unpacks every package that is pinned for an architecture. */
export async function loadPackages(architecture: Architecture, options: PackageOptions): Promise<Package[]> {
  const withMirrors = { ...options, mirrors: options.mirrors ?? new Mirrors() };
  const packages: Package[] = [];
  for (const pin of selectPins(architecture, options)) {
    const unpack = pin.repository === 'conda-forge' ? unpackCondaPackage : unpackDebianPackage;
    packages.push({ pin, files: await unpack(await downloadPackage(pin, withMirrors)) });
  }
  return packages;
}

export function findPackage(packages: readonly Package[], name: string): Package {
  const found = packages.find(({ pin }) => pin.name === name);
  if (!found) throw new Error(`The package ${name} is not pinned.`);
  return found;
}

export function readPackagedFile(packages: readonly Package[], name: string, file: string): Uint8Array {
  const { pin, files } = findPackage(packages, name);
  const content = readTreeFile(files, file);
  if (!content) throw new Error(`The package ${pin.name} ${pin.version} has no ${file}.`);
  return content;
}

interface DownloadOptions {
  /** The mirrors to download from. The default is those that the machine is set up with. */
  readonly mirrors?: Mirrors;
  /** The folder that keeps downloaded packages, each under its checksum. */
  readonly cache?: string;
  /** The command that errors give for renewing the pins. */
  readonly renewCommand?: string;
  readonly progress?: (message: string) => void;
}

export const RENEW_COMMAND = 'howdah images --renew-pins';

function getDefaultCacheFolder(): string {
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
    const content = await mirror.get(pin.file).catch((error: unknown) => void errors.push(getErrorMessage(error)));
    if (!content) continue;
    const checksum = sha256(content);
    if (checksum === pin.sha256) {
      writeFileAtomically(cached, content);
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
