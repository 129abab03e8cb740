import { type ClusterRecord, isLostRecord } from '../../../lib/api/wire/record';
import type { StoredLease } from './messages';

/** The record, unless it is unknown or lost. */
export function recordOf(stored: StoredLease | null): ClusterRecord | undefined {
  return stored && !isLostRecord(stored.content) ? stored.content : undefined;
}

export function isAdmitted({ members }: ClusterRecord, id: string): boolean {
  return members.some((member) => member.id === id && member.admitted);
}

export function mustCopy(record: ClusterRecord, id: string): boolean {
  return record.mustCopy?.includes(id) ?? false;
}
