import type { TimelineFork } from '../../lib/api/wire/record';
import type { WalPosition } from '../failover/protocol/messages';
import type { LastFetches } from '../store/wal-fetcher';

/**
 * How long a promotion waits for a source that does not answer. The wait for a server is short, since a migration
 * usually ends with the source server shut down.
 */
export const SOURCE_TIMEOUT_MS = { store: 30_000, server: 4000 };
/**
 * How long PostgreSQL may wait for a segment that does not exist, before it is restarted to read the last segments
 * again.
 */
const REREAD_AFTER_MS = 10_000;

/** Where a source's WAL ended when it was inspected. A WAL record may begin before `lsn` and end after it. */
export interface SourceEnd extends WalPosition {
  /** Only for a store: the segment that ends at `lsn`, and the history of its timeline. */
  readonly archive?: { readonly lastSegment: string; readonly history: readonly TimelineFork[] };
}

/** The state of one instance of a replica cluster that is being promoted. */
export interface DrainView {
  readonly source: keyof typeof SOURCE_TIMEOUT_MS;
  /**
   * The end of the source's WAL, as first seen after the promotion was requested. Undefined if the source has not
   * answered since.
   */
  readonly goal: SourceEnd | undefined;
  readonly replayed: number;
  /** The LSN up to which WAL from a source server has been flushed. */
  readonly received: number;
  /** The end of the last complete record in `pg_wal`. */
  readonly disk: WalPosition;
  readonly fetches: LastFetches;
  /** The time since the source last answered or streamed. */
  readonly silentMs: number;
  /** The time since `replayed` or `received` last changed. */
  readonly stalledMs: number;
}

/**
 * - `drained`: the instance has replayed all of the source's WAL.
 * - `abandoned`: the source is gone, and may have had more WAL.
 * - `restart`: PostgreSQL will not fetch the missing WAL until it is restarted.
 */
export type DrainDecision = 'drained' | 'abandoned' | 'restart' | 'wait';

/** Decides whether an instance may stop following its source and take part in the first election. */
export function decideDrain(view: DrainView): DrainDecision {
  const { source, goal, silentMs, stalledMs } = view;
  if (goal && hasReached(goal, view)) return 'drained';
  if (Math.min(silentMs, stalledMs) >= SOURCE_TIMEOUT_MS[source]) return 'abandoned';
  return goal && silentMs === 0 && stalledMs >= REREAD_AFTER_MS && hasSkippedLastSegment(goal, view)
    ? 'restart'
    : 'wait';
}

function hasReached(goal: SourceEnd, { replayed, received, disk, fetches }: DrainView): boolean {
  // An LSN on an earlier timeline may lie on a branch that the source has abandoned.
  const onTimeline = disk.timeline >= goal.timeline;
  if (onTimeline && replayed >= goal.lsn) return true;
  // The source's WAL may end in the middle of a record, which can never be replayed. So it is enough to have all the
  // WAL on disk, and to have replayed every complete record.
  if (replayed < disk.lsn) return false;
  if (!goal.archive) return onTimeline && received >= goal.lsn;
  const { lastSegment } = goal.archive;
  return fetches.fetched >= lastSegment && isLaterSegment(fetches.requested, lastSegment);
}

/**
 * While PostgreSQL waits for the rest of a record, it asks only for the next segment. It does so even if a new timeline
 * has replaced the segment in which the record began, and even if it has read that segment only from `pg_wal`.
 */
function hasSkippedLastSegment({ archive }: SourceEnd, { replayed, disk, fetches }: DrainView): boolean {
  if (!archive || replayed < disk.lsn) return false;
  // An instance that has replayed past the fork could not start again, so it must not be restarted.
  const fork = archive.history.find(({ timeline }) => timeline > disk.timeline)?.fork ?? Infinity;
  return replayed <= fork && isLaterSegment(fetches.requested, archive.lastSegment);
}

/**
 * Compares segments without their timelines, since PostgreSQL asks for a segment on each timeline that could have it.
 */
function isLaterSegment(name: string, than: string): boolean {
  return name.slice(8) > than.slice(8);
}
