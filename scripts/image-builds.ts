import { catalogImage, platformSettingsSchema } from '../lib/api/platform';
import { VERSION_PATTERN } from '../lib/api/versions';
import { version as packageVersion } from '../package.json';

export const MAJOR_VERSIONS = ['12', '13', '14', '15', '16', '17', '18'];

export interface ImageOptions {
  readonly registry: string;
  /** The PostgreSQL versions to build an image for. */
  readonly postgresql: readonly string[];
  readonly push: boolean;
  readonly engine: string;
  readonly platform?: string;
}

/** The commands that build and push the images, under the names that the Platform construct expects by default. */
export function imageCommands({ registry, postgresql, push, engine, platform }: ImageOptions): string[][] {
  if (!platformSettingsSchema.shape.registry.safeParse(registry).success) {
    throw new Error(`--registry "${registry}" must have no scheme, tag or final slash: registry.example.com/howdah.`);
  }
  checkVersions(postgresql);
  const images = [
    { folder: 'controller', tag: `${registry}/controller:${packageVersion}`, args: [] },
    ...postgresql.map((version) => ({
      folder: 'postgresql',
      tag: catalogImage({ registry, catalog: {} }, version),
      // Which minor is the latest is found out while building, so a cached layer would keep an old one for ever.
      args: ['--build-arg', `POSTGRESQL_VERSION=${version}`, ...(version.includes('.') ? [] : ['--no-cache'])],
    })),
  ];
  const target = platform ? ['--platform', platform] : [];
  return images.flatMap(({ folder, tag, args }) => [
    [engine, 'build', '--pull', '--file', `images/${folder}/Dockerfile`, '--tag', tag, ...args, ...target, '.'],
    ...(push ? [[engine, 'push', tag]] : []),
  ]);
}

/** Refuses a value of `--postgresql` that can have no image. */
export function checkVersions(postgresql: readonly string[]): void {
  const unknown = postgresql.find((version) => !VERSION_PATTERN.test(version));
  if (unknown !== undefined) {
    throw new Error(`--postgresql "${unknown}" is not supported. Use a major from 12 to 18, or a minor such as 14.5.`);
  }
}
