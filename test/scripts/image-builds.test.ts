import { existsSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { validate } from 'dockerfile-utils';
import { resolveCatalogImage } from '../../lib/api/v1/platform/settings';
import { version } from '../../package.json';
import { buildImageCommands } from '../../scripts/image-builds';

// No Dockerfile is built here. These tests check the Dockerfiles against the repository, and `npm run images` against
// the Platform's defaults.

const root = path.join(__dirname, '../..');
const read = (file: string): string => readFileSync(path.join(root, file), 'utf8');

const registry = 'registry.example.com/howdah';
const options = { registry, postgresql: ['16', '14.5'], push: true, engine: 'docker' };

function dockerfileFor(postgresql: string): string {
  const build = buildImageCommands({ ...options, postgresql: [postgresql] }).find(([, verb]) => verb === 'build')!;
  return read(build[build.indexOf('--file') + 1]!);
}

test.each(['images/postgresql/Dockerfile', 'images/postgresql/old-minor.Dockerfile', 'examples/website/Dockerfile'])(
  '%s is valid',
  (file) => {
    expect(validate(read(file))).toEqual([]);
    expect(validate(read(file).replace('\nUSER', '\nUESR'))).toHaveLength(1);
  },
);

test('the file that an old minor version is compiled with exists, and is in the build context', () => {
  const [, source] = /^COPY (?!--from)(\S+)/m.exec(dockerfileFor('14.5'))!;
  expect(existsSync(path.join(root, source!))).toBe(true);
  expect(read('.dockerignore').split('\n')).toContain(`!${source}`);
});

test.each([
  ['12', 'postgres:${POSTGRESQL_VERSION}-bookworm'],
  ['14.8', 'postgres:${POSTGRESQL_VERSION}-bookworm'],
  ['14.10', 'postgres:${POSTGRESQL_VERSION}-bookworm'],
  ['16.0', 'postgres:${POSTGRESQL_VERSION}-bookworm'],
  ['12.14', 'debian:bookworm-slim'],
  ['14.5', 'debian:bookworm-slim'],
  ['15.0', 'debian:bookworm-slim'],
])('PostgreSQL %s is built on %s', (postgresql, base) => {
  expect(
    dockerfileFor(postgresql)
      .match(/^FROM \S+/gm)!
      .at(-1),
  ).toBe(`FROM ${base}`);
});

test('the images that are pushed are the ones that a Platform names by default', () => {
  const pushed = buildImageCommands(options).flatMap(([, verb, image]) => (verb === 'push' ? [image] : []));
  const databases = options.postgresql.map((each) => resolveCatalogImage({ registry, catalog: {} }, each));
  expect(pushed).toEqual([`${registry}/controller:${version}`, ...databases]);
});

test('with --no-push the engine gets every image, and a major version is built without the cache', () => {
  const commands = buildImageCommands({ ...options, push: false, engine: 'podman', platform: 'linux/arm64/v8' }).map(
    (command) => command.join(' '),
  );
  expect(commands).toContainEqual(
    expect.stringContaining(`images --registry ${registry} --arch linux/arm64 --archive`),
  );
  expect(commands.filter((command) => command.startsWith('podman'))).toEqual([
    expect.stringMatching(/^podman load /),
    expect.stringContaining('POSTGRESQL_VERSION=16 --no-cache --platform linux/arm64/v8'),
    expect.stringContaining('POSTGRESQL_VERSION=14.5 --platform linux/arm64/v8'),
  ]);
});

test.each([
  [{ registry: 'https://registry.example.com/' }, /--registry .* no scheme/],
  [{ postgresql: ['11'] }, /--postgresql "11" is not supported/],
])('%j is refused', (given, message) => {
  expect(() => buildImageCommands({ ...options, ...given })).toThrow(message);
});
