import type { ClusterRecord } from '../../../lib/api/wire/record';
import type { Sender } from './io';
import type { Turn } from './turn';
import { senderName } from './wal';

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
