import { existsSync } from 'node:fs';
import { rm, statfs, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { pause } from '../../../kube/retry';
import type { DiskShortage } from '../../../lib/api/wire/predictive';
import type { Instance } from '../../postgres/instance';
import type { Session } from '../../postgres/session';
import type { VolumeMount } from '../../postgres/volume-list';
import { writeDurably } from '../../runtime/files';
import { sparingWarner } from '../../runtime/log';
import { endSessions, findOldestNeededSegment, measureTemporaryFiles } from './consumers';
import {
  getBytesNeededToStart,
  canKeepWriting,
  getPvcRoom,
  getFileSystemRoom,
  getCheckIntervalMs,
  isShortOfSpace,
  chooseReserveBytes,
  getRoomBytes,
  type VolumeSpace,
  getThresholdBytes,
} from './limits';
import { ReserveFile } from './reserve';

const QUERY_TIMEOUT_MS = 5000;
const CHECKPOINT_INTERVAL_MS = 5000;
const CHECKPOINT_TIMEOUT_MS = 600_000;
const BYTES_PER_INODE = 2 ** 20;
const OUT_OF_SPACE = /No space left on device|Disk quota exceeded/;
const OUT_OF_SPACE_CODES = ['ENOSPC', 'EDQUOT'];

/** Keeps the volume from filling up, and gets PostgreSQL going again if it has filled all the same. */
export class SpaceGuard {
  private readonly root: string;
  private readonly reserve: ReserveFile;
  private readonly warn: (message: string, error: unknown) => void;
  /** It is there once the volume was seen to fit its claim. A database that never did is not held to the claim. */
  private readonly fitsPvcMarker: string;
  private fitsPvc: boolean;
  private checking: Promise<unknown> = Promise.resolve();
  /** The most room that there was since sessions were last ended. */
  private peakRoom = 0;
  /** What was free when the last promotion began, and what the next needs if that one has run out of space. */
  private availableBeforePromotion = 0;
  private neededAfterFailure = 0;
  private checkpoint = { running: false, at: -Infinity, segment: -1 };

  constructor(
    private readonly instance: Instance,
    private readonly volume: VolumeMount,
    private readonly onSessionsEnded: (message: string) => void,
  ) {
    this.root = volume.root;
    this.reserve = new ReserveFile(path.join(this.root, 'howdah', 'reserve'));
    this.fitsPvcMarker = path.join(this.root, 'howdah', 'fits-claim');
    this.fitsPvc = existsSync(this.fitsPvcMarker);
    this.warn = sparingWarner(instance.log);
  }

  async run(signal: AbortSignal): Promise<void> {
    if (this.fitsPvc) await this.recountFiles();
    while (!signal.aborted) {
      // Counting files can take long, and the checks must go on meanwhile.
      if (this.instance.volumes.isUsageStale(this.volume)) void this.recountFiles();
      const space = await this.check();
      if (space && this.instance.server.ready) {
        await this.freeUpSpace(space).catch((error: unknown) => this.warn('Could not make room on the volume', error));
      }
      await pause(space ? getCheckIntervalMs(space) : 1000, signal);
    }
  }

  /** Undefined while this volume has enough room. */
  get shortage(): DiskShortage | undefined {
    return this.instance.volumes.getShortage(this.volume);
  }

  /** Counting the files of a volume that is a folder on a larger disk takes too long to do at every check. */
  private async recountFiles(): Promise<void> {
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
  private check(): Promise<VolumeSpace | undefined> {
    const checked = this.checking
      .then(() => this.measureAndDecide())
      .catch((error: unknown) => void this.warn('Could not check the space on the volume', error));
    this.checking = checked;
    return checked;
  }

  private async measureAndDecide(): Promise<VolumeSpace> {
    const { server, configuration, dataDir } = this.instance;
    let space = await this.measure();
    const isServing = configuration.access.admitsClients && server.ready;
    const role = !isServing ? 'stopped' : server.promoting ? 'primary' : 'standby';
    if (isServing) this.neededAfterFailure = 0;
    const needed = Math.max(getBytesNeededToStart(space), this.neededAfterFailure);
    const reserveBytes = chooseReserveBytes(space, role, needed);
    if (reserveBytes !== space.reserveBytes) {
      await this.reserve
        .resize(reserveBytes)
        .catch((error: unknown) => this.warn('Could not resize the reserve', error));
      space = await this.measure();
    }

    const isBecomingShort = isServing && !this.shortage && isShortOfSpace(space, false);
    if (isBecomingShort && getPvcRoom(space) < getFileSystemRoom(space)) {
      // The last count may include files that are gone by now.
      await this.recountFiles();
      space = await this.measure();
    }
    let short = isShortOfSpace(space, this.shortage !== undefined);
    if (short && isBecomingShort) {
      const temporary = [...(await measureTemporaryFiles(dataDir)).values()].reduce((sum, size) => sum + size, 0);
      short = !canKeepWriting(space, temporary);
    }
    const isFull = role !== 'primary' && space.availableBytes < needed;
    this.setShortage(isFull ? 'Full' : short ? 'WritesRefused' : undefined, space);
    return space;
  }

  private async measure(): Promise<VolumeSpace> {
    const { volumes, segmentBytes, server } = this.instance;
    const { storageBytes: claimedBytes, storageFixed } = this.volume.getSize();
    const { bsize, blocks, bfree, bavail, files, ffree } = await statfs(this.root);
    const isFolder = blocks * bsize > claimedBytes;
    const space: VolumeSpace = {
      totalBytes: blocks * bsize,
      availableBytes: Math.min(bavail * bsize, (await this.countFreeInodes(files, ffree)) * BYTES_PER_INODE),
      usedBytes: isFolder ? volumes.getUsage(this.volume)?.usedBytes : (blocks - bfree) * bsize,
      claimedBytes,
      // A claim that cannot be raised would be a limit with no way out.
      claimIsLimit: isFolder && this.fitsPvc && !storageFixed,
      reserveBytes: await this.reserve.size(),
      segmentBytes,
    };
    const fits = space.usedBytes !== undefined && claimedBytes - space.usedBytes > 2 * getThresholdBytes(space);
    if (!this.fitsPvc && isFolder && fits && server.ready && !this.shortage) {
      await writeDurably(this.fitsPvcMarker, '').then(
        () => (this.fitsPvc = true),
        (error: unknown) => this.warn('Could not note that the data fits its claim', error),
      );
    }
    return space;
  }

  /**
   * With no inode left a volume is full too. A file system that makes inodes on demand reports that it has none at all,
   * or, like CephFS, that none is free. So that is believed only if no file can be made.
   */
  private async countFreeInodes(total: number, free: number): Promise<number> {
    if (total === 0) return Infinity;
    if (free > 0) return free;
    const probeFile = path.join(this.root, 'howdah', 'inode-trial');
    try {
      await writeFile(probeFile, '');
    } catch (error) {
      if (OUT_OF_SPACE_CODES.includes((error as NodeJS.ErrnoException).code ?? '')) return 0;
      throw error;
    }
    await rm(probeFile);
    return Infinity;
  }

  private setShortage(shortage: DiskShortage | undefined, space: VolumeSpace): void {
    if (shortage === this.shortage) return;
    const { configuration, server, log } = this.instance;
    if (!this.shortage) {
      this.peakRoom = getRoomBytes(space);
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
    await this.withSession((session) => session.query('checkpoint', AbortSignal.timeout(CHECKPOINT_TIMEOUT_MS))).catch(
      (error: unknown) => this.warn('Could not make a checkpoint after the shortage of space', error),
    );
  }

  /** A read-only default stops no statement that is running, no temporary file, and no session that overrides it. */
  private async freeUpSpace(space: VolumeSpace): Promise<void> {
    const room = getRoomBytes(space);
    const step = getThresholdBytes(space) / 16;
    if (!this.shortage && !isShortOfSpace(space, false)) return;
    if (this.shortage) void this.checkpointIfUseful();
    this.peakRoom = Math.max(this.peakRoom, room);
    if (this.shortage && room > this.peakRoom - step) return;
    this.peakRoom = room;

    const temporaryBytesByPid = [...(await measureTemporaryFiles(this.instance.dataDir))].sort(([, a], [, b]) => b - a);
    const pids = temporaryBytesByPid
      .filter(([, size], rank) => (this.shortage ? size >= step : rank === 0))
      .map(([pid]) => pid);
    const includeWriters = this.shortage !== undefined;
    const ended = await this.withSession((session) =>
      endSessions(session, pids, includeWriters, AbortSignal.timeout(QUERY_TIMEOUT_MS)),
    );
    if (ended === 0) return;
    const what = includeWriters ? 'that went on writing or held temporary files' : 'with the largest temporary files';
    this.onSessionsEnded(`is nearly out of space on its volume, and has ended the sessions ${what}.`);
  }

  /** Only a checkpoint removes WAL, and a server that takes no writes has no reason to make one by itself. */
  private async checkpointIfUseful(): Promise<void> {
    const { checkpoint } = this;
    if (checkpoint.running || performance.now() - checkpoint.at < CHECKPOINT_INTERVAL_MS) return;
    checkpoint.running = true;
    await this.withSession(async (session) => {
      const signal = AbortSignal.timeout(CHECKPOINT_TIMEOUT_MS);
      const segment = await findOldestNeededSegment(this.instance, session, signal);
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
