import { getMemberPod, parsePodOrdinal, type TimelineFork } from '../../../lib/api/wire/record';
import type { Position } from './messages';

/**
 * Orders members by timeline, then by length. Timeline numbers are never reused, and each timeline began with every
 * commit acknowledged before it, so a later timeline holds whatever an earlier one had to.
 */
export function comparePositions(a: Position, b: Position): number {
  return a.timeline - b.timeline || a.lsn - b.lsn;
}

/** How much of its WAL a member shares with a history; undefined if its timeline is no part of that history. */
export function findSharedLsn(history: readonly TimelineFork[], { timeline, lsn }: Position): number | undefined {
  const index = history.findIndex((entry) => entry.timeline === timeline);
  if (index < 0) return undefined;
  return Math.min(lsn, history[index + 1]?.fork ?? lsn);
}

/**
 * The `application_name` under which a member confirms WAL. With the volume in it, a wiped member cannot stand in for
 * its former self. With the term in it, a member counts only after it has compared histories with this leader.
 */
export function senderName(member: string, term: number): string {
  return `i${parsePodOrdinal(getMemberPod(member))}_${member.slice(member.indexOf('/') + 1)}_t${term}`;
}
