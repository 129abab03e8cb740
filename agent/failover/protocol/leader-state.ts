import type { ClusterRecord } from '../../../lib/api/wire/record';
import type { Sender } from './io';
import type { LeaderRole } from './state';
import type { StepContext } from './step-context';
import { senderName } from './wal';

export function updateLeaderRole({ state }: StepContext, changes: (role: LeaderRole) => Partial<LeaderRole>): void {
  if (state.duty.kind === 'leading') state.duty = { ...state.duty, ...changes(state.duty) };
}

/** Every write by the leader is also a renewal. */
export function writeAsLeader(context: StepContext, record: ClusterRecord, changes: Partial<ClusterRecord>): boolean {
  return context.amendRecord(record, { ...changes, renewals: record.renewals + 1 });
}

/** What the leader's last probe showed of its server: its position, and the members that stream in this term. */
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
