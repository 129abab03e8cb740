import type { ClusterRecord } from '../../../lib/api/wire/record';
import type { Sender } from './io';
import type { LeaderRole } from './state';
import type { StepContext } from './step-context';
import { senderName } from './wal';

/** Changes fields of the leader's state. It does nothing if this member is no longer the leader. */
export function updateLeaderRole({ state }: StepContext, changes: (role: LeaderRole) => Partial<LeaderRole>): void {
  if (state.duty.kind === 'leading') state.duty = { ...state.duty, ...changes(state.duty) };
}

/** Changes the record. Every write by the leader also counts as a renewal. */
export function writeAsLeader(context: StepContext, record: ClusterRecord, changes: Partial<ClusterRecord>): boolean {
  return context.amendRecord(record, { ...changes, renewals: record.renewals + 1 });
}

/** What the leader's last probe showed: its LSN, its oldest WAL, and the WAL senders of this term by member. */
export interface Replication {
  readonly position: number;
  readonly oldest: number;
  readonly senders: ReadonlyMap<string, Sender>;
}

export function getReplication({ state }: StepContext, record: ClusterRecord): Replication | undefined {
  const { probe, probedAt, duty: role } = state;
  if (probe.kind !== 'primary' || role.kind !== 'leading' || !role.promoted || probedAt < role.promoted.at) {
    return undefined;
  }
  const senders = new Map<string, Sender>();
  for (const { id } of record.members) {
    const name = senderName(id, record.term);
    const sender = probe.senders.find((candidate) => candidate.name === name);
    if (sender) senders.set(id, sender);
  }
  return { position: Math.max(probe.position, role.promoted.position), oldest: probe.oldest, senders };
}
