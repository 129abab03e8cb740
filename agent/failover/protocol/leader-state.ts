import type { ClusterRecord } from '../../../lib/api/wire/record';
import type { Sender } from './io';
import type { Leading } from './state';
import type { Turn } from './step-context';
import { senderName } from './wal';

export function changeDuty({ state }: Turn, changes: (duty: Leading) => Partial<Leading>): void {
  if (state.duty.kind === 'leading') state.duty = { ...state.duty, ...changes(state.duty) };
}

/** Every write by the leader is also a renewal. */
export function writeAsLeader(turn: Turn, record: ClusterRecord, changes: Partial<ClusterRecord>): boolean {
  return turn.amend(record, { ...changes, renewals: record.renewals + 1 });
}

/** What the leader's last probe showed of its server: its position, and the members that stream in this term. */
export interface Replication {
  readonly position: number;
  readonly oldest: number;
  readonly senders: ReadonlyMap<string, Sender>;
}

export function replicationOf({ state }: Turn, record: ClusterRecord): Replication | undefined {
  const { probe, probedAt, duty } = state;
  if (probe.kind !== 'primary' || duty.kind !== 'leading' || !duty.promoted || probedAt < duty.promoted.at) {
    return undefined;
  }
  const senders = new Map<string, Sender>();
  for (const { id } of record.members) {
    const name = senderName(id, record.term);
    const sender = probe.senders.find((candidate) => candidate.name === name);
    if (sender) senders.set(id, sender);
  }
  return { position: Math.max(probe.position, duty.promoted.position), oldest: probe.oldest, senders };
}
