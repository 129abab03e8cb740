import {
  countNeededPromises,
  isSafeCandidate,
  rankCandidates,
} from '../../../../agent/failover/protocol/election-rules';
import type { ElectionPromise } from '../../../../agent/failover/protocol/messages';
import { buildInitialRecord, type ClusterRecord } from '../../../../lib/api/wire/record';

const MAX_LAG = 10;

/** Builds a record in which `p` is the primary on timeline 3, which forked from timeline 1 at the LSN 50. */
function record(standbys: string, k: number, changes: Partial<ClusterRecord> = {}): ClusterRecord {
  return {
    ...buildInitialRecord(),
    primary: 'p',
    members: [...'pabcd'].map((id) => ({ id, address: id, boot: id, admitted: true })),
    history: [
      { timeline: 1, fork: 0 },
      { timeline: 3, fork: 50 },
    ],
    lastTimeline: 4,
    quorum: { standbys: [...standbys], k },
    position: 100,
    ...changes,
  };
}

function at(lsn: number, timeline = 3, more: Partial<ElectionPromise> = {}): ElectionPromise {
  return { kind: 'promise', position: { timeline, lsn }, warm: true, reluctant: false, heard: 0, ...more };
}
const empty = at(0, 0, { position: null });

test.each([
  ['a', 1, 1],
  ['ab', 1, 2],
  ['abc', 2, 2],
  ['abcd', 2, 3],
])('standbys %s with k = %i need %i promises', (standbys, k, needed) => {
  expect(countNeededPromises(record(standbys, k))).toBe(needed);
});

const rebuilt = record('ab', 1, { rebuilt: true });
const rest = { b: at(90), c: at(90), d: empty };

test.each<[string, boolean, ClusterRecord, Record<string, ElectionPromise>]>([
  ['it has no data', false, record('ab', 1), { a: empty, p: at(90) }],
  ['it is one of two standbys, alone', false, record('ab', 1), { a: at(90) }],
  ['it has as much WAL as the other standby', true, record('ab', 1), { a: at(90), b: at(90) }],
  ['it is behind the other standby', false, record('ab', 1), { a: at(90), b: at(91) }],
  ['the other standby abstains', false, record('ab', 1), { a: at(90), b: empty }],
  ['the other promise is from outside the quorum', false, record('ab', 1), { a: at(90), c: at(80) }],
  [
    'it is outside the quorum, but has as much WAL as all of it',
    true,
    record('bc', 1),
    { a: at(90), b: at(90), c: at(80) },
  ],
  ['it has as much WAL as the primary', true, record('ab', 1), { a: at(90), p: at(90) }],
  ['it is behind the primary', false, record('ab', 1), { a: at(90), p: at(91) }],
  ['it covers three of four', true, record('abcd', 2), { a: at(90), b: at(80), c: at(70), d: at(99) }],
  ['it covers two of four', false, record('abcd', 2), { a: at(90), b: at(80), d: at(99) }],
  ['it has a higher LSN, but on an old timeline', false, record('ab', 1), { a: at(500, 1), b: at(60) }],
  ["it is on a later candidate's timeline", true, record('ab', 1), { a: at(90, 4) }],
  ['it is asynchronous, and just within maxLag', true, record('', 0), { a: at(90) }],
  ['it is asynchronous, and just beyond maxLag', false, record('', 0), { a: at(89) }],
  [
    'it is asynchronous, and a peer has heard of more WAL',
    false,
    record('', 0),
    { a: at(95), b: at(0, 3, { heard: 106 }) },
  ],
  ['it is asynchronous, and has enough WAL only past a fork', false, record('', 0), { a: at(100, 1) }],
  ['it is asynchronous, and on an abandoned timeline', false, record('', 0), { a: at(100, 2) }],
  ['there never was a primary', true, record('', 0, { primary: null, position: 0 }), { a: at(1, 1) }],
  ['the record was rebuilt, and a member has not answered', false, rebuilt, { a: at(90), ...rest }],
  ['the record was rebuilt, and a member has more WAL', false, rebuilt, { a: at(90), p: at(91), ...rest }],
  [
    'the record was rebuilt, it is asynchronous, and the primary has no data',
    false,
    record('', 0, { rebuilt: true }),
    { a: at(100), p: empty, ...rest },
  ],
  ['the record was rebuilt, and no member has more WAL', true, rebuilt, { a: at(90), p: at(90), ...rest }],
])('whether the candidate is safe when %s: %s', (_, safe, given, promises) => {
  expect(isSafeCandidate(given, promises, 'a', MAX_LAG)).toBe(safe);
});

const cold = { warm: false };

test.each<[string, ClusterRecord, Record<string, ElectionPromise>]>([
  ['has more WAL', record('ab', 1), { a: at(90), b: at(91) }],
  ['is warm, though behind', record('ab', 1), { a: at(91, 3, cold), b: at(90) }],
  ['is willing, though cold', record('ab', 1), { a: at(90, 3, { reluctant: true }), b: at(90, 3, cold) }],
  ['is the successor', record('ab', 1, { successor: 'b' }), { a: at(91), b: at(90, 3, cold) }],
  ['was the primary', record('a', 1, { primary: 'b' }), { a: at(90), b: at(90) }],
  ['loses less than the successor', record('', 0, { successor: 'a' }), { a: at(90), b: at(91, 3, cold) }],
])('a member is ranked first if it %s', (_, given, promises) => {
  expect(rankCandidates(given, promises, ['a', 'b'])).toEqual(['b', 'a']);
});

test('the first primary of a promoted replica cluster must have all the WAL that any instance received', () => {
  const promoted = record('', 0, { primary: null, history: [] });
  const promises = { a: at(99), b: at(100) };
  expect(['a', 'b'].map((id) => isSafeCandidate(promoted, promises, id, MAX_LAG))).toEqual([false, true]);
});
