import { sign, X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { sha256 } from '../../../cli/images/files';
import { writeArchive, writeLayout } from '../../../cli/images/layout';
import { buildImage, buildRoot, type Image } from '../../../cli/images/oci';
import type { Architecture } from '../../../cli/images/pins';
import { parseImageRepository, Registry } from '../../../cli/images/registry';
import { file } from '../../../cli/images/tree';
import { eventually } from '../../support/eventually';
import { LOGIN, RegistryServer, skopeo, storedLogin, writeCertificate, writePasswordFile } from './registry-server';

jest.setTimeout(180_000);

const folder = fs.mkdtempSync(path.join(tmpdir(), 'howdah-images-'));
const servers: RegistryServer[] = [];
const startRegistry = async (settings?: Parameters<typeof RegistryServer.start>[0]) => {
  servers.push(await RegistryServer.start(settings));
  return servers.at(-1)!;
};
const writeDockerConfig = (config: object) =>
  fs.writeFileSync(path.join(folder, 'config.json'), JSON.stringify(config));
const smallImage = (architecture: Architecture, content: string = architecture): Promise<Image> =>
  buildImage({ architecture, layers: [new Map([['etc/greeting', file(content)]])], config: {} });
const push = async (repository: string, images: Image[]) => (await Registry.connect(repository)).push(images, '1');
const remote = (repository: string) => [
  '--tls-verify=false',
  `--creds=${LOGIN.username}:${LOGIN.password}`,
  `docker://${repository}:1`,
];
const readDigest = async (...where: string[]) => `sha256:${sha256(await skopeo('inspect', '--raw', ...where))}`;

beforeAll(() => {
  delete process.env.REGISTRY_AUTH_FILE;
  process.env.DOCKER_CONFIG = folder;
  process.env.PATH = `${folder}:${process.env.PATH}`;
});
beforeEach(() => writeDockerConfig({}));
afterAll(async () => {
  await Promise.all(servers.map((server) => server.stop()));
  fs.rmSync(folder, { recursive: true });
});

test('several architectures are pushed under an index, from which a client picks its own', async () => {
  const repository = `${(await startRegistry()).host}/howdah/controller`;
  const images = [await smallImage('amd64'), await smallImage('arm64')];
  expect(await push(repository, images)).toBe(await readDigest(...remote(repository)));
  for (const { architecture, layers } of images) {
    const seen = JSON.parse(await skopeo(`--override-arch=${architecture}`, 'inspect', ...remote(repository)));
    expect(seen).toMatchObject({ Architecture: architecture, Layers: [layers[0]!.digest] });
  }
});

test('a second push uploads nothing that the registry has', async () => {
  const server = await startRegistry();
  for (let round = 0; round < 2; round++) await push(`${server.host}/again`, [await smallImage('amd64')]);
  await eventually(async () => expect(server.requests.filter((line) => /^PUT .*manifests/.test(line))).toHaveLength(2));
  expect(server.requests.filter((line) => line.startsWith('POST'))).toHaveLength(2);
});

test('a push that fails half-way leaves the tag as it was', async () => {
  const repository = `${(await startRegistry()).host}/kept`;
  const before = await push(repository, [await smallImage('amd64')]);
  const second = await smallImage('arm64');
  const damaged = { ...second, config: { ...second.config, content: Buffer.from('{}') } };
  await expect(push(repository, [await smallImage('amd64', 'newer'), damaged])).rejects.toThrow(
    /refused the upload .* HTTP 400/,
  );
  expect(await readDigest(...remote(repository))).toBe(before);
});

test('a certificate from an unknown CA is refused, with advice', async () => {
  const { host } = await startRegistry({ tls: await writeCertificate(fs.mkdtempSync(path.join(folder, 'tls-'))) });
  await expect(Registry.connect(`${host}/howdah`)).rejects.toThrow('NODE_EXTRA_CA_CERTS');
});

describe('a registry with a password', () => {
  let host: string;
  beforeAll(async () => ({ host } = await startRegistry({ auth: writePasswordFile(folder) })));

  function writeHelper(name: string): void {
    const answer = JSON.stringify({ Username: LOGIN.username, Secret: LOGIN.password });
    const script = `#!/bin/sh\n[ "$1 $(cat)" = "get ${host}" ] && echo '${answer}'\n`;
    fs.writeFileSync(path.join(folder, `docker-credential-${name}`), script, { mode: 0o755 });
  }

  test.each([
    ['auths', () => ({ auths: { 'other.example.com': storedLogin('no'), [host]: storedLogin() } })],
    ['url', () => ({ auths: { [`https://${host}/v2/`]: storedLogin() } })],
    ['store', () => ({ auths: { [host]: {} }, credsStore: 'vault' })],
    ['helper', () => ({ credsStore: 'absent', credHelpers: { [host]: 'vault' } })],
  ])("takes the login from Docker's config file: %s", async (name, config) => {
    writeHelper('vault');
    writeDockerConfig(config());
    expect(await push(`${host}/${name}`, [await smallImage('amd64')])).toBe(
      await readDigest(...remote(`${host}/${name}`)),
    );
  });

  test.each([
    [/No credentials are stored .* `docker login 127/, () => ({})],
    [/stored credentials are wrong/, () => ({ auths: { [host]: storedLogin('mistyped') } })],
    [/docker-credential-absent, which could not be run/, () => ({ credsStore: 'absent' })],
    [/config.json is not a valid config file/, () => ({ auths: 'mistyped' })],
  ])('gives the error %s, which holds no password', async (message, config) => {
    writeDockerConfig(config());
    const error = await Registry.connect(`${host}/refused`).catch((error) => error);
    expect(error.message).toMatch(message);
    expect(error.message).not.toContain('mistyped');
  });
});

describe('a registry with a token service', () => {
  let host: string;
  let issuer: http.Server;
  /** How many of the next tokens allow no push. Such a token stands for a token that has expired. */
  let weakTokens = 0;

  beforeAll(async () => {
    const { certificate, key } = await writeCertificate(folder);
    const encode = (value: object) => Buffer.from(JSON.stringify(value)).toString('base64url');
    const header = encode({
      alg: 'RS256',
      typ: 'JWT',
      x5c: [new X509Certificate(fs.readFileSync(certificate)).raw.toString('base64')],
    });
    issuer = http.createServer(async (request, response) => {
      const asked = new URLSearchParams(request.method === 'POST' ? await text(request) : request.url!.split('?')[1]);
      const known =
        request.headers.authorization === `Basic ${storedLogin().auth}` || asked.get('refresh_token') === 'refresh';
      if (!known) return void response.writeHead(401).end();
      const [type, name, actions = ''] = (asked.get('scope') ?? '').split(':');
      const access = weakTokens-- > 0 ? [] : [{ type, name, actions: actions.split(',') }];
      const claims = encode({ iss: 'issuer', aud: asked.get('service'), nbf: 0, exp: 2 ** 32, access });
      const signature = sign('sha256', Buffer.from(`${header}.${claims}`), fs.readFileSync(key)).toString('base64url');
      response.end(
        JSON.stringify({ [request.method === 'POST' ? 'access_token' : 'token']: `${header}.${claims}.${signature}` }),
      );
    });
    await once(issuer.listen(0, '127.0.0.1'), 'listening');
    const realm = `http://127.0.0.1:${(issuer.address() as AddressInfo).port}/token`;
    ({ host } = await startRegistry({
      auth: { token: { realm, service: 'registry', issuer: 'issuer', rootcertbundle: certificate } },
    }));
  });
  afterAll(() => void issuer.close().closeAllConnections());

  test.each([
    ['password', storedLogin(), 0],
    ['identity-token', { identitytoken: 'refresh' }, 0],
    ['token-that-stops-working', storedLogin(), 1],
  ])('accepts a push with a %s', async (name, login, weak) => {
    weakTokens = weak;
    writeDockerConfig({ auths: { [host]: login } });
    expect(await push(`${host}/${name}`, [await smallImage('amd64')])).toBe(
      await readDigest(...remote(`${host}/${name}`)),
    );
  });

  test('refuses a wrong password', async () => {
    writeDockerConfig({ auths: { [host]: storedLogin('mistyped') } });
    await expect(Registry.connect(`${host}/refused`)).rejects.toThrow(
      /request for a token with HTTP 401.*credentials are wrong/,
    );
  });
});

test.each([
  ['registry.example.com:5000/a/controller', 'registry.example.com:5000', 'a/controller'],
  ['localhost/controller', 'localhost', 'controller'],
  ['acme/controller', expect.stringMatching(/^registry-1\./), 'acme/controller'],
])('%s is split as a container runtime splits it', (repository, host, name) => {
  expect(parseImageRepository(repository)).toMatchObject({ host, name });
});

describe('an OCI layout', () => {
  test('keeps its other tags, and replaces a tag that is written again', async () => {
    const layout = path.join(folder, 'layout');
    const first = [await smallImage('amd64', 'first')];
    const last = [await smallImage('amd64'), await smallImage('arm64')];
    writeLayout(layout, first, { tag: '1' });
    writeLayout(layout, first, { tag: '2' });
    writeLayout(layout, last, { tag: '2' });
    expect(await readDigest(`oci:${layout}:1`)).toBe(buildRoot(first).digest);
    expect(await readDigest(`oci:${layout}:2`)).toBe(buildRoot(last).digest);
  });

  test('is not written into a folder that holds other files', async () => {
    const images = [await smallImage('amd64')];
    expect(() => writeLayout(folder, images, { tag: '1' })).toThrow('is not an OCI layout');
    expect(fs.existsSync(path.join(folder, 'index.json'))).toBe(false);
  });

  test("in one file can be read in OCI's format and in Docker's", async () => {
    const archive = path.join(folder, 'image.tar');
    const images = [await smallImage('amd64')];
    await writeArchive(archive, images, { repository: 'registry.example.com/controller', tag: '1' });
    expect(await readDigest(`oci-archive:${archive}`)).toBe(buildRoot(images).digest);
    const copy = path.join(folder, 'copy');
    await skopeo('copy', `docker-archive:${archive}:registry.example.com/controller:1`, `dir:${copy}`);
    expect(JSON.parse(await skopeo('inspect', `dir:${copy}`)).Architecture).toBe('amd64');
  });
});
