import { readdir } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { pause } from '../../../kube/retry';
import type { BackupCondition } from '../../../lib/api/wire/backup';
import type { Session } from '../../postgres/sql/session';
import { listReadyFiles, markFilesDone } from '../../postgres/wal/archive-status';
import { parseSegmentStart } from '../../postgres/wal/lsn';
import { getSegmentNameAt, MAX_PARALLEL_UPLOADS } from '../../store/wal-segments';
import { type ArchiveContext, buildFailureCondition, isShuttingDown } from './archive-context';
import { findArchiveStart } from './archive-range';

const POLL_MS = 200;
const MAX_RETRY_MS = 15_000;
/** The archive is reread this often, so that even an idle database notices a lost store and rotates its key. */
const REFRESH_INTERVAL_MS = 10 * 60_000;
/** A checkpoint marks old files that have no status as `.ready`, so files are released even while nothing is sent. */
const RELEASE_INTERVAL_MS = 30_000;
const STANDBY_WAIT_MS = 30_000;

const SNAPSHOT_SQL = 'select txid_current_snapshot()::text as snapshot';
const COMMIT_SQL = 'select txid_current(), floor(extract(epoch from now()) * 1000)::float8 as time';
const SWITCH_WAL_SQL = "select (pg_switch_wal() - '0/0')::float8 as lsn";

const RESTART_REQUIRED: BackupCondition = {
  ok: false,
  reason: 'RestartRequired',
  message:
    'PostgreSQL was started without backups, and must restart once to archive. It does in the maintenance window, or now with `howdah restart`.',
};
const WAITING_FOR_STANDBYS: BackupCondition = {
  ok: false,
  reason: 'WaitingForStandbys',
  message: 'WAL is archived only once the synchronous standbys hold it, and they do not. Bring them back.',
};

/** Uploads the primary's WAL to the store. PostgreSQL keeps each segment until then, however long that takes. */
export class Archiver {
  condition: BackupCondition | undefined;
  /** Every commit up to this time is in the store, and so is a later commit at which recovery can stop. */
  archivedUntil: number | undefined;
  private readonly session: Session;
  /** The start LSN of the first segment that is not in the store yet. */
  private cursor: number | undefined;
  private readAt = -Infinity;
  private refreshRequested = false;
  private releasedAt = -Infinity;
  private retryAt = 0;
  private failures = 0;
  private waitingForStandbysSince: number | undefined;
  private lastSwitch: { snapshot: string; time: number; lsn: number; at: number } | undefined;
  private snapshotCheckedAt = -Infinity;
  private requestedUntil = 0;

  constructor(private readonly context: ArchiveContext) {
    this.session = context.instance.createSession();
  }

  /** Whether archiving has begun, so that a backup which starts now will find its WAL in the store. */
  get isStarted(): boolean {
    return this.cursor !== undefined;
  }

  /** Has the archive reread at once. Call it when the credentials, the encryption key or the spec have changed. */
  requestRefresh(): void {
    this.refreshRequested = true;
  }

  /** Resolves once a restore can reach `time`. It throws once archiving has failed three more times. */
  async waitUntilArchived(time: number): Promise<void> {
    this.requestedUntil = Math.max(this.requestedUntil, time);
    const failures = this.failures;
    while ((this.archivedUntil ?? 0) < time) {
      if (this.failures > failures + 2) throw new Error(`Its WAL could not be archived. ${this.condition?.message}`);
      await sleep(50, undefined, { signal: this.context.signal });
    }
  }

  async run(): Promise<void> {
    const { signal, log, counters } = this.context;
    while (!signal.aborted) {
      if (this.refreshRequested) {
        this.readAt = -Infinity;
        this.retryAt = 0;
        this.refreshRequested = false;
      }
      try {
        if (performance.now() >= this.retryAt) this.condition = await this.runOnce();
      } catch (error) {
        if (await isShuttingDown(this.context)) continue;
        const condition = buildFailureCondition(error, 'ArchivingFailed');
        if (condition.message !== this.condition?.message) log.error({ reason: condition.reason }, condition.message);
        this.condition = condition;
        this.readAt = -Infinity;
        this.cursor = undefined;
        this.retryAt = performance.now() + Math.min(MAX_RETRY_MS, 1000 * ++this.failures);
        counters.archiveFailures++;
      }
      await pause(POLL_MS, signal);
    }
    this.session.close();
  }

  private async runOnce(): Promise<BackupCondition | undefined> {
    const { archive, signal, layout } = this.context;
    if (performance.now() - this.readAt >= REFRESH_INTERVAL_MS) {
      const { mode } = await this.session.row<{ mode: string }>(
        "select current_setting('archive_mode') as mode",
        signal,
      );
      if (mode === 'off') {
        this.retryAt = Infinity;
        return RESTART_REQUIRED;
      }
      this.readAt = performance.now();
      await archive.read();
    }
    this.cursor ??= await this.findCursor();
    await this.switchIfDue();
    const sent = await this.sendReplicatedSegments(this.cursor);
    if (performance.now() - this.releasedAt >= RELEASE_INTERVAL_MS) await this.releaseArchived(this.cursor);

    const { currentLsn, replicatedLsn } = this.context.getLsns();
    const end = this.cursor + layout.segmentBytes;
    this.waitingForStandbysSince =
      replicatedLsn < end && end <= currentLsn ? (this.waitingForStandbysSince ?? performance.now()) : undefined;
    if (performance.now() - (this.waitingForStandbysSince ?? Infinity) > STANDBY_WAIT_MS) return WAITING_FOR_STANDBYS;
    // A readable store may still refuse writes, so the condition stays as it is until a pending segment is uploaded.
    if (!sent && !this.condition?.ok && (this.lastSwitch?.lsn ?? 0) > this.cursor) return this.condition;
    this.failures = 0;
    return this.buildHealthyCondition();
  }

  private buildHealthyCondition(): BackupCondition {
    return { ok: true, reason: 'Archiving', message: `WAL goes to ${this.context.config().store.destination}.` };
  }

  private async findCursor(): Promise<number> {
    const { archive, instance, layout } = this.context;
    const view = archive.view ?? (await archive.read());
    const last = view.targets.find(({ lastSegment }) => lastSegment)?.lastSegment;
    const { currentLsn } = this.context.getLsns();
    if (currentLsn === 0) throw new Error('PostgreSQL does not answer.');
    const [present, waiting] = await Promise.all([readdir(instance.walDir), listReadyFiles(instance.walDir)]);
    const { from, gap } = findArchiveStart(last, { present, waiting, currentLsn }, layout);
    if (gap) {
      // A repository without a backup makes a full backup due, also on the next primary if this primary is lost.
      await archive.restartAfterGap(view);
      this.context.recordEvent(
        'WalGap',
        `The WAL after ${last} is neither in the store nor on this primary, so no restore can reach a time from ` +
          'then until the full backup that is taken now.',
      );
    }
    return from;
  }

  /**
   * Commits a transaction and switches to a new segment, so that recent commits get archived. This replaces
   * archive_timeout, which would also close segments that hold no commit, and would go on closing them while the store
   * is down and the disk fills.
   */
  private async switchIfDue(): Promise<void> {
    const { session, lastSwitch } = this;
    const { signal } = this.context;
    const now = performance.now();
    if (lastSwitch && this.archivedUntil !== lastSwitch.time) return;
    if (lastSwitch && (this.requestedUntil <= lastSwitch.time || this.requestedUntil > Date.now())) {
      if (now - lastSwitch.at < this.context.config().archiveTimeoutMs || now - this.snapshotCheckedAt < 1000) return;
      this.snapshotCheckedAt = now;
      if ((await session.row<{ snapshot: string }>(SNAPSHOT_SQL, signal)).snapshot === lastSwitch.snapshot) return;
    }
    const { time } = await session.row<{ time: number }>(COMMIT_SQL, signal);
    const { snapshot } = await session.row<{ snapshot: string }>(SNAPSHOT_SQL, signal);
    const { lsn } = await session.row<{ lsn: number }>(SWITCH_WAL_SQL, signal);
    this.lastSwitch = { snapshot, time, lsn, at: now };
  }

  /**
   * Marks the archived segments as done, along with the files that no restore reads: backup labels, and the remaining
   * segments of other timelines.
   */
  private async releaseArchived(cursor: number): Promise<void> {
    const { instance, layout } = this.context;
    this.releasedAt = performance.now();
    const releasable = (await listReadyFiles(instance.walDir)).filter((name) => {
      const start = parseSegmentStart(name, layout.segmentBytes);
      return start === undefined || start < cursor || getSegmentNameAt(start, layout) !== name;
    });
    await markFilesDone(instance.walDir, releasable);
  }

  /** Uploads the complete segments that enough standbys have flushed, and returns whether there were any. */
  private async sendReplicatedSegments(from: number): Promise<boolean> {
    const { archive, layout, counters } = this.context;
    const { segmentBytes } = layout;
    let cursor = from;
    for (;;) {
      if (this.lastSwitch && this.lastSwitch.lsn <= cursor) this.archivedUntil = this.lastSwitch.time;
      const count = Math.min(
        MAX_PARALLEL_UPLOADS,
        Math.floor((this.context.getLsns().replicatedLsn - cursor) / segmentBytes),
      );
      if (count <= 0) return cursor > from;
      const names = Array.from({ length: count }, (_, index) =>
        getSegmentNameAt(cursor + index * segmentBytes, layout),
      );
      const results = await Promise.allSettled(names.map((name) => archive.push(name)));
      for (const result of results) if (result.status === 'rejected') throw result.reason;
      this.cursor = cursor += count * segmentBytes;
      counters.segments += count;
      this.condition = this.buildHealthyCondition();
      await this.releaseArchived(cursor);
      await this.switchIfDue();
    }
  }
}
