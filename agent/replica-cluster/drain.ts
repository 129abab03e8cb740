import type { TimelineFork } from '../../lib/api/wire/record';
import type { Position } from '../failover/protocol/messages';
import type { Fetches } from '../store/wal-fetcher';

/** How long a promotion waits for a source that does not answer. A server that was shut down is the usual end of a migration. */
export const SOURCE_TIMEOUT_MS = { store: 30_000, server: 4000 };
/** How long PostgreSQL may wait for a segment that does not exist, before it is made to read its last ones again. */
const REREAD_AFTER_MS = 10_000;

/** Where a source's WAL ended at one look. A record may begin before `lsn` and not be finished there. */
export interface SourceEnd extends Position {
  /** For a store: the segment that ends at `lsn`, and the way to its timeline. */
  readonly archive?: { readonly lastSegment: string; readonly history: readonly TimelineFork[] };
}

/** One instance of a standby cluster that is to be promoted. */
export interface DrainView {
  readonly source: keyof typeof SOURCE_TIMEOUT_MS;
  /** As first seen after the promotion was asked for. Undefined if the source has not answered since. */
  readonly goal: SourceEnd | undefined;
  readonly replayed: number;
  /** How far WAL from a server has been flushed. */
  readonly received: number;
  /** The end of the last complete record in `pg_wal`. */
  readonly disk: Position;
  readonly fetches: Fetches;
  /** Since the source last answered or streamed. */
  readonly silentMs: number;
  /** Since `replayed` or `received` last moved. */
  readonly stalledMs: number;
}

/**
 * - `drained`: it has replayed all that the source had.
 * - `abandoned`: the source is gone, and may have had more.
 * - `restart`: PostgreSQL will not fetch what it lacks until it is restarted.
 */
export type DrainDecision = 'drained' | 'abandoned' | 'restart' | 'wait';

/** Whether an instance may stop following its source, to stand in the first election. */
export function decideDrain(view: DrainView): DrainDecision {
  const { source, goal, silentMs, stalledMs } = view;
  if (goal && hasReached(goal, view)) return 'drained';
  if (Math.min(silentMs, stalledMs) >= SOURCE_TIMEOUT_MS[source]) return 'abandoned';
  return goal && silentMs === 0 && stalledMs >= REREAD_AFTER_MS && hasSkippedLastSegment(goal, view)
    ? 'restart'
    : 'wait';
}

function hasReached(goal: SourceEnd, { replayed, received, disk, fetches }: DrainView): boolean {
  // A position on an earlier timeline may lie on a branch that the source has given up.
  const onTimeline = disk.timeline >= goal.timeline;
  if (onTimeline && replayed >= goal.lsn) return true;
  // The source's WAL may end within a record, which can never be replayed. So it is enough to hold it all, and to have
  // replayed every complete record.
  if (replayed < disk.lsn) return false;
  if (!goal.archive) return onTimeline && received >= goal.lsn;
  const { lastSegment } = goal.archive;
  return fetches.fetched >= lastSegment && isLaterSegment(fetches.requested, lastSegment);
}

/**
 * While PostgreSQL waits for the rest of a record, it asks only for the next segment. It does so even when a new
 * timeline has replaced the segment in which that record began, and when it has read that one from `pg_wal` alone.
 */
function hasSkippedLastSegment({ archive }: SourceEnd, { replayed, disk, fetches }: DrainView): boolean {
  if (!archive || replayed < disk.lsn) return false;
  // One that has replayed past the fork could not start again.
  const fork = archive.history.find(({ timeline }) => timeline > disk.timeline)?.fork ?? Infinity;
  return replayed <= fork && isLaterSegment(fetches.requested, archive.lastSegment);
}

/** By position alone, since PostgreSQL asks for a segment on each timeline that could have it. */
function isLaterSegment(name: string, than: string): boolean {
  return name.slice(8) > than.slice(8);
}
