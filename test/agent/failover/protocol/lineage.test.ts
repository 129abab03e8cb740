import { isSafeCandidate } from '../../../../agent/failover/protocol/election-rules';
import type { Input } from '../../../../agent/failover/protocol/io';
import { areRivals, chooseBetterCopy, descendsFrom, reviseRecord } from '../../../../agent/failover/protocol/lineage';
import { chooseTrustedRecord } from '../../../../agent/failover/protocol/lost-record';
import type { ElectionPromise } from '../../../../agent/failover/protocol/messages';
import { buildInitialState } from '../../../../agent/failover/protocol/state';
import { step } from '../../../../agent/failover/protocol/step';
import { buildInitialRecord, type ClusterRecord } from '../../../../lib/api/wire/record';

const A = 'db-0/a';
const B = 'db-1/b';
const C = 'db-2/c';
const members = [A, B, C].map((id) => ({ id, address: id, boot: id, admitted: true }));
const history = [{ timeline: 2, fork: 0 }];

const opening = (record: ClusterRecord, by: string): ClusterRecord => {
  const term = record.term + 1;
  const lastTimeline = record.lastTimeline + 1;
  return reviseRecord(record, { term, primaryTerm: term, candidate: by, primary: by, lastTimeline }, by);
};
const restarts = (record: ClusterRecord, by: string, times: number): ClusterRecord =>
  times === 0 ? record : restarts(reviseRecord(record, { term: record.term + 1 }, by), by, times - 1);
const byOlderAgent = (record: ClusterRecord): ClusterRecord => ({ ...record, lineage: undefined });

const saved = opening(
  { ...buildInitialRecord(), members, systemId: 'ours', history, quorum: { standbys: [B, C], k: 1 } },
  A,
);
const failedOver = opening(saved, B);
const quorumChanged = reviseRecord(saved, { quorum: { standbys: [C], k: 1 } }, A);
const caughtUp = restarts(saved, A, 5);

test.each<[string, ClusterRecord, ClusterRecord, boolean]>([
  ['itself', saved, saved, true],
  ['its past', restarts(failedOver, C, 3), saved, true],
  ['its past, across a write of an older agent', reviseRecord(byOlderAgent(failedOver), {}, C), saved, true],
  ['its past, as an older agent saved it', restarts(failedOver, C, 1), byOlderAgent(failedOver), true],
  ['its future', saved, failedOver, false],
  ['a failover that it missed, whatever its revision', caughtUp, failedOver, false],
  ['a failover that it missed, as an older agent saved it', caughtUp, byOlderAgent(failedOver), false],
  ['a change of the quorum that it missed', restarts(saved, C, 5), quorumChanged, false],
])('whether a record descends from %s', (_, record, copy, expected) => {
  expect(descendsFrom(record, copy)).toBe(expected);
});

test('members that have left do not make the record grow, and the record still descends from their copies', () => {
  const copies = [saved];
  for (let count = 0; count < 100; count++) copies.push(reviseRecord(copies.at(-1)!, {}, `db-3/${count}`));
  const last = copies.at(-1)!;
  expect(Object.keys(last.lineage!.writers)).toHaveLength(9);
  expect(copies.filter((copy) => !descendsFrom(last, copy))).toEqual([]);
});

test.each<[string, ClusterRecord, ClusterRecord]>([
  ['the later of two in one history', restarts(saved, C, 1), saved],
  ['the one with the later primary', failedOver, caughtUp],
  ['the one with the later primary, as an older agent saved it', byOlderAgent(failedOver), caughtUp],
  ['the one with the later quorum', quorumChanged, restarts(saved, C, 5)],
])('the better copy is %s', (_, better, other) => {
  expect([chooseBetterCopy(better, other), chooseBetterCopy(other, better)]).toEqual([better, better]);
  expect(areRivals(better, other)).toBe(false);
});

test.each<[string, ClusterRecord, ClusterRecord]>([
  ['two primaries with the same term and timeline', failedOver, opening(saved, A)],
  ['two primaries with different terms', failedOver, opening(caughtUp, A)],
  ['a primary and a candidate that never opened', failedOver, reviseRecord(caughtUp, { lastTimeline: 3 }, A)],
  ['a primary that changed its quorum, and one that the old quorum elected', quorumChanged, opening(saved, B)],
])('%s are rivals', (_, one, other) => {
  expect([areRivals(one, other), areRivals(other, one)]).toEqual([true, true]);
});

test("a member does not trust a Lease from before its cluster's promotion, or from an upgrade that was rolled back", () => {
  const following = buildInitialRecord();
  const switched = { ...saved, revision: saved.revision + 1, systemId: 'upgraded', formerSystemIds: ['ours'] };
  const takenBack = opening({ ...saved, revision: saved.revision + 2 }, B);
  expect(chooseTrustedRecord(following, saved)).toBe(saved);
  expect(chooseTrustedRecord(switched, takenBack)).toBe(takenBack);
  expect(chooseTrustedRecord(switched, saved)).toBe(switched);
});

describe('with a timeline that the record does not know', () => {
  const ahead = { timeline: saved.lastTimeline + 1, lsn: 90 };

  test('only the member on that timeline is a safe candidate', () => {
    const basePromise = { kind: 'promise', warm: true, reluctant: false, heard: 0 } as const;
    const promises: Record<string, ElectionPromise> = {
      [A]: { ...basePromise, position: { timeline: 2, lsn: 100 } },
      [B]: { ...basePromise, position: ahead },
    };
    expect([A, B].filter((id) => isSafeCandidate(caughtUp, promises, id, 0))).toEqual([B]);
  });

  test('the member on that timeline is not rewound, and says what to do', () => {
    const settings = { instances: 3, pods: 3, draining: [], synchronous: true, autoFailover: true, paused: false };
    const stored = { uid: 'lease', version: '2', content: saved };
    const source = { systemId: 'ours', history, position: 100, oldest: 0, progress: {} };
    const data = { kind: 'present', systemId: 'ours', position: ahead, warm: false } as const;
    const inputs: Input[] = [
      { kind: 'tick' },
      { kind: 'outcome', id: 1, outcome: { kind: 'halted', data } },
      { kind: 'stored', stored },
      { kind: 'saved', record: saved },
      { kind: 'message', message: { format: 1, from: A, stored, body: { kind: 'heartbeat', sentAt: 0, source } } },
    ];
    const first = buildInitialState(members[1]!, { ...settings, maxLagBytes: 0, failoverTimeoutMs: 4000 }, null, 0);
    const state = inputs.reduce((before, input) => step(before, input, 0).state, first);
    expect(state.operation).toBeNull();
    expect(state.explanation).toMatchObject({
      state: 'UnknownTimeline',
      stuck: true,
      message: expect.stringContaining('howdah rebuild'),
    });
  });
});
