import { mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import {
  canKeepWriting,
  chooseReserveBytes,
  getBytesNeededToStart,
  getCheckIntervalMs,
  getFullReserveBytes,
  getThresholdBytes,
  isShortOfSpace,
  type VolumeSpace,
} from '../../../../agent/features/storage/limits';
import { ReserveFile } from '../../../../agent/features/storage/reserve';
import { buildShortageParameters } from '../../../../agent/postgres/config/settings';
import { NEARLY_FULL_RATIO } from '../../../../lib/api/wire/predictive';

const MIB = 2 ** 20;
const GIB = 1024;

/** Describes a volume that has its own file system. All sizes are in MiB. */
function volume(size: number, available: number, reserve = 0): VolumeSpace {
  const sizes = { totalBytes: size * MIB, claimedBytes: size * MIB, segmentBytes: 16 * MIB };
  const usedBytes = (size - available) * MIB;
  return { ...sizes, usedBytes, availableBytes: available * MIB, reserveBytes: reserve * MIB, claimIsLimit: false };
}

/** Describes a folder with a PVC of 1 GiB, on a disk of 500 GiB. All sizes are in MiB. */
function folder(used: number, available: number, claimIsLimit: boolean, reserve = 0): VolumeSpace {
  return { ...volume(500 * GIB, available, reserve), claimedBytes: GIB * MIB, usedBytes: used * MIB, claimIsLimit };
}

test.each<[string, VolumeSpace, boolean, boolean]>([
  ['a volume that is half full', volume(GIB, 512, 48), false, false],
  ['a volume with a twentieth left', volume(GIB, 50, 48), true, true],
  ['a volume with little more than a twentieth left', volume(GIB, 60, 48), false, true],
  ['a volume whose only room is its released reserve', volume(GIB, 90, 0), true, true],
  ['a volume of 4 TiB with 5 GiB left', volume(4096 * GIB, 5 * GIB, 256), false, false],
  ["a folder near its PVC's size", folder(1000, 100 * GIB, true), true, true],
  ['a folder far past a PVC size that is not enforced', folder(5000, 100 * GIB, false), false, false],
  ["a folder within its PVC's size on a disk that is full", folder(500, 30, true, 48), true, true],
  ['a folder that has not been counted yet', { ...folder(0, 100 * GIB, true), usedBytes: undefined }, false, false],
  ['a small database with a huge PVC', { ...folder(100, GIB, true, 256), claimedBytes: 2 ** 40 }, false, false],
])('whether writes begin to be refused, and whether they stay refused, on %s', (_, space, begins, stays) => {
  expect([isShortOfSpace(space, false), isShortOfSpace(space, true)]).toEqual([begins, stays]);
});

test('writes go on while temporary files cause the shortage, unless the file system is about to fill', () => {
  const cases = [
    [50, 100],
    [50, 10],
    [10, 500],
  ] as const;
  const verdicts = cases.map(([left, temporary]) => canKeepWriting(volume(GIB, left, 48), temporary * MIB));
  expect(verdicts).toEqual([true, false, false]);
});

test.each([64, 256, 400, GIB, 10 * GIB, 4096 * GIB])(
  'a volume of %d MiB is reported as nearly full before it refuses writes',
  (size) => {
    const reserve = getFullReserveBytes(volume(size, 0)) / MIB;
    expect(isShortOfSpace(volume(size, size * (1 - NEARLY_FULL_RATIO), reserve), false)).toBe(false);
  },
);

test.each([128, 256, GIB, 4096 * GIB])('the reserve of a volume of %d MiB is enough for a promotion', (size) => {
  const full = volume(size, 0);
  expect(getFullReserveBytes(full)).toBeGreaterThanOrEqual(getBytesNeededToStart(full));
});

test.each<[string, VolumeSpace, Parameters<typeof chooseReserveBytes>[1], number]>([
  ['is not made while the file system is far from full', volume(100 * GIB, 50 * GIB), 'primary', 0],
  ['is made well before the threshold', volume(100 * GIB, 9 * GIB), 'primary', 256],
  ['is made at once on a small volume', volume(GIB, 900), 'standby', 48],
  ['is kept from the clients of a primary', volume(GIB, 2, 48), 'primary', 48],
  ["gives way to the agent's own files", volume(GIB, 0, 48), 'primary', 47],
  ['keeps enough for a start even on a full volume', volume(GIB, 0, 20), 'primary', 20],
  ['is released once the server has stopped', volume(GIB, 2, 48), 'stopped', 0],
  ['is kept through an ordinary restart', volume(GIB, 500, 48), 'stopped', 48],
  ['is not taken back before the promotion is done', volume(GIB, 48), 'stopped', 0],
  ['is taken back after the promotion, except for one segment', volume(GIB, 48), 'primary', 28],
  ['is released by a standby that runs', volume(GIB, 2, 48), 'standby', 0],
  ['is left to a standby until there is room', volume(GIB, 48), 'standby', 0],
])('the reserve %s', (_, space, server, mebibytes) => {
  expect(chooseReserveBytes(space, server, getBytesNeededToStart(space)) / MIB).toBe(mebibytes);
});

test('a volume is measured more often as it nears the threshold', () => {
  const threshold = getThresholdBytes(volume(10 * GIB, 0)) / MIB;
  const intervals = [5 * GIB, threshold + 200, threshold].map((left) =>
    getCheckIntervalMs(volume(10 * GIB, left, 102)),
  );
  expect(intervals).toEqual([2000, 400, 100]);
});

test('the reserve file takes up real blocks, grows in steps, and frees its blocks when it shrinks', async () => {
  const directory = mkdtempSync(path.join(tmpdir(), 'howdah-reserve-'));
  const file = path.join(directory, 'reserve');
  const reserve = new ReserveFile(file);
  try {
    const sizes = [await reserve.size()];
    for (const wanted of [12, 12, 11]) {
      await reserve.resize(wanted * MIB);
      sizes.push((await reserve.size()) / MIB);
    }
    expect(sizes).toEqual([0, 8, 12, 11]);
    expect(statSync(file).blocks * 512).toBeGreaterThanOrEqual(11 * MIB);
    await reserve.resize(0);
    expect(statSync(file).size).toBe(0);
  } finally {
    rmSync(directory, { recursive: true });
  }
});

test("a shortage lowers the spec's bounds on WAL, and raises none", () => {
  const usual = { max_wal_size: '8192MB', min_wal_size: '512MB', wal_keep_size: '512MB', work_mem: '4MB' };
  const inForce = { max_wal_size: '16GB', min_wal_size: '80MB', wal_keep_size: '0', work_mem: '1GB' };
  expect(buildShortageParameters(usual, inForce)).toEqual({
    max_wal_size: '8192MB',
    default_transaction_read_only: 'on',
  });
});
