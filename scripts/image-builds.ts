import { getMachineArchitecture } from '../cli/images/toolkit';
import { platformSettingsSchema, resolveCatalogImage } from '../lib/api/v1/platform/settings';
import { VERSION_PATTERN } from '../lib/api/v1/versions';
import { version as packageVersion } from '../package.json';

export interface ImageOptions {
  readonly registry: string;
  /** The PostgreSQL versions to build an image for. */
  readonly postgresql: readonly string[];
  readonly push: boolean;
  readonly engine: string;
  readonly platform?: string;
}

/** For each major that is older than Debian 12, the first minor whose official image has a `-bookworm` tag. */
const FIRST_BOOKWORM_MINOR: Readonly<Record<string, number>> = { 12: 15, 13: 11, 14: 8, 15: 3 };

const BUNDLES = 'build/images/bundles';
const ARCHIVE = 'build/images/controller.tar';

function chooseDockerfile(version: string): string {
  const [major = '', minor] = version.split('.');
  const isOld = minor !== undefined && Number(minor) < (FIRST_BOOKWORM_MINOR[major] ?? 0);
  return `images/postgresql/${isOld ? 'old-minor.Dockerfile' : 'Dockerfile'}`;
}

/** The commands that build and push the images, under the names that the Platform construct expects by default. */
export function buildImageCommands({ registry, postgresql, push, engine, platform }: ImageOptions): string[][] {
  if (!platformSettingsSchema.shape.registry.safeParse(registry).success) {
    throw new Error(`--registry "${registry}" must have no scheme, tag or final slash: registry.example.com/howdah.`);
  }
  checkVersions(postgresql);
  const pushing = (tag: string): string[][] => (push ? [[engine, 'push', tag]] : []);

  // Howdah's image is loaded into the engine too, so that the engine's logins and settings apply to the push, and
  // `--no-push` leaves the image there.
  const architectures = platform?.replaceAll(/\/v\d+\b/g, '') ?? getMachineArchitecture();
  const controller = [
    ['npx', 'tsx', 'scripts/bundle.ts', BUNDLES],
    [
      'node',
      `${BUNDLES}/howdah.js`,
      'images',
      '--registry',
      registry,
      '--arch',
      architectures,
      '--archive',
      ARCHIVE,
      '--pins',
      'cli/images/pins.json',
    ],
    [engine, 'load', '--input', ARCHIVE],
    ...pushing(`${registry}/controller:${packageVersion}`),
  ];
  const databases = postgresql.flatMap((version) => {
    const tag = resolveCatalogImage({ registry, catalog: {} }, version);
    const args = ['--build-arg', `POSTGRESQL_VERSION=${version}`];
    // A cached layer would keep the extensions of an earlier build, although a major's tag stands for the latest.
    if (!version.includes('.')) args.push('--no-cache');
    if (platform) args.push('--platform', platform);
    return [
      [engine, 'build', '--pull', '--file', chooseDockerfile(version), '--tag', tag, ...args, '.'],
      ...pushing(tag),
    ];
  });
  return [...controller, ...databases];
}

/** Refuses a value of `--postgresql` that can have no image. */
export function checkVersions(postgresql: readonly string[]): void {
  const unknown = postgresql.find((version) => !VERSION_PATTERN.test(version));
  if (unknown !== undefined) {
    throw new Error(`--postgresql "${unknown}" is not supported. Use a major from 12 to 18, or a minor such as 14.5.`);
  }
}
