import { type ClusterRecord, isLost } from '../../../lib/api/wire/record';
import type { Sender } from './io';
import type { Stored } from './messages';
import type { Turn } from './turn';
import { senderName } from './wal';

/** The record, unless it is unknown or lost. */
export function recordOf(stored: Stored | null): ClusterRecord | undefined {
  return stored && !isLost(stored.content) ? stored.content : undefined;
}

export function isAdmitted({ members }: ClusterRecord, id: string): boolean {
  return members.some((member) => member.id === id && member.admitted);
}

export function mustCopy(record: ClusterRecord, id: string): boolean {
  return record.mustCopy?.includes(id) ?? false;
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
