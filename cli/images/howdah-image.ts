// Howdah's image: the controller, the agent, the toolkit, and just enough of a system to start them.
import { description, version } from '../../package.json';
import { type Bundles, readBundles } from './bundles';
import { buildImage, type Image } from './oci';
import { loadPackages, type Package, type PackageOptions, readPackagedFile, selectPins } from './packages';
import type { Architecture } from './pins';
import { buildSbom, collectBundledLicenses, collectLicenses, SBOM_PATH } from './sbom';
import { buildToolkit } from './toolkit';
import { file, moveUnder, symlink, type Tree, type TreeEntry } from './tree';

const HOME = 'opt/howdah';
const TOOLKIT = `${HOME}/toolkit`;

const IMAGE_CONFIG = {
  User: '1000:1000',
  Env: [`PATH=/usr/local/bin:/${TOOLKIT}/bin:/usr/bin:/bin`],
  Entrypoint: ['howdah-controller'],
  WorkingDir: '/',
  Labels: {
    'org.opencontainers.image.title': 'howdah',
    'org.opencontainers.image.description': description,
    'org.opencontainers.image.version': version,
  },
};

interface HowdahImageOptions extends PackageOptions {
  /** The folder that `scripts/bundle.ts` wrote Howdah's programs to. */
  readonly bundles: string;
  readonly compress?: boolean;
}

function buildSystemLayer(packages: readonly Package[]): Tree {
  return new Map<string, TreeEntry>([
    ['bin/busybox', file(readPackagedFile(packages, 'busybox-static', 'usr/bin/busybox'), 0o755)],
    ['bin/sh', symlink('busybox')],
    ['usr/bin/env', symlink('../../bin/busybox')],
    ['etc/passwd', file('root:x:0:0:root:/:/bin/sh\nhowdah:x:1000:1000:Howdah:/:/bin/sh\n')],
    ['etc/group', file('root:x:0:\nhowdah:x:1000:\n')],
    ['etc/nsswitch.conf', file('passwd: files\ngroup: files\nhosts: files dns\n')],
    ['etc/os-release', file(readPackagedFile(packages, 'base-files', 'usr/lib/os-release'))],
    ['tmp', { type: 'directory', mode: 0o1777 }],
    ...collectLicenses(packages),
  ]);
}

function buildHowdahLayer(architecture: Architecture, packages: readonly Package[], bundles: Bundles): Tree {
  const pins = packages.map(({ pin }) => pin);
  return new Map<string, TreeEntry>([
    ...moveUnder(HOME, bundles.files),
    // The bundles start with `#!/usr/bin/env node`, which finds the toolkit's Node.js.
    ['usr/local/bin/howdah-controller', symlink(`../../../${HOME}/controller.js`)],
    ['usr/local/bin/howdah-agent', symlink(`../../../${HOME}/agent.js`)],
    [SBOM_PATH, file(buildSbom(architecture, pins, bundles.packages))],
    ...collectBundledLicenses(bundles.packages),
  ]);
}

/**
 * Builds the image for each architecture. `writeLayout`, `writeArchive` and `Registry.push` take the result.
 * Only the last layer changes with Howdah's code, so an update with the same pins downloads little.
 */
export async function buildHowdahImages(
  architectures: readonly Architecture[],
  options: HowdahImageOptions,
): Promise<Image[]> {
  const bundles = readBundles(options.bundles);
  for (const architecture of architectures) selectPins(architecture, options);
  const images: Image[] = [];
  for (const architecture of [...new Set(architectures)].sort()) {
    const packages = await loadPackages(architecture, options);
    options.progress?.(`Assembling the image for ${architecture}`);
    const layers = [
      buildSystemLayer(packages),
      moveUnder(TOOLKIT, buildToolkit(architecture, packages)),
      buildHowdahLayer(architecture, packages, bundles),
    ];
    images.push(await buildImage({ architecture, layers, config: IMAGE_CONFIG, compress: options.compress }));
  }
  return images;
}
