import { randomUUID } from 'node:crypto';
import { availableParallelism } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { getErrorMessage } from '../../../kube/errors';
import { pause } from '../../../kube/retry';
import type { BackupStatus } from '../../../lib/api/v1/cluster/backup';
import type { BackupCondition, BackupReport, RequestedBackup } from '../../../lib/api/wire/backup';
import { maintenanceOptions } from '../../postgres/sql/session';
import { type Backup, isoTime, summaryOf } from '../../store/catalog';
import type { ArchiveView } from './archive';
import { type ArchiveContext, failureOf, isEnding } from './archive-context';
import type { Archiver } from './archiver';
import { type Expiry, planExpiry } from './retention';
import { type DueBackup, dueBackup } from './schedule';

const POLL_MS = 250;
const PROGRESS_MS = 2000;
const FIRST_RETRY_MS = 5000;
const LONGEST_RETRY_MS = 15 * 60_000;
const EXPIRE_AGAIN_MS = 3600_000;
/** Two keep a core busy while one waits for the store. More than four would crowd out the database. */
const WORKERS = Math.min(4, Math.max(2, availableParallelism()));

type Answer = BackupReport['requests'][number];

/** Takes the backups that are due, one at a time, and expires those that are needed no longer. */
export class BackupRunner {
  verdict: BackupCondition | undefined;
  private progress: BackupStatus['running'];
  private shown: { progress: BackupStatus['running']; at: number } = { progress: undefined, at: 0 };
  private readonly answers = new Map<string, Answer>();
  private demanded: (RequestedBackup & { readonly cause: string }) | undefined;
  private failures = 0;
  private retryAt = 0;
  private expired: { at: number; policy: string } | undefined;

  constructor(
    private readonly context: ArchiveContext,
    private readonly archiver: Archiver,
  ) {}

  /** Each change is a write to the API, so the percentage moves only now and then. */
  get running(): BackupStatus['running'] {
    const { progress, shown } = this;
    const same = progress?.startedAt === shown.progress?.startedAt;
    if (!same || performance.now() - shown.at >= PROGRESS_MS) this.shown = { progress, at: performance.now() };
    return this.shown.progress;
  }

  get requests(): Answer[] {
    return this.context.config().requests.flatMap(({ uid }) => this.answers.get(uid) ?? []);
  }

  /** A request of the agent's own. It resolves when the backup is in the store. */
  async demand(cause: string, signal: AbortSignal): Promise<void> {
    const uid = randomUUID();
    const either = AbortSignal.any([signal, this.context.signal]);
    this.demanded = { uid, type: 'Incremental', rotateKey: false, cause };
    try {
      while (!this.answers.get(uid)?.backup) {
        const { error } = this.answers.get(uid) ?? {};
        if (error !== undefined) throw new Error(error);
        await sleep(50, undefined, { signal: either });
      }
    } finally {
      this.demanded = undefined;
    }
  }

  async run(): Promise<void> {
    const { signal, log } = this.context;
    while (!signal.aborted) {
      await this.pass().catch((error: unknown) => {
        if (!signal.aborted) log.warn({ error: getErrorMessage(error) }, 'Could not look after the backups');
      });
      await pause(POLL_MS, signal);
    }
  }

  private async pass(): Promise<void> {
    const { archiver, context } = this;
    const config = context.config();
    const request = [...config.requests, this.demanded].find((each) => each && !this.answers.has(each.uid));
    if (archiver.verdict?.ok === false) {
      // The store's return is the moment to make up for a backup that failed with it.
      this.retryAt = 0;
      if (request) this.answers.set(request.uid, { uid: request.uid, error: archiver.verdict.message });
      return;
    }
    const { view } = context.archive;
    if (!view || !archiver.started) return;
    if (request) return this.attempt(request);
    if (performance.now() >= this.retryAt && dueBackup(view.current, config, undefined, Date.now())) {
      return this.attempt(undefined);
    }
    const [at, policy] = [performance.now(), `${config.retentionMs} ${config.lastGoodBackup}`];
    if (this.expired?.policy === policy && at - this.expired.at < EXPIRE_AGAIN_MS) return;
    this.expired = { at, policy };
    await this.expire(view);
  }

  private async attempt(request: RequestedBackup | undefined): Promise<void> {
    const { context } = this;
    const uid = request?.uid;
    if (uid) this.answers.set(uid, { uid });
    try {
      const backup = await this.takeIfDue(request);
      if (uid) this.answers.set(uid, { uid, backup: backup && summaryOf(backup) });
      [this.verdict, this.failures, this.expired] = [undefined, 0, undefined];
    } catch (error) {
      // A request stays open then, for the next primary.
      if (await isEnding(context)) return void this.answers.delete(uid ?? '');
      this.verdict = failureOf(error, 'BackupFailed');
      if (uid) this.answers.set(uid, { uid, error: this.verdict.message });
      this.retryAt = performance.now() + Math.min(LONGEST_RETRY_MS, FIRST_RETRY_MS * 2 ** this.failures++);
      context.tally.backupFailures++;
      context.event('BackupFailed', `The backup failed. ${this.verdict.message}`);
      this.archiver.lookAgain();
    } finally {
      this.progress = undefined;
    }
  }

  /** It decides on the store as it is now, in which a predecessor's last backup may have only just become usable. */
  private async takeIfDue(request: RequestedBackup | undefined): Promise<Backup | undefined> {
    const { archive } = this.context;
    await this.archiver.reach(1);
    let view = await archive.read();
    const served = request && view.usable.find((backup) => backup.request === request.uid);
    if (served) return served;
    // A repository with no backup yet is this very rotation, begun before a failover.
    if (request?.rotateKey && view.current.backups.length > 0) view = await archive.read(view.current.repository.name);
    const due = dueBackup(view.current, this.context.config(), request, Date.now());
    return due && this.take(view, due);
  }

  private async take({ current }: ArchiveView, { full, cause, request }: DueBackup): Promise<Backup> {
    const { archive, instance } = this.context;
    const kind = full ? 'full' : 'incremental';
    const started = { type: full ? 'Full' : 'Incremental', startedAt: isoTime(Date.now()) } as const;
    const onProgress = (percent: number): void => void (this.progress = { ...started, percent });
    onProgress(0);
    this.context.event('BackupStarted', `Taking ${full ? 'a' : 'an'} ${kind} backup, since ${cause}.`);

    const args = [`--type=${full ? 'full' : 'incr'}`, `--process-max=${WORKERS}`];
    if (request) args.push(`--annotation=request=${request.uid}`);
    // Its session is idle while it copies, and no time-out among the spec's parameters may end it.
    const env = { PGOPTIONS: maintenanceOptions(instance.configuration.major) };
    await this.recordTimeline();
    await archive.backUp(current.repository, args, { onProgress, env });
    await this.archiver.reach(Math.floor(Date.now() / 1000 + 1) * 1000);

    const known = new Set(current.backups.map(({ id }) => id));
    const { usable } = await archive.read();
    const backup = usable.findLast(
      ({ id, repository }) => repository.name === current.repository.name && !known.has(id),
    );
    if (!backup) throw new Error('pgBackRest has finished, but the store does not show the backup with its WAL.');
    const seconds = (backup.finishedAt - backup.startedAt) / 1000;
    this.context.event('BackupCompleted', `The ${kind} backup ${backup.label} took ${seconds} s.`);
    if (backup.damagedPages) {
      const fix = 'Switch over to a standby, rebuild this instance, and take a full backup.';
      this.context.event('DamagedPages', `The backup ${backup.label} met pages with a wrong checksum. ${fix}`);
    }
    return backup;
  }

  /** pgBackRest insists that the control file has the timeline, which it gets only with a checkpoint. */
  private async recordTimeline(): Promise<void> {
    const { instance, line, signal } = this.context;
    const session = instance.newSession();
    try {
      const query = 'select timeline_id as timeline from pg_control_checkpoint()';
      const { timeline } = await session.row<{ timeline: number }>(query, signal);
      if (timeline !== line.history.at(-1)?.timeline) await session.query('checkpoint', signal);
    } finally {
      session.close();
    }
  }

  private async expire(known: ArchiveView): Promise<void> {
    const { archive } = this.context;
    const plan = ({ all, usable }: ArchiveView): Expiry => {
      const { retentionMs, lastGoodBackup } = this.context.config();
      return planExpiry(all, usable, Date.now() - retentionMs, lastGoodBackup);
    };
    const { repositories, trim } = plan(known);
    if (repositories.length === 0 && !trim) return;
    // pgBackRest expires by count, so the plan must rest on every backup that is there now.
    const expiry = plan(await archive.read());
    await archive.expire(expiry);
    await archive.read();
    const labels = expiry.backups.map(({ label }) => label).join(', ');
    if (labels)
      this.context.event('BackupsExpired', `No restore within the retention needs these any more: ${labels}.`);
  }
}
