import { formatSegmentName } from '../../../agent/postgres/wal/lsn';
import { decideDrain, type DrainDecision, type DrainView } from '../../../agent/replica-cluster/drain';

const SEGMENT = 2 ** 24;
const name = (timeline: number, number: number) => formatSegmentName(timeline, number * SEGMENT, SEGMENT);
const at = (lsn: number, timeline = 1) => ({ replayed: lsn, disk: { timeline, lsn } });
const calls = (fetched: string, requested: string) => ({ fetches: { fetched, requested } });

// The archive ends with segment 5.
const END = 6 * SEGMENT;
const first = { timeline: 1, fork: 0 };
const store: DrainView = {
  source: 'store',
  goal: { timeline: 1, lsn: END, archive: { lastSegment: name(1, 5), history: [first] } },
  ...at(5 * SEGMENT),
  ...calls('', ''),
  received: 0,
  silentMs: 0,
  stalledMs: 0,
};
const forked = (fork: number) => ({
  goal: { timeline: 2, lsn: END, archive: { lastSegment: name(2, 5), history: [first, { timeline: 2, fork }] } },
});
const server: Partial<DrainView> = { source: 'server', goal: { timeline: 1, lsn: END } };
const LONG = 60_000;

test.each<[string, Partial<DrainView>, DrainDecision]>([
  [
    'the last segment is fetched, but the server has not read it',
    { ...calls(name(1, 5), name(1, 5)), stalledMs: LONG },
    'wait',
  ],
  [
    'the last segment is read ahead, but not replayed',
    { ...calls(name(1, 5), name(1, 6)), disk: { timeline: 1, lsn: END } },
    'wait',
  ],
  ['the last segment is replayed, although it came from pg_wal', at(END), 'drained'],
  ['the last segment ends within a record', { ...calls(name(1, 5), name(1, 6)), ...at(END - 80) }, 'drained'],
  [
    'a new timeline has replaced the segment in which a record is unfinished',
    { ...forked(END - 80), ...calls(name(1, 5), name(2, 6)), ...at(END - 80), stalledMs: LONG },
    'restart',
  ],
  [
    'the server has replayed an abandoned timeline',
    { ...forked(END - 80), ...calls(name(1, 5), name(1, 6)), ...at(END), stalledMs: LONG },
    'wait',
  ],
  ['one check of the source fails, late in a long replay', { silentMs: 3000, stalledMs: LONG }, 'wait'],
  ['checks of the source fail, but replay goes on', { goal: undefined, silentMs: LONG }, 'wait'],
  ['the store is gone', { silentMs: LONG, stalledMs: LONG }, 'abandoned'],
  ['the store is gone after all was replayed', { ...at(END), silentMs: LONG, stalledMs: LONG }, 'drained'],
  ['a source server has more WAL', { ...server, received: END - 8, stalledMs: LONG }, 'wait'],
  ['a source server has flushed half a record', { ...server, ...at(END - 80), received: END }, 'drained'],
  [
    'a source server has failed over to an earlier LSN',
    { ...server, goal: { timeline: 2, lsn: END }, ...at(END + 80), received: END + 80 },
    'wait',
  ],
  ['a source server is gone', { ...server, goal: undefined, silentMs: 4000, stalledMs: 4000 }, 'abandoned'],
])('the decision on draining when %s', (_, changes, verdict) => {
  expect(decideDrain({ ...store, ...changes })).toBe(verdict);
});
