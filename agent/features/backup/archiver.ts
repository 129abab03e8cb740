import { readdir } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { pause } from '../../../kube/retry';
import type { BackupCondition } from '../../../lib/api/wire/backup';
import type { Session } from '../../postgres/sql/session';
import { releaseFiles, waitingFiles } from '../../postgres/wal/archive-status';
import { segmentStart } from '../../postgres/wal/lsn';
import { segmentAt, SIDE_BY_SIDE } from '../../store/wal-line';
import { type ArchiveContext, failureOf, isEnding } from './archive-context';
import { takeOver } from './wal-queue';

const POLL_MS = 200;
const LONGEST_RETRY_MS = 15_000;
/** So that an idle database, too, shows a store that has gone, and rotates its key. */
const READ_AGAIN_MS = 10 * 60_000;
/** A checkpoint marks old files that have no mark, also while nothing is sent. */
const RELEASE_MS = 30_000;
const STANDBY_PATIENCE_MS = 30_000;

const SNAPSHOT = 'select txid_current_snapshot()::text as snapshot';
const COMMIT = 'select txid_current(), floor(extract(epoch from now()) * 1000)::float8 as time';
const SWITCH = "select (pg_switch_wal() - '0/0')::float8 as lsn";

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

/** Sends the primary's WAL to the store. PostgreSQL keeps what is not there yet, for however long that takes. */
export class Archiver {
  verdict: BackupCondition | undefined;
  /** Every commit up to this time is in the store, and so is a later one, at which a recovery can stop. */
  reached: number | undefined;
  private readonly session: Session;
  /** The first segment that is not in the store. */
  private cursor: number | undefined;
  private readAt = -Infinity;
  private changed = false;
  private releasedAt = -Infinity;
  private retryAt = 0;
  private failures = 0;
  private heldUpSince: number | undefined;
  private switched: { snapshot: string; time: number; lsn: number; at: number } | undefined;
  private checkedAt = -Infinity;
  private wanted = 0;

  constructor(private readonly context: ArchiveContext) {
    this.session = context.instance.newSession();
  }

  /** Whether a backup that begins now will find its WAL in the store. */
  get started(): boolean {
    return this.cursor !== undefined;
  }

  /** After a change of the credentials, the key or the spec. */
  lookAgain(): void {
    this.changed = true;
  }

  /** Resolves once a restore can reach that time. It throws as soon as archiving fails. */
  async reach(time: number): Promise<void> {
    this.wanted = Math.max(this.wanted, time);
    const failures = this.failures;
    while ((this.reached ?? 0) < time) {
      if (this.failures > failures + 2) throw new Error(`Its WAL could not be archived. ${this.verdict?.message}`);
      await sleep(50, undefined, { signal: this.context.signal });
    }
  }

  async run(): Promise<void> {
    const { signal, log, tally } = this.context;
    while (!signal.aborted) {
      if (this.changed) [this.readAt, this.retryAt, this.changed] = [-Infinity, 0, false];
      try {
        if (performance.now() >= this.retryAt) this.verdict = await this.pass();
      } catch (error) {
        if (await isEnding(this.context)) continue;
        const verdict = failureOf(error, 'ArchivingFailed');
        if (verdict.message !== this.verdict?.message) log.error({ reason: verdict.reason }, verdict.message);
        this.verdict = verdict;
        [this.readAt, this.cursor] = [-Infinity, undefined];
        this.retryAt = performance.now() + Math.min(LONGEST_RETRY_MS, 1000 * ++this.failures);
        tally.archiveFailures++;
      }
      await pause(POLL_MS, signal);
    }
    this.session.close();
  }

  private async pass(): Promise<BackupCondition | undefined> {
    const { archive, signal, line } = this.context;
    if (performance.now() - this.readAt >= READ_AGAIN_MS) {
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
    const sent = await this.sendHeld(this.cursor);
    if (performance.now() - this.releasedAt >= RELEASE_MS) await this.release(this.cursor);

    const { own, held } = this.context.positions();
    const end = this.cursor + line.segmentBytes;
    this.heldUpSince = held < end && end <= own ? (this.heldUpSince ?? performance.now()) : undefined;
    if (performance.now() - (this.heldUpSince ?? Infinity) > STANDBY_PATIENCE_MS) return WAITING_FOR_STANDBYS;
    // A store that can be read may still refuse to be written.
    if (!sent && !this.verdict?.ok && (this.switched?.lsn ?? 0) > this.cursor) return this.verdict;
    this.failures = 0;
    return this.working();
  }

  private working(): BackupCondition {
    return { ok: true, reason: 'Archiving', message: `WAL goes to ${this.context.config().store.destination}.` };
  }

  private async findCursor(): Promise<number> {
    const { archive, instance, line } = this.context;
    const view = archive.view ?? (await archive.read());
    const last = view.targets.find(({ lastSegment }) => lastSegment)?.lastSegment;
    const position = this.context.positions().own;
    if (position === 0) throw new Error('PostgreSQL does not answer.');
    const [present, waiting] = await Promise.all([readdir(instance.walDir), waitingFiles(instance.walDir)]);
    const { from, gap } = takeOver(last, { present, waiting, position }, line);
    if (gap) {
      // A repository with no backup is a debt that the next primary sees too.
      await archive.startOver(view);
      this.context.event(
        'WalGap',
        `The WAL after ${last} is neither in the store nor on this primary, so no restore can reach a time from ` +
          'then until the full backup that is taken now.',
      );
    }
    return from;
  }

  /**
   * In place of archive_timeout, which would also close segments that hold no commit, and go on doing so while the
   * store is down and the disk fills.
   */
  private async switchIfDue(): Promise<void> {
    const { session, switched } = this;
    const { signal } = this.context;
    const now = performance.now();
    if (switched && this.reached !== switched.time) return;
    if (switched && (this.wanted <= switched.time || this.wanted > Date.now())) {
      if (now - switched.at < this.context.config().archiveTimeoutMs || now - this.checkedAt < 1000) return;
      this.checkedAt = now;
      if ((await session.row<{ snapshot: string }>(SNAPSHOT, signal)).snapshot === switched.snapshot) return;
    }
    const { time } = await session.row<{ time: number }>(COMMIT, signal);
    const { snapshot } = await session.row<{ snapshot: string }>(SNAPSHOT, signal);
    const { lsn } = await session.row<{ lsn: number }>(SWITCH, signal);
    this.switched = { snapshot, time, lsn, at: now };
  }

  /** With what is archived go the files that no restore reads: labels of backups, and the rest of other timelines. */
  private async release(cursor: number): Promise<void> {
    const { instance, line } = this.context;
    this.releasedAt = performance.now();
    const done = (await waitingFiles(instance.walDir)).filter((name) => {
      const start = segmentStart(name, line.segmentBytes);
      return start === undefined || start < cursor || segmentAt(start, line) !== name;
    });
    await releaseFiles(instance.walDir, done);
  }

  /** @returns Whether it sent any. */
  private async sendHeld(from: number): Promise<boolean> {
    const { archive, line, tally } = this.context;
    const { segmentBytes } = line;
    let cursor = from;
    for (;;) {
      if (this.switched && this.switched.lsn <= cursor) this.reached = this.switched.time;
      const count = Math.min(SIDE_BY_SIDE, Math.floor((this.context.positions().held - cursor) / segmentBytes));
      if (count <= 0) return cursor > from;
      const names = Array.from({ length: count }, (_, index) => segmentAt(cursor + index * segmentBytes, line));
      const results = await Promise.allSettled(names.map((name) => archive.push(name)));
      for (const result of results) if (result.status === 'rejected') throw result.reason;
      this.cursor = cursor += count * segmentBytes;
      tally.segments += count;
      this.verdict = this.working();
      await this.release(cursor);
      await this.switchIfDue();
    }
  }
}
