import type { Quorum } from '../../../lib/api/wire/record';
import { segmentStart } from '../../postgres/wal/lsn';
import { segmentAt, startOfSegment, timelineOf, type WalLine } from '../../store/wal-line';

/** Where the files among these begin that are segments of this line, in rising order. */
function startsOnLine(names: readonly string[], line: WalLine): number[] {
  const starts = names.flatMap((name) => {
    const start = segmentStart(name, line.segmentBytes);
    return start !== undefined && segmentAt(start, line) === name ? [start] : [];
  });
  return starts.sort((a, b) => a - b);
}

/** The first segment of this line that an archive which ends in `last` lacks. `undefined` if that is on another. */
function resumeAfter(last: string, { history, segmentBytes }: WalLine): number | undefined {
  const index = history.findIndex(({ timeline }) => timeline === timelineOf(last));
  const start = segmentStart(last, segmentBytes);
  if (index < 0 || start === undefined) return undefined;
  const fork = history[index + 1]?.fork;
  return Math.min(start + segmentBytes, fork === undefined ? Infinity : startOfSegment(fork, segmentBytes));
}

export interface Takeover {
  /** The first segment to send. */
  readonly from: number;
  /** Whether WAL that the archive lacks is gone from this server too. */
  readonly gap: boolean;
}

/**
 * Where a new primary takes up archiving. It goes by the store, since its predecessor may have missed segments, and by
 * its own marks, since segments are sent side by side and the store's last may have a hole before it.
 */
export function takeOver(
  lastArchived: string | undefined,
  local: { readonly present: readonly string[]; readonly waiting: readonly string[]; readonly position: number },
  line: WalLine,
): Takeover {
  const present = new Set(startsOnLine(local.present, line));
  let oldest = startOfSegment(local.position, line.segmentBytes);
  const firstWaiting = startsOnLine(local.waiting, line)[0] ?? oldest;
  while (present.has(oldest - line.segmentBytes)) oldest -= line.segmentBytes;
  const needed = lastArchived === undefined ? firstWaiting : (resumeAfter(lastArchived, line) ?? oldest);
  return { from: Math.max(oldest, Math.min(needed, firstWaiting)), gap: needed < oldest && lastArchived !== undefined };
}

/** How far the WAL is held by `k` standbys too. No failover can take back what lies before that. */
export function heldPosition(own: number, { standbys, k }: Quorum, flushedBy: (member: string) => number): number {
  if (k === 0) return own;
  const flushed = standbys.map(flushedBy).sort((a, b) => b - a);
  return Math.min(own, flushed[k - 1] ?? 0);
}
