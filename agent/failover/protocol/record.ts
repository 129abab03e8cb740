import { type ClusterRecord, isLostRecord } from '../../../lib/api/wire/record';
import type { StoredLease } from './messages';

/** Returns the record in the Lease, or undefined if the Lease has not been read or the record is lost. */
export function findRecord(stored: StoredLease | null): ClusterRecord | undefined {
  return stored && !isLostRecord(stored.content) ? stored.content : undefined;
}

/** Whether a leader has accepted the member, which may then stream and open a term. */
export function isAdmitted({ members }: ClusterRecord, id: string): boolean {
  return members.some((member) => member.id === id && member.admitted);
}

/**
 * Whether the member must replace its data with a copy of the leader's, because its WAL may come from a rival primary.
 */
export function mustCopy(record: ClusterRecord, id: string): boolean {
  return record.mustCopy?.includes(id) ?? false;
}
