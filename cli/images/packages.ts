import { type DownloadOptions, downloadPackage, RENEW_COMMAND } from './download';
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
