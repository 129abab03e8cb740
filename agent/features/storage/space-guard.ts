import { existsSync } from 'node:fs';
import { rm, statfs, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { pause } from '../../../kube/retry';
import type { DiskShortage } from '../../../lib/api/wire/predictive';
import type { Instance } from '../../postgres/instance';
import type { Session } from '../../postgres/sql/session';
import type { VolumeMount } from '../../postgres/volume/volume-list';
import { writeDurably } from '../../runtime/files';
import { sparingWarner } from '../../runtime/log';
import { endSessions, oldestNeededSegment, temporaryBytesByProcess } from './consumers';
import {
  bytesToStart,
  canKeepWriting,
  claimRoom,
  fileSystemRoom,
  intervalMs,
  isShort,
  nextReserveBytes,
  roomBytes,
  type Space,
  thresholdBytes,
} from './limits';
import { Reserve } from './reserve';

const QUERY_LIMIT_MS = 5000;
const CHECKPOINT_INTERVAL_MS = 5000;
const CHECKPOINT_LIMIT_MS = 600_000;
const BYTES_PER_INODE = 2 ** 20;
const OUT_OF_SPACE = /No space left on device|Disk quota exceeded/;
const OUT_OF_SPACE_CODES = ['ENOSPC', 'EDQUOT'];

/** Keeps the volume from filling up, and gets PostgreSQL going again if it has filled all the same. */
export class SpaceGuard {
  private readonly root: string;
  private readonly reserve: Reserve;
  private readonly warn: (message: string, error: unknown) => void;
  /** It is there once the volume was seen to fit its claim. A database that never did is not held to the claim. */
  private readonly claimMark: string;
  private fitsClaim: boolean;
  private checking: Promise<unknown> = Promise.resolve();
  /** The most room that there was since sessions were last ended. */
  private roomBefore = 0;
  /** What was free when the last promotion began, and what the next needs if that one has run out of space. */
  private availableBeforePromotion = 0;
  private neededAfterFailure = 0;
  private checkpoint = { running: false, at: -Infinity, segment: -1 };

  constructor(
    private readonly instance: Instance,
    private readonly volume: VolumeMount,
    private readonly sessionsEnded: (message: string) => void,
  ) {
    this.root = volume.root;
    this.reserve = new Reserve(path.join(this.root, 'howdah', 'reserve'));
    this.claimMark = path.join(this.root, 'howdah', 'fits-claim');
    this.fitsClaim = existsSync(this.claimMark);
    this.warn = sparingWarner(instance.log);
  }

  async run(signal: AbortSignal): Promise<void> {
    if (this.fitsClaim) await this.recount();
    while (!signal.aborted) {
      // Counting files can take long, and the checks must go on meanwhile.
      if (this.instance.volumes.isUsageStale(this.volume)) void this.recount();
      const space = await this.check();
      if (space && this.instance.server.ready) {
        await this.relieve(space).catch((error: unknown) => this.warn('Could not make room on the volume', error));
      }
      await pause(space ? intervalMs(space) : 1000, signal);
    }
  }

  /** Undefined while this volume has enough room. */
  get shortage(): DiskShortage | undefined {
    return this.instance.volumes.getShortage(this.volume);
  }

  /** Counting the files of a volume that is a folder on a larger disk takes too long to do at every check. */
  private async recount(): Promise<void> {
    await this.instance.volumes
      .measure(this.volume)
      .catch((error: unknown) => this.warn('Could not measure the volume', error));
  }

  /** Runs before this instance may stand for election, so that the reserve is released and the verdict is current. */
  async afterHalt(): Promise<void> {
    const { server } = this.instance;
    if (server.failedToPromote && OUT_OF_SPACE.test(server.complaint)) {
      // Replay took more than was foreseen, and with the same room it would fail again, on one more timeline.
      this.neededAfterFailure = this.availableBeforePromotion + this.instance.segmentBytes;
    }
    await this.check();
  }

  beforePromotion(): Promise<void> {
    return statfs(this.root).then(({ bavail, bsize }) => void (this.availableBeforePromotion = bavail * bsize));
  }

  /** One at a time. It never rejects, and never waits for PostgreSQL. */
  private check(): Promise<Space | undefined> {
    const checked = this.checking
      .then(() => this.measureAndDecide())
      .catch((error: unknown) => void this.warn('Could not check the space on the volume', error));
    this.checking = checked;
    return checked;
  }

  private async measureAndDecide(): Promise<Space> {
    const { server, configuration, dataDir } = this.instance;
    let space = await this.measure();
    const open = configuration.access.admitsClients && server.ready;
    const role = !open ? 'stopped' : server.promoting ? 'primary' : 'standby';
    if (open) this.neededAfterFailure = 0;
    const needed = Math.max(bytesToStart(space), this.neededAfterFailure);
    const reserveBytes = nextReserveBytes(space, role, needed);
    if (reserveBytes !== space.reserveBytes) {
      await this.reserve
        .resize(reserveBytes)
        .catch((error: unknown) => this.warn('Could not resize the reserve', error));
      space = await this.measure();
    }

    const turningShort = open && !this.shortage && isShort(space, false);
    if (turningShort && claimRoom(space) < fileSystemRoom(space)) {
      // The last count may include files that are gone by now.
      await this.recount();
      space = await this.measure();
    }
    let short = isShort(space, this.shortage !== undefined);
    if (short && turningShort) {
      const temporary = [...(await temporaryBytesByProcess(dataDir)).values()].reduce((sum, size) => sum + size, 0);
      short = !canKeepWriting(space, temporary);
    }
    const full = role !== 'primary' && space.availableBytes < needed;
    this.setShortage(full ? 'Full' : short ? 'WritesRefused' : undefined, space);
    return space;
  }

  private async measure(): Promise<Space> {
    const { volumes, segmentBytes, server } = this.instance;
    const { storageBytes: claimedBytes, storageFixed } = this.volume.getSize();
    const { bsize, blocks, bfree, bavail, files, ffree } = await statfs(this.root);
    const isFolder = blocks * bsize > claimedBytes;
    const space: Space = {
      totalBytes: blocks * bsize,
      availableBytes: Math.min(bavail * bsize, (await this.freeInodes(files, ffree)) * BYTES_PER_INODE),
      usedBytes: isFolder ? volumes.getUsage(this.volume)?.usedBytes : (blocks - bfree) * bsize,
      claimedBytes,
      // A claim that cannot be raised would be a limit with no way out.
      claimIsLimit: isFolder && this.fitsClaim && !storageFixed,
      reserveBytes: await this.reserve.size(),
      segmentBytes,
    };
    const fits = space.usedBytes !== undefined && claimedBytes - space.usedBytes > 2 * thresholdBytes(space);
    if (!this.fitsClaim && isFolder && fits && server.ready && !this.shortage) {
      await writeDurably(this.claimMark, '').then(
        () => (this.fitsClaim = true),
        (error: unknown) => this.warn('Could not note that the data fits its claim', error),
      );
    }
    return space;
  }

  /**
   * With no inode left a volume is full too. A file system that makes inodes on demand reports that it has none at all,
   * or, like CephFS, that none is free. So that is believed only if no file can be made.
   */
  private async freeInodes(total: number, free: number): Promise<number> {
    if (total === 0) return Infinity;
    if (free > 0) return free;
    const trial = path.join(this.root, 'howdah', 'inode-trial');
    try {
      await writeFile(trial, '');
    } catch (error) {
      if (OUT_OF_SPACE_CODES.includes((error as NodeJS.ErrnoException).code ?? '')) return 0;
      throw error;
    }
    await rm(trial);
    return Infinity;
  }

  private setShortage(shortage: DiskShortage | undefined, space: Space): void {
    if (shortage === this.shortage) return;
    const { configuration, server, log } = this.instance;
    if (!this.shortage) {
      this.roomBefore = roomBytes(space);
      this.checkpoint.segment = -1;
    }
    this.instance.volumes.setShortage(this.volume, shortage, (refuseWrites) => {
      configuration.refuseWrites(refuseWrites);
      server.reload();
    });
    if (shortage) log.warn({ shortage, ...space }, 'The volume is short of space, so writes are refused');
    else log.info(space, 'The volume has room again');
    if (!shortage && server.ready) void this.checkpointAfterShortage();
  }

  /**
   * Until the next checkpoint, recovery from a crash would write a table that was just dropped or truncated again, at
   * its full size. If the room that it gave is used up by then, PostgreSQL cannot start.
   */
  private async checkpointAfterShortage(): Promise<void> {
    await this.withSession((session) => session.query('checkpoint', AbortSignal.timeout(CHECKPOINT_LIMIT_MS))).catch(
      (error: unknown) => this.warn('Could not make a checkpoint after the shortage of space', error),
    );
  }

  /** A read-only default stops no statement that is running, no temporary file, and no session that overrides it. */
  private async relieve(space: Space): Promise<void> {
    const room = roomBytes(space);
    const step = thresholdBytes(space) / 16;
    if (!this.shortage && !isShort(space, false)) return;
    if (this.shortage) void this.checkpointIfUseful();
    this.roomBefore = Math.max(this.roomBefore, room);
    if (this.shortage && room > this.roomBefore - step) return;
    this.roomBefore = room;

    const holders = [...(await temporaryBytesByProcess(this.instance.dataDir))].sort(([, a], [, b]) => b - a);
    const pids = holders.filter(([, size], rank) => (this.shortage ? size >= step : rank === 0)).map(([pid]) => pid);
    const writers = this.shortage !== undefined;
    const ended = await this.withSession((session) =>
      endSessions(session, pids, writers, AbortSignal.timeout(QUERY_LIMIT_MS)),
    );
    if (ended === 0) return;
    const what = writers ? 'that went on writing or held temporary files' : 'with the largest temporary files';
    this.sessionsEnded(`is nearly out of space on its volume, and has ended the sessions ${what}.`);
  }

  /** Only a checkpoint removes WAL, and a server that takes no writes has no reason to make one by itself. */
  private async checkpointIfUseful(): Promise<void> {
    const { checkpoint } = this;
    if (checkpoint.running || performance.now() - checkpoint.at < CHECKPOINT_INTERVAL_MS) return;
    checkpoint.running = true;
    await this.withSession(async (session) => {
      const signal = AbortSignal.timeout(CHECKPOINT_LIMIT_MS);
      const segment = await oldestNeededSegment(this.instance, session, signal);
      // A standby writes no WAL for it, and does nothing unless it has replayed another of the primary's checkpoints.
      if (this.instance.server.promoting && segment <= checkpoint.segment) return;
      await session.query('checkpoint', signal);
      checkpoint.segment = segment;
    }).catch((error: unknown) => this.warn('Could not make a checkpoint to remove WAL', error));
    checkpoint.running = false;
    checkpoint.at = performance.now();
  }

  /** The session is closed afterwards, so that it takes no slot from those reserved for failover. */
  private async withSession<Result>(work: (session: Session) => Promise<Result>): Promise<Result> {
    const session = this.instance.newSession();
    try {
      return await work(session);
    } finally {
      session.close();
    }
  }
}
