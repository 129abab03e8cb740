import { beginUpgrade, switchToNewSystem } from '../../../agent/upgrade/record-steps';
import { buildInitialRecord, type ClusterRecord } from '../../../lib/api/wire/record';

export const A = 'db-0/a';
export const B = 'db-1/b';
export const C = 'db-2/c';
export const order = { id: 'one', from: 14, to: 15 };
export const upgraded = { systemId: 'new', checkpoint: 900, at: '2026-06-01T12:00:00Z' };

/** The record of term 4, in which A is the primary and the system identifier is "old". */
export const serving: ClusterRecord = {
  ...buildInitialRecord(),
  ...{ term: 4, primaryTerm: 4, primary: A, candidate: A, systemId: 'old', lastTimeline: 5 },
  members: [A, B, C].map((id) => ({ id, address: '', boot: '', admitted: true })),
  history: [{ timeline: 5, fork: 100 }],
  quorum: { standbys: [B, C], k: 1 },
};

export const running = beginUpgrade(serving, order, A)!;
export const switched = switchToNewSystem(running, A, upgraded, 4000)!;

/** Returns the record as it is after `primary` has won an election. */
export function elected(record: ClusterRecord, primary: string): ClusterRecord {
  const term = record.term + 1;
  return { ...record, term, primaryTerm: term, primary, candidate: primary, revision: record.revision + 2 };
}
