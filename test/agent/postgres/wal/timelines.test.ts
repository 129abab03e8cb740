import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import {
  fillHistoryFilesBelow,
  listKnownTimelines,
  readNewestHistory,
  removeHistoryFilesAbove,
} from '../../../../agent/postgres/wal/timelines';

let walDir: string;
const read = (name: string) => readFileSync(path.join(walDir, name), 'utf8');

beforeEach(() => {
  walDir = mkdtempSync(path.join(tmpdir(), 'howdah-timelines-'));
  // pg_basebackup leaves only the history file of the current timeline.
  writeFileSync(path.join(walDir, '00000005.history'), '1\t0/1000A0\treason\n\n2\t1/20\treason\n\n4\t1/3000\treason\n');
});
afterEach(() => rmSync(walDir, { recursive: true }));

const HISTORY = [
  { timeline: 1, fork: 0 },
  { timeline: 2, fork: 0x1000a0 },
  { timeline: 4, fork: 2 ** 32 + 0x20 },
  { timeline: 5, fork: 2 ** 32 + 0x3000 },
];

test('before a promotion, ancestor timelines get their real history files, and the other numbers get placeholders', async () => {
  await fillHistoryFilesBelow(walDir, 8);
  expect(await listKnownTimelines(walDir)).toEqual([2, 3, 4, 5, 6, 7]);
  expect(read('00000004.history')).toMatch(/^1\t0\/1000A0\t.*\n2\t1\/20\t.*\n$/);
  for (const name of ['00000003', '00000006', '00000007']) expect(read(`${name}.history`)).toMatch(/^#.*\n$/);
  expect(await readNewestHistory(walDir)).toEqual(HISTORY);
});

test('removing the later history files goes back to an ancestor timeline', async () => {
  await fillHistoryFilesBelow(walDir, 6);
  await removeHistoryFilesAbove(walDir, 2);
  expect(await readNewestHistory(walDir)).toEqual(HISTORY.slice(0, 2));
});
