import type { ClusterRecord } from '../../../lib/api/wire/record';
import type { WalSender } from './io';
import type { LeaderRole } from './state';
import type { StepContext } from './step-context';
import { formatSenderName } from './wal';

/** Changes fields of the leader's state. It does nothing if this member is no longer the leader. */
export function updateLeaderRole({ state }: StepContext, changes: (role: LeaderRole) => Partial<LeaderRole>): void {
  if (state.role.kind === 'leading') state.role = { ...state.role, ...changes(state.role) };
}

/** Changes the record. Every write by the leader also counts as a renewal. */
export function writeAsLeader(context: StepContext, record: ClusterRecord, changes: Partial<ClusterRecord>): boolean {
  return context.amendRecord(record, { ...changes, renewals: record.renewals + 1 });
}

/** What the leader's last probe showed: its LSN, its oldest WAL, and the WAL senders of this term by member. */
export interface Replication {
  readonly position: number;
  readonly oldest: number;
  readonly senders: ReadonlyMap<string, WalSender>;
}

export function getReplication({ state }: StepContext, record: ClusterRecord): Replication | undefined {
  const { probe, probedAt, role } = state;
  if (probe.kind !== 'primary' || role.kind !== 'leading' || !role.promoted || probedAt < role.promoted.at) {
    return undefined;
  }
  const senders = new Map<string, WalSender>();
  for (const { id } of record.members) {
    const name = formatSenderName(id, record.term);
    const sender = probe.senders.find((candidate) => candidate.name === name);
    if (sender) senders.set(id, sender);
  }
  return { position: Math.max(probe.position, role.promoted.position), oldest: probe.oldest, senders };
}
