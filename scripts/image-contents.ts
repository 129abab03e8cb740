import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import type { Metafile } from 'esbuild';
import type { BundledPackage } from '../cli/images/bundles';

/** Lists the npm packages that are bundled into the image, for its SBOM. The image has no `howdah` command. */
export function listBundledPackages(root: string, metafiles: readonly Metafile[]): BundledPackage[] {
  const folders = metafiles
    .flatMap(({ outputs }) => Object.values(outputs))
    .filter(({ entryPoint }) => entryPoint !== 'cli/main.ts')
    .flatMap(({ inputs }) => Object.keys(inputs))
    .flatMap((input) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? []);
  const packages = new Map<string, BundledPackage>();
  for (const folder of new Set(folders)) {
    const read = (name: string): string => readFileSync(path.join(root, folder, name), 'utf8');
    const { name, version, license } = JSON.parse(read('package.json')) as {
      name: string;
      version: string;
      license?: unknown;
    };
    const licenseFiles = readdirSync(path.join(root, folder), { withFileTypes: true })
      .filter((entry) => entry.isFile() && /^(licen[cs]e|copying|notice)/i.test(entry.name))
      .map((entry) => entry.name)
      .sort();
    packages.set(`${name}@${version}`, {
      name,
      version,
      license: typeof license === 'string' ? license : undefined,
      licenseFiles: Object.fromEntries(licenseFiles.map((file) => [file, read(file)])),
    });
  }
  return [...packages].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, bundled]) => bundled);
}
