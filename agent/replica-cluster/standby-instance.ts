import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { DatabaseError } from 'pg';
import { getErrorMessage } from '../../kube/errors';
import type { InstanceReport } from '../../lib/api/wire/instance-report';
import { describeSource, type StandbyConfig } from '../../lib/api/wire/sources';
import { MAX_WAL_SENDERS, type Parameters } from '../postgres/config/settings';
import type { Instance } from '../postgres/instance';
import { readControl } from '../postgres/server/control-data';
import type { Session } from '../postgres/sql/session';
import { withinLive } from '../postgres/sql/superuser-session';
import { formatLsn } from '../postgres/wal/lsn';
import { readIfPresent, writeDurably } from '../runtime/files';
import type { Activity } from '../sources/activity';
import type { Sources } from '../sources/sources';
import { BlockedError, toBlockedError } from '../store/errors';
import { WalFetcher } from '../store/wal-fetcher';
import type { Leader, Replay } from './leader';
import { lookAtServer, SERVER_SETTINGS } from './leader-server';
import { lookAtStore, storeSettings } from './leader-store';
import { checkSource, type SourceCheck, superuserMissing } from './source-check';
import { WalHold } from './wal-hold';

const LOOK_MS = { following: 10_000, troubled: 3000 };
const COPY_AGAIN_MS = 30_000;
/** The source may get a database or an extension at any time. A check connects to each database. */
const CHECK_AGAIN_MS = 5 * 60_000;
/** How long replay may stand still, behind a source that answers, before the data is copied afresh. */
const STALL_MS = 120_000;
/** How long the source's WAL is held for a new copy, which replays all that was written while it was made. */
const CONSISTENCY_LIMIT_MS = 6 * 3600_000;
/** A busy source moves the position all the time, and each report is a write to the API server. */
const POSITION_REFRESH_MS = 15_000;

const QUERY = `
  select (pg_last_wal_replay_lsn() - '0/0')::float8 as replayed,
    coalesce(pg_last_wal_receive_lsn() - '0/0', 0)::float8 as received,
    exists (select from pg_stat_wal_receiver where status = 'streaming') as streaming,
    to_char(pg_last_xact_replay_timestamp() at time zone 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"') as "lastCommitAt"`;

type Following = NonNullable<InstanceReport['following']>;

/** Keeps one instance of a standby cluster copied, running and following. Each instance does so by itself. */
export class StandbyInstance {
  /** The source as it was at the last look, if that succeeded. */
  leader: Leader | undefined;
  /** Known while the server takes connections. */
  replay: Replay | undefined;
  following: Following | undefined;
  /** Whether the volume holds a whole copy, running or not. */
  hasCopy = false;
  /** What the last check of the copy has found. */
  findings: SourceCheck = { notes: [] };
  readonly fetcher: WalFetcher;
  private readonly hold: WalHold;
  private readonly session: Session;
  private readonly lineFile: string;
  private fault: BlockedError | undefined;
  private copyFault: BlockedError | undefined;
  /** Whether it has served a copy before, which a check must then not take from its readers. */
  private hasServed = false;
  private settings: Parameters | undefined;
  /** The files are all there, but the volume counts them as data only once they are consistent. */
  private copied = false;
  private readonly at = { looked: -Infinity, checked: -Infinity, copied: -Infinity, moved: 0, shown: -Infinity };

  constructor(
    private readonly instance: Instance,
    private readonly sources: Sources,
    private readonly activity: Activity,
  ) {
    this.fetcher = new WalFetcher(instance.configuration.placement.socketDir, instance.dataDir);
    this.hold = new WalHold(instance.log);
    this.session = instance.newSession();
    this.lineFile = path.join(path.dirname(instance.dataDir), 'howdah', 'source-line');
  }

  lookSoon(): void {
    this.at.looked = this.at.checked = -Infinity;
  }

  /** One round. It throws if the instance cannot serve; trouble with the source alone is only reported. */
  async step({ follows }: StandbyConfig, signal: AbortSignal): Promise<void> {
    try {
      await this.follow(follows, signal);
    } catch (error) {
      this.hold.expireWithin(STALL_MS);
      throw error;
    }
  }

  /** Lets go of all that it holds on the source. */
  leaveSource(): void {
    this.hold.release();
  }

  private async follow(follows: StandbyConfig['follows'], signal: AbortSignal): Promise<void> {
    const { server, volume } = this.instance;
    const interval = this.following?.reason === 'Following' ? LOOK_MS.following : LOOK_MS.troubled;
    if (performance.now() - this.at.looked >= interval) await this.look(follows, signal);
    if (!(await this.hasData())) await this.copy(signal);

    const settings = 'store' in follows ? storeSettings(this.fetcher) : SERVER_SETTINGS;
    if (!server.running || !isDeepStrictEqual(settings, this.settings)) {
      const crash = this.settings && !server.running ? server.complaint : '';
      [this.replay, this.settings] = [undefined, settings];
      await server.stop(signal);
      const { segmentBytes, minimums } = await readControl(this.instance.dataDir);
      this.instance.segmentBytes = segmentBytes;
      // No spec can raise this to the source's, so it is not to be reported as a change that waits.
      const senders = Math.max(MAX_WAL_SENDERS, Object.fromEntries(minimums).max_wal_senders ?? 0);
      // Nothing archives before the promotion, so no WAL may be kept for that.
      await this.instance.startStandby(signal, { ...settings, max_wal_senders: senders, archive_mode: 'off' });
      if (crash) throw new BlockedError('CannotStart', `PostgreSQL has stopped, and is started again. ${crash}`);
    }
    if (!server.ready) return this.activity.progress('Replaying')('Replaying WAL, until the data is consistent.');
    if (this.copied) await volume.markWhole();
    [this.copied, this.hasCopy] = [false, true];
    await this.observe(follows, signal);
    this.hasServed = true;
  }

  async stop(signal: AbortSignal): Promise<void> {
    [this.replay, this.settings] = [undefined, undefined];
    this.session.close();
    await this.instance.server.stop(signal);
  }

  private async hasData(): Promise<boolean> {
    return this.copied || (await this.instance.volume.dataVersion()) !== undefined;
  }

  private async look(follows: StandbyConfig['follows'], signal: AbortSignal): Promise<void> {
    const { instance, sources } = this;
    try {
      const leader =
        'store' in follows
          ? await lookAtStore(instance, await sources.destination(follows), this.fetcher, signal)
          : await lookAtServer(instance, await sources.server(follows), signal);
      if (await this.hasData()) await this.attach(leader, describeSource(follows), signal);
      [this.leader, this.fault] = [leader, undefined];
    } catch (error) {
      signal.throwIfAborted();
      this.hold.yieldTo(error);
      [this.leader, this.fault] = [undefined, toBlockedError(error, 'SourceUnreadable')];
      this.at.moved = performance.now();
    }
    this.at.looked = performance.now();
  }

  private async attach(leader: Leader, source: string, signal: AbortSignal): Promise<void> {
    const { dataDir, volume, server, log } = this.instance;
    if ((await readControl(dataDir)).systemId !== leader.systemId) {
      const message = `${source} is another database system than the one on this volume, which is left untouched.`;
      throw new BlockedError('ForeignData', `${message} Correct spec.standby, or delete this cluster and its claims.`);
    }
    const line = await readIfPresent(this.lineFile);
    const restored = line !== undefined && leader.line !== undefined && line !== leader.line;
    const hopeless =
      server.complaint.includes('has already been removed') || performance.now() - this.at.moved >= STALL_MS;
    const stalled = hopeless && this.replay && leader.copyWouldHelp(this.replay);
    if (!restored && !stalled) return leader.connect();
    log.warn(`Copying ${source} afresh, since ${restored ? 'its WAL has begun anew' : 'the WAL to go on is gone'}.`);
    await this.stop(signal);
    await volume.markIncomplete();
    [this.copied, this.hasCopy] = [false, false];
  }

  private async copy(signal: AbortSignal): Promise<void> {
    const { leader, instance } = this;
    this.replay = undefined;
    if (!leader || performance.now() - this.at.copied < COPY_AGAIN_MS) {
      throw this.fault ?? this.copyFault ?? new BlockedError('CopyFailed', 'The copy is made again soon.');
    }
    try {
      const notes = await this.checkBeforeCopy(leader, signal);
      const progress = this.activity.progress('Copying');
      await this.stop(signal);
      await instance.volume.wipeData();
      this.sources.restoringBytes = leader.copyBytes;
      await this.hold.begin(leader);
      await leader.copy((message) => progress([message, ...notes].join(' ')), signal);
      this.hold.expireIn(CONSISTENCY_LIMIT_MS);
      if (leader.line !== undefined) await writeDurably(this.lineFile, leader.line);
      await leader.connect();
      [this.copied, this.at.moved] = [true, performance.now()];
    } catch (error) {
      this.hold.yieldTo(error);
      this.hold.release();
      this.at.copied = performance.now();
      this.copyFault = toBlockedError(error, 'CopyFailed');
      instance.log.warn({ error: this.copyFault.message }, 'The copy failed');
      throw this.copyFault;
    }
  }

  /** Returns notes. A store, and a server that cannot be asked, are checked only once they are copied. */
  private async checkBeforeCopy(leader: Leader, signal: AbortSignal): Promise<readonly string[]> {
    const found = await leader.check?.(signal).catch((error: unknown) => {
      signal.throwIfAborted();
      if (getErrorMessage(error).includes('database "postgres" does not exist')) throw superuserMissing();
      this.instance.log.warn({ error: getErrorMessage(error) }, 'Could not check the source before the copy');
    });
    if (found?.obstacle && !this.hasServed) throw found.obstacle;
    return found?.notes ?? [];
  }

  private async checkCopy(signal: AbortSignal): Promise<void> {
    const { instance } = this;
    if (performance.now() - this.at.checked < CHECK_AGAIN_MS) return;
    this.at.checked = performance.now();
    try {
      this.findings = await checkSource(withinLive(instance), 'postgres', instance.configuration.config, signal);
    } catch (error) {
      signal.throwIfAborted();
      instance.log.warn({ error: getErrorMessage(error) }, 'Could not check the copy');
    }
  }

  /** The hold is renewed only while it can move on: the source answers, and this instance gets on or lacks nothing. */
  private async holdWal({ replayed, received }: Replay): Promise<void> {
    const { leader, replay: before } = this;
    const { segmentBytes } = this.instance;
    const lsn = Math.max(replayed, received);
    const moved = replayed !== before?.replayed || received !== before.received;
    if (!leader || !(moved || lsn >= leader.end(segmentBytes).lsn)) return this.hold.expireWithin(STALL_MS);
    await this.hold.advance(leader, lsn, segmentBytes);
    this.hold.expireIn(STALL_MS);
  }

  private async observe(follows: StandbyConfig['follows'], signal: AbortSignal): Promise<void> {
    const source = describeSource(follows);
    const { lastCommitAt, ...replay } = await this.session
      .row<Replay & { lastCommitAt: string | null }>(QUERY, signal)
      .catch((error: unknown) => {
        if (error instanceof DatabaseError && error.message.includes('locale is incompatible')) {
          const message = `The database postgres cannot be opened. ${error.detail} Set spec.image to one that has that locale.`;
          throw new BlockedError('LocaleMissing', message);
        }
        throw /"postgres" (does not exist|is not permitted)/.test(String(error)) ? superuserMissing() : error;
      });
    const now = performance.now();
    if (replay.streaming || replay.replayed !== this.replay?.replayed) this.at.moved = now;
    await this.holdWal(replay);
    await this.checkCopy(signal);
    this.replay = replay;

    const fresh = now - this.at.shown >= POSITION_REFRESH_MS || !this.following?.lastCommitAt;
    if (fresh) this.at.shown = now;
    const end = this.leader?.end(this.instance.segmentBytes);
    const lagBytes = end && Math.max(0, end.lsn - replay.replayed);
    const place = fresh && { position: formatLsn(replay.replayed), lastCommitAt: lastCommitAt ?? undefined, lagBytes };
    const fine = replay.streaming || ('store' in follows && !this.fault);
    const { reason, message } = fine
      ? (this.findings.obstacle ?? { reason: 'Following', message: `Following ${source}, read-only.` })
      : (this.fault ?? { reason: 'NotStreaming', message: `Not streaming from ${source}. See the pod's log.` });
    const { refusal } = this.hold;
    const notes = [...this.findings.notes];
    if (refusal)
      notes.push(`No slot holds WAL on the source: ${refusal}. Mend that, or keep WAL there in another way.`);
    this.following = {
      ...this.following,
      ...place,
      ...(!end && { lagBytes: undefined }),
      source,
      notes: notes.length > 0 ? notes : undefined,
      reason,
      message,
    };
    this.activity.progress(reason)(message);
  }
}
