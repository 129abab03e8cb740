import type { TimelineFork } from '../../lib/api/wire/record';
import { formatSegmentName } from '../postgres/wal/lsn';

/** How many WAL segments the primary uploads to the store at once. */
export const MAX_PARALLEL_UPLOADS = 4;

/** What determines the names of a server's WAL segments: its timeline history and its segment size. */
export interface WalLayout {
  readonly history: readonly TimelineFork[];
  readonly segmentBytes: number;
}

export function parseSegmentTimeline(segment: string): number {
  return parseInt(segment.slice(0, 8), 16);
}

export function floorToSegment(lsn: number, segmentBytes: number): number {
  return lsn - (lsn % segmentBytes);
}

/**
 * Returns the name of the segment that starts at an LSN. A segment with a fork in it is taken from the new timeline:
 * that file begins with a copy of the parent's WAL, so the parent's last segment is never needed.
 */
export function getSegmentNameAt(start: number, { history, segmentBytes }: WalLayout): string {
  const timeline = history.findLast(({ fork }) => fork < start + segmentBytes)?.timeline ?? 1;
  return formatSegmentName(timeline, start, segmentBytes);
}
