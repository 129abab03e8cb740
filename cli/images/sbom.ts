// What the image says about its contents: a CycloneDX SBOM, and the licence files of its packages.
import path from 'node:path';
import { version as howdahVersion } from '../../package.json';
import type { BundledPackage } from './bundles';
import type { Package } from './packages';
import { type Architecture, DEBIAN_RELEASE, type Pin } from './pins';
import { file, readTreeFile, type Tree } from './tree';

export const SBOM_PATH = 'usr/share/howdah/sbom.cdx.json';

const PROGRAMS = ['bash', 'busybox-static', 'coreutils', 'nodejs', 'pgbackrest', 'pgbouncer', 'tini', 'util-linux'];

function buildPurl(
  type: string,
  name: string,
  version: string,
  qualifiers: Record<string, string | undefined> = {},
): string {
  const query = Object.entries(qualifiers).flatMap(([key, value]) =>
    value ? [`${key}=${encodeURIComponent(value)}`] : [],
  );
  const encodedName = name.split('/').map(encodeURIComponent).join('/');
  return `pkg:${type}/${encodedName}@${encodeURIComponent(version)}${query.length > 0 ? `?${query.join('&')}` : ''}`;
}

function buildPinPurl({ name, version, repository, file: at, source }: Pin, architecture: Architecture): string {
  if (repository === 'conda-forge') {
    const build = path.posix.basename(at, '.conda').split('-').at(-1);
    return buildPurl('conda', name, version, {
      build,
      channel: repository,
      subdir: path.posix.dirname(at),
      type: 'conda',
    });
  }
  return buildPurl('deb', `debian/${name}`, version, {
    arch: at.endsWith('_all.deb') ? 'all' : architecture,
    distro: `debian-${DEBIAN_RELEASE.number}`,
    upstream: source?.replace(/ \((.*)\)$/, '@$1'),
  });
}

function describeLicense(license: string | undefined): object[] | undefined {
  return license ? [{ license: { name: license } }] : undefined;
}

/** Builds the SBOM. It has no serial number and no time, either of which would change the image's digest. */
export function buildSbom(
  architecture: Architecture,
  pins: readonly Pin[],
  bundled: readonly BundledPackage[],
): string {
  const components = [
    { type: 'operating-system', name: 'debian', version: DEBIAN_RELEASE.number },
    ...pins.map((pin) => ({
      type: PROGRAMS.includes(pin.name) ? 'application' : 'library',
      name: pin.name,
      version: pin.version,
      purl: buildPinPurl(pin, architecture),
      hashes: [{ alg: 'SHA-256', content: pin.sha256 }],
      licenses: describeLicense(pin.license),
    })),
    ...bundled.map(({ name, version, license }) => ({
      type: 'library',
      name,
      version,
      purl: buildPurl('npm', name, version),
      licenses: describeLicense(license),
    })),
  ];
  const metadata = { component: { type: 'container', name: 'howdah', version: howdahVersion } };
  return `${JSON.stringify({ bomFormat: 'CycloneDX', specVersion: '1.5', version: 1, metadata, components }, null, 2)}\n`;
}

/**
 * Gathers the packages' licence files under `usr/share/doc/<package>/`. Debian's licence files refer to
 * `usr/share/common-licenses/`, so that folder is included too.
 */
export function collectLicenses(packages: readonly Package[]): Tree {
  const licenses: Tree = new Map();
  for (const { pin, files } of packages) {
    const folder = `usr/share/doc/${pin.name}`;
    for (const [name, entry] of files) {
      // A Debian package may link its folder to that of another package from the same source.
      const debian = name === `${folder}/copyright` || name.startsWith('usr/share/common-licenses/') || name === folder;
      if (debian) licenses.set(name, entry);
      const conda = name.startsWith('info/licenses/') ? readTreeFile(files, name) : undefined;
      if (conda) licenses.set(name.replace('info/licenses', folder), file(conda));
    }
  }
  return licenses;
}

export function collectBundledLicenses(bundled: readonly BundledPackage[]): Tree {
  return new Map(
    bundled.flatMap(({ name, version, licenseFiles }) =>
      Object.entries(licenseFiles).map(
        ([fileName, text]) => [`usr/share/doc/npm/${name}@${version}/${fileName}`, file(text)] as const,
      ),
    ),
  );
}
