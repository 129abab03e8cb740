import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import path from 'node:path';
import fc from 'fast-check';
import { findAptMirrors } from '../../../cli/images/apt-sources';
import { findCondaMirrors } from '../../../cli/images/conda-setup';
import { compareDebianVersions, pinDebianPackages } from '../../../cli/images/debian-index';
import { sha256 } from '../../../cli/images/files';
import { Mirrors } from '../../../cli/images/mirrors';
import { packTar } from '../../../cli/images/oci';
import { downloadPackage, selectPins } from '../../../cli/images/packages';
import { getShippedPins, type Pin, readPins } from '../../../cli/images/pins';
import { computeToolkitId } from '../../../cli/images/toolkit';
import { file, writeTree } from '../../../cli/images/tree';

const CONTENT = 'the package';
const pin: Pin = {
  name: 'tini',
  version: '1+b1',
  repository: 'debian',
  file: 'pool/tini_1+b1.deb',
  sha256: sha256(CONTENT),
};

let folder: string;
let files: Record<string, string | Buffer>;
let host: string;
const server = http.createServer((request, response) => {
  const content = files[decodeURIComponent(request.url!)];
  if (request.headers.authorization !== `Basic ${btoa('me:s3cret/@')}`) response.writeHead(401).end();
  else response.writeHead(content ? 200 : 404).end(content);
});
const mirror = (at: string, password = 's3cret%2F%40') => `http://me:${password}@${host}/${at}`;
const fetchFrom = (...values: string[]) => downloadPackage(pin, { mirrors: new Mirrors(values), cache: folder });

beforeAll(async () => {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
});
afterAll(() => void server.close().closeAllConnections());
beforeEach(() => {
  folder = fs.mkdtempSync(path.join(tmpdir(), 'howdah-packages-'));
  files = { [`/t0ken/debian/${pin.file}`]: CONTENT, [`/damaged/debian/${pin.file}`]: 'something else' };
});
afterEach(() => fs.rmSync(folder, { recursive: true }));

describe('a pinned package', () => {
  test('comes from the first mirror that has it, and then from the cache', async () => {
    expect(String(await fetchFrom(mirror('empty'), mirror('damaged'), `debian=${mirror('t0ken/debian/')}`))).toBe(
      CONTENT,
    );
    files = {};
    expect(String(await fetchFrom(mirror('t0ken')))).toBe(CONTENT);
    expect(fs.readdirSync(folder)).toEqual([pin.sha256]);
  });

  test('is downloaded again if the cached file is damaged', async () => {
    fs.writeFileSync(path.join(folder, pin.sha256), 'half of it');
    expect(String(await fetchFrom(mirror('t0ken')))).toBe(CONTENT);
  });

  test.each([
    [/tini 1\+b1 is pinned, but .* no longer has .* `howdah images --renew-pins`/, () => mirror('t0ken/moved')],
    [/has the checksum \w{64}, but \w{64} is pinned/, () => mirror('damaged')],
    [/HTTP 401. Check the mirror's user name and password/, () => mirror('t0ken', 's3cret-old')],
    [/take an http or https URL, or NAME=URL/, () => `ubuntu=${mirror('t0ken')}`],
  ])(
    'that cannot be downloaded gives the error %s, which has no credentials, and nothing is cached',
    async (message, address) => {
      const error = await (async () => fetchFrom(address()))().catch((error) => error);
      expect(error.message).toMatch(message);
      expect(error.message).not.toMatch(/s3cret|t0ken/);
      expect(fs.readdirSync(folder)).toEqual([]);
    },
  );
});

describe('pins', () => {
  const pins = getShippedPins();

  test('that lack a package give an error that names it', () => {
    const without = { ...pins, amd64: pins.amd64.filter(({ name }) => name !== 'nodejs') };
    expect(() => selectPins('amd64', { pins: without })).toThrow(
      /no Node.js 24 for amd64. Run `howdah images --renew-pins`/,
    );
  });

  test("determine the toolkit's ID", () => {
    const [first, ...rest] = pins.amd64;
    const changed = { ...pins, amd64: [{ ...first!, sha256: pin.sha256 }, ...rest] };
    expect(computeToolkitId('amd64', { pins })).toBe(computeToolkitId('amd64'));
    expect(computeToolkitId('amd64', { pins: changed })).not.toBe(computeToolkitId('amd64'));
  });

  test.each(['http://example.com/tini.deb', 'pool/../../tini.deb'])(
    'cannot lead out of the mirror, as %s would',
    (at) => {
      fs.writeFileSync(path.join(folder, 'pins.json'), JSON.stringify({ amd64: [{ ...pin, file: at }], arm64: [] }));
      expect(() => readPins(path.join(folder, 'pins.json'))).toThrow(/is not a file of pins.*amd64\[0\].file/s);
    },
  );

  test('are not renewed from lists that Debian did not sign', async () => {
    const tar = await packTar(new Map([['usr/share/keyrings/debian-archive-keyring.gpg', file('')]]));
    files['/own/debian/keys.deb'] = Buffer.concat([
      Buffer.from(`!<arch>\n${'data.tar'.padEnd(48)}${String(tar.length).padEnd(10)}\`\n`),
      tar,
    ]);
    const list = spawnSync('xz', { input: 'Package: debian-archive-keyring\nFilename: keys.deb\n' }).stdout;
    for (const suite of ['debian/dists/trixie', 'debian-security/dists/trixie-security']) {
      const name = 'main/binary-amd64/Packages.xz';
      files[`/own/${suite}/${name}`] = list;
      files[`/own/${suite}/InRelease`] =
        `Codename: ${path.basename(suite)}\nSHA256:\n ${sha256(list)} ${list.length} ${name}\n`;
    }
    await expect(pinDebianPackages('amd64', new Mirrors([mirror('own')]))).rejects.toThrow('is not signed by Debian');
  });

  test("are chosen by dpkg's order of versions", () => {
    const version = fc.stringMatching(/^(1:)?1[01.+~a]{0,3}(-[12][0+~b]{0,2})?$/);
    const isOlder = (a: string, b: string) => spawnSync('dpkg', ['--compare-versions', a, 'lt', b]).status === 0;
    fc.assert(
      fc.property(version, version, (a, b) => compareDebianVersions(a, b) < 0 === isOlder(a, b)),
      {
        seed: 12,
        numRuns: 200,
        examples: [
          ['1.24.1-1+deb13u9', '1.24.1-1+deb13u10'],
          ['3.5-1~deb13u1', '3.5-1'],
        ],
      },
    );
  });
});

describe("the machine's mirrors", () => {
  const write = (texts: Record<string, string>) =>
    writeTree(new Map(Object.entries(texts).map(([name, text]) => [name, file(text)])), folder);

  test("are read from both of apt's formats, with their logins", () => {
    write({
      'sources.list': [
        'deb https://vendor.example.com/apt bookworm main',
        '# deb http://old.example.com/debian bookworm main',
        'deb [arch=amd64 signed-by=/k.gpg] https://one.example.com/debian bookworm main contrib # ours',
        'deb-src http://source.example.com/debian bookworm main',
        'deb http://ubuntu.example.com/ubuntu noble main',
        'deb http://engine.example.com/debian bookworm stable',
      ].join('\n'),
      'sources.list.d/debian.sources': [
        `Types: deb deb-src\n# A comment\nURIs: mirror+file:${folder}/mirrors\nSuites: trixie trixie-updates\nComponents: main`,
        'Types: deb\nURIs: http://one.example.com/debian-security\nSuites: trixie-security\nComponents: main',
        'Enabled: no\nTypes: deb\nURIs: http://off.example.com/debian\nSuites: trixie\nComponents: main',
      ].join('\n\n'),
      mirrors: 'http://two.example.com/debian\n',
      'auth.conf.d/one.conf': 'machine one.example.com\nlogin me password s3cret/@\n',
    });
    expect(findAptMirrors(false, folder)).toEqual([
      'https://me:s3cret%2F%40@one.example.com/debian',
      'http://two.example.com/debian',
      'https://vendor.example.com/apt',
    ]);
    // The login in apt's configuration names no scheme, so the login is not sent without TLS.
    expect(findAptMirrors(true, folder)).toEqual(['http://one.example.com/debian-security']);
  });

  test.each([
    'channel_alias: https://me:${TOKEN}@conda.example.com/all/',
    'custom_channels: { conda-forge: "https://me:${TOKEN}@conda.example.com/all" }',
    'mirrored_channels: { conda-forge: ["https://me:$TOKEN@conda.example.com/all/conda-forge"] }',
    'channels: [defaults, "https://me:s3cret@conda.example.com/all/conda-forge"]',
  ])("are read from conda's %s", (settings) => {
    write({ condarc: settings });
    const env = jest.replaceProperty(process, 'env', { CONDARC: path.join(folder, 'condarc'), TOKEN: 's3cret' });
    const [first] = findCondaMirrors();
    env.restore();
    expect(first).toBe('https://me:s3cret@conda.example.com/all/conda-forge');
  });
});
