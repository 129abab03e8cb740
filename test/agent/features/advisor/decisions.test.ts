import type { Proposal } from '../../../../agent/features/advisor/advice';
import {
  findReasonToWait,
  isEntryExpired,
  judgeIndexTrial,
  listBarredColumns,
  type TrialMeasurement,
} from '../../../../agent/features/advisor/decisions';
import type { IndexEntry } from '../../../../agent/features/advisor/index-entries';
import { buildIndexName } from '../../../../agent/features/advisor/managed-index';

const HOUR = 3_600_000;
/** This day is a Monday. */
const now = new Date('2026-06-01T12:00:00Z');
const ago = (hours: number) => new Date(now.getTime() - hours * HOUR).toISOString();
const counted = (calls: number, totalMs: number) => [{ role: 'app', queryId: '1', calls, totalMs }];
const index = { database: 'app', table: 'public.t', columns: ['a', 'b'] };
const trial = { epoch: 'e', counters: counted(110, 1100) };

function entry(more: Partial<IndexEntry>): IndexEntry {
  const usual = { id: 'x', parts: [], failures: 0, since: ago(2), baseline: counted(100, 1000), trial };
  return { format: 1, state: 'OnTrial', ...index, ...usual, ...more };
}

test.each<[string, Partial<IndexEntry>, Partial<TrialMeasurement>, object]>([
  ['much faster', {}, {}, { kind: 'keep', gainPercent: 90 }],
  ['hardly faster', {}, { counters: counted(120, 1195) }, { kind: 'drop', gainPercent: 5 }],
  ['slower', {}, { counters: counted(120, 1300) }, { kind: 'drop', message: expect.stringContaining('100% more') }],
  ['too early to tell', { since: ago(0.5) }, {}, { kind: 'wait' }],
  ['too few calls', {}, { counters: counted(112, 1200) }, { kind: 'wait' }],
  ['few calls in over a week', { since: ago(200) }, { counters: counted(112, 1102) }, { kind: 'keep' }],
  ['no call in over a week', { since: ago(200) }, { counters: trial.counters, scans: 0 }, { kind: 'drop' }],
  ['no call, but scanned', { since: ago(200) }, { counters: trial.counters }, { kind: 'keep' }],
  ['faster, with no scan counted yet', {}, { scans: 0 }, { kind: 'unscanned' }],
  [
    'faster, with no scan counted a moment later',
    { trial: { ...trial, unscannedAt: ago(0.001) } },
    { scans: 0 },
    { kind: 'wait' },
  ],
  ['faster for another reason', { trial: { ...trial, unscannedAt: ago(0.1) } }, { scans: 0 }, { kind: 'drop' }],
  ['not begun', { trial: undefined }, {}, { kind: 'restart' }],
  ['after a failover', {}, { epoch: 'f' }, { kind: 'restart' }],
  ['after its counts were evicted', {}, { counters: counted(20, 20) }, { kind: 'restart' }],
])('the verdict on an index that is on trial: %s', (_, stored, measured, verdict) => {
  const measurement = { epoch: 'e', counters: counted(120, 1110), scans: 10, ...measured };
  expect(judgeIndexTrial(entry(stored), measurement, HOUR, now)).toMatchObject(verdict);
});

test.each<[object, RegExp]>([
  [{}, /^go$/],
  [{ window: 'Mon:11:00-Mon:13:00' }, /^go$/],
  [{ window: 'Sun:03:00-Sun:04:00' }, /opens at 2026-06-07T03:00:00Z/],
  [{ paused: true }, /paused/],
  [{ apply: false }, /not Apply/],
  [{ usedBytes: 901 }, /diskBudget/],
  [{ freeBytes: 1200 }, /free space/],
  [{ entries: [entry({ state: 'Failed', failures: 1 })] }, /^go$/],
  [{ entries: [entry({ state: 'Failed', failures: 2 })] }, /waits until 2026-06-01T14:00/],
  [{ entries: [entry({ state: 'Failed', failures: 2, columns: ['a'] })] }, /^go$/],
  [{ entries: [entry({ state: 'Dropping', failures: 1 })] }, /still being removed/],
  [{ entries: [entry({ state: 'Dropped', columns: ['a'] })] }, /just been dropped/],
  [{ entries: [entry({ state: 'Dropped', columns: ['b', 'a'] })] }, /^go$/],
])('whether a build has to wait, with %j: %s', (given, expected) => {
  const config = { apply: true, intervalMs: 1, budgetBytes: 1000, trialMs: 1, unusedAfterMs: 1, ...given };
  const all = { usedBytes: 0, freeBytes: 5000, volumeBytes: 10_000, entries: [], paused: false, now, config, ...given };
  const proposal = { ...index, estimatedSizeBytes: 100 } as Proposal;
  expect(findReasonToWait(proposal, all.entries, all, all) ?? 'go').toMatch(expected);
});

test('only an index that was dropped bars new indexes on its first column, and only for 90 days', () => {
  const states = ['Kept', 'Failed', 'Dropped'] as const;
  expect(listBarredColumns(states.map((state) => entry({ state })))).toEqual([
    { database: 'app', table: 'public.t', column: 'a' },
  ]);
  expect(states.map((state) => isEntryExpired(entry({ state, since: ago(91 * 24) }), now))).toEqual([
    false,
    true,
    true,
  ]);
  expect(isEntryExpired(entry({ state: 'Dropped', since: ago(89 * 24) }), now)).toBe(false);
});

test("an index name keeps its random suffix, however long the table's name is", () => {
  expect(buildIndexName('My "Table"', ['ä', 'b'], 'abc')).toBe('howdah_my_table_b_abc');
  expect(buildIndexName('t'.repeat(63), ['a'], '0123456789ab_199')).toMatch(/^howdah_t{39}_0123456789ab_199$/);
});
