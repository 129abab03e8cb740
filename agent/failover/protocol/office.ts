import type { ClusterRecord } from '../../../lib/api/wire/record';
import type { Leading } from './state';
import type { Turn } from './turn';

export function changeDuty({ state }: Turn, changes: (duty: Leading) => Partial<Leading>): void {
  if (state.duty.kind === 'leading') state.duty = { ...state.duty, ...changes(state.duty) };
}

/** Every write by the leader is also a renewal. */
export function writeAsLeader(turn: Turn, record: ClusterRecord, changes: Partial<ClusterRecord>): boolean {
  return turn.amend(record, { ...changes, renewals: record.renewals + 1 });
}
