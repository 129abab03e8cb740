// Tests the steps of a restart on a full volume. A unit test cannot fill a file system, so the free space is computed
// from the size of the real reserve file. The tests on a real node do fill a file system.
import { mkdirSync, mkdtempSync, rmSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import fsPromises from 'node:fs/promises';
import { tmpdir } from 'node:os';
import path from 'node:path';
import pino from 'pino';
import { SpaceGuard } from '../../../../agent/features/storage/space-guard';
import type { Instance } from '../../../../agent/postgres/instance';
import { buildDataVolume, VolumeList } from '../../../../agent/postgres/volume/volume-list';

const MIB = 2 ** 20;
const SIZE_MIB = 300;

let root: string;
let dataMib: number;
let inodes: number;
let refusing: boolean;
let guard: SpaceGuard;
const server = { ready: false, failedToPromote: false, lastFatalError: '', reload: () => undefined };

const reserveFile = (): string => path.join(root, 'howdah/reserve');
const reserveMib = (): number => statSync(reserveFile()).size / MIB;

beforeEach(() => {
  root = mkdtempSync(path.join(tmpdir(), 'howdah-space-'));
  mkdirSync(path.join(root, 'howdah'));
  writeFileSync(reserveFile(), '');
  truncateSync(reserveFile(), 48 * MIB);
  jest.spyOn(fsPromises, 'statfs').mockImplementation(async () => {
    const free = SIZE_MIB - dataMib - reserveMib();
    return { type: 0, bsize: MIB, blocks: SIZE_MIB, bfree: free, bavail: free, files: inodes, ffree: 0 } as never;
  });
  refusing = false;
  inodes = 0;
  Object.assign(server, { failedToPromote: false, lastFatalError: '' });
  const configuration = {
    config: { storageBytes: SIZE_MIB * MIB },
    access: { admitsClients: false },
    refuseWrites: (refuse: boolean) => (refusing = refuse),
  };
  const log = pino({ enabled: false });
  const dataDir = path.join(root, 'pgdata');
  const volume = buildDataVolume(dataDir, () => configuration.config);
  const instance = { dataDir, volumes: new VolumeList([volume]), segmentBytes: 16 * MIB, server, configuration, log };
  guard = new SpaceGuard(instance as unknown as Instance, volume, () => undefined);
});
afterEach(() => {
  jest.restoreAllMocks();
  rmSync(root, { recursive: true });
});

async function haltedWith(mebibytes: number) {
  dataMib = mebibytes;
  await guard.afterHalt();
  return [guard.shortage, refusing, reserveMib()];
}

test('a server that stops with room keeps its reserve, and a server on a full volume releases it and starts read-only', async () => {
  expect(await haltedWith(100)).toEqual([undefined, false, 48]);
  expect(await haltedWith(252)).toEqual(['WritesRefused', true, 0]);
});

test('a volume that is full even without its reserve is reported as Full until it has room', async () => {
  expect(await haltedWith(252)).toEqual(['WritesRefused', true, 0]);
  expect(await haltedWith(295)).toEqual(['Full', true, 0]);
  expect(await haltedWith(100)).toEqual([undefined, false, 0]);
});

test('a promotion that has run out of space is tried again only with more room than it had', async () => {
  const fail = async (): Promise<void> => {
    await guard.beforePromotion();
    Object.assign(server, {
      failedToPromote: true,
      lastFatalError: 'FATAL:  could not write: No space left on device',
    });
  };
  expect(await haltedWith(225)).toEqual(['WritesRefused', true, 48]);
  await fail();
  expect(await haltedWith(225)).toEqual(['WritesRefused', true, 0]);
  await fail();
  expect(await haltedWith(225)).toEqual(['Full', true, 0]);
  expect(await haltedWith(200)).toEqual(['WritesRefused', true, 0]);
});

test('a file system that reports no free inode is full only if no file can be created', async () => {
  inodes = 5000;
  expect(await haltedWith(100)).toEqual([undefined, false, 48]);
  jest.spyOn(fsPromises, 'writeFile').mockRejectedValue(Object.assign(new Error('No inode'), { code: 'ENOSPC' }));
  expect(await haltedWith(100)).toEqual(['Full', true, 0]);
});
