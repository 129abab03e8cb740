import type { TimelineFork } from '../../lib/api/wire/record';
import { segmentName } from '../postgres/wal/lsn';

/** How many WAL segments the primary sends to the store at once. */
export const SIDE_BY_SIDE = 4;

/** The WAL of one server: the way to its timeline, and the size of its segments. */
export interface WalLine {
  readonly history: readonly TimelineFork[];
  readonly segmentBytes: number;
}

export function timelineOf(segment: string): number {
  return parseInt(segment.slice(0, 8), 16);
}

export function startOfSegment(lsn: number, segmentBytes: number): number {
  return lsn - (lsn % segmentBytes);
}

/** A timeline's first segment begins with a copy of its parent's, so the parent's last is never needed. */
export function segmentAt(start: number, { history, segmentBytes }: WalLine): string {
  const timeline = history.findLast(({ fork }) => fork < start + segmentBytes)?.timeline ?? 1;
  return segmentName(timeline, start, segmentBytes);
}
