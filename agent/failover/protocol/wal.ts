import { getMemberPod, parsePodOrdinal, type TimelineFork } from '../../../lib/api/wire/record';
import type { WalPosition } from './messages';

/**
 * Compares by timeline, then by LSN. Timeline numbers are never reused, and each timeline began with every commit
 * acknowledged before it, so a later timeline has every commit that must survive from an earlier timeline.
 */
export function comparePositions(a: WalPosition, b: WalPosition): number {
  return a.timeline - b.timeline || a.lsn - b.lsn;
}

/** The LSN up to which a member's WAL agrees with the history, or undefined if its timeline is not in the history. */
export function findSharedLsn(history: readonly TimelineFork[], { timeline, lsn }: WalPosition): number | undefined {
  const index = history.findIndex((entry) => entry.timeline === timeline);
  if (index < 0) return undefined;
  return Math.min(lsn, history[index + 1]?.fork ?? lsn);
}

/**
 * The `application_name` under which a member confirms WAL. It contains the volume's ID, so that a wiped member is not
 * mistaken for the member it replaced. It contains the term, so that a member counts only after it has compared
 * histories with this leader.
 */
export function formatSenderName(member: string, term: number): string {
  return `i${parsePodOrdinal(getMemberPod(member))}_${member.slice(member.indexOf('/') + 1)}_t${term}`;
}
