import type { Quorum } from '../../../lib/api/wire/record';
import { segmentStart } from '../../postgres/lsn';
import { getSegmentNameAt, floorToSegment, timelineOf, type WalLayout } from '../../store/wal-line';

/** Where the files among these begin that are segments of this line, in rising order. */
function listSegmentStarts(names: readonly string[], layout: WalLayout): number[] {
  const starts = names.flatMap((name) => {
    const start = segmentStart(name, layout.segmentBytes);
    return start !== undefined && getSegmentNameAt(start, layout) === name ? [start] : [];
  });
  return starts.sort((a, b) => a - b);
}

/** The first segment of this line that an archive which ends in `last` lacks. `undefined` if that is on another. */
function findResumeLsn(last: string, { history, segmentBytes }: WalLayout): number | undefined {
  const index = history.findIndex(({ timeline }) => timeline === timelineOf(last));
  const start = segmentStart(last, segmentBytes);
  if (index < 0 || start === undefined) return undefined;
  const fork = history[index + 1]?.fork;
  return Math.min(start + segmentBytes, fork === undefined ? Infinity : floorToSegment(fork, segmentBytes));
}

export interface ArchiveStart {
  /** The first segment to send. */
  readonly from: number;
  /** Whether WAL that the archive lacks is gone from this server too. */
  readonly gap: boolean;
}

/**
 * Where a new primary takes up archiving. It goes by the store, since its predecessor may have missed segments, and by
 * its own marks, since segments are sent side by side and the store's last may have a hole before it.
 */
export function findArchiveStart(
  lastArchived: string | undefined,
  local: { readonly present: readonly string[]; readonly waiting: readonly string[]; readonly currentLsn: number },
  layout: WalLayout,
): ArchiveStart {
  const present = new Set(listSegmentStarts(local.present, layout));
  let oldest = floorToSegment(local.currentLsn, layout.segmentBytes);
  const firstWaiting = listSegmentStarts(local.waiting, layout)[0] ?? oldest;
  while (present.has(oldest - layout.segmentBytes)) oldest -= layout.segmentBytes;
  const needed = lastArchived === undefined ? firstWaiting : (findResumeLsn(lastArchived, layout) ?? oldest);
  return { from: Math.max(oldest, Math.min(needed, firstWaiting)), gap: needed < oldest && lastArchived !== undefined };
}

/** How far the WAL is held by `k` standbys too. No failover can take back what lies before that. */
export function getReplicatedLsn(
  currentLsn: number,
  { standbys, k }: Quorum,
  getFlushedLsn: (member: string) => number,
): number {
  if (k === 0) return currentLsn;
  const flushed = standbys.map(getFlushedLsn).sort((a, b) => b - a);
  return Math.min(currentLsn, flushed[k - 1] ?? 0);
}
