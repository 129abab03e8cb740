import type { WalPosition } from '../failover/protocol/messages';
import type { Instance } from '../postgres/instance';
import { createReplayCheck } from '../postgres/operations/replay';
import { decideDrain, type DrainView, type SourceEnd } from './drain';
import type { SourceFollower } from './source-follower';

export interface DrainResult {
  /** The end of the WAL on the volume, read after the server has stopped. */
  readonly position: WalPosition;
  /** False if the source stopped answering before all its WAL had arrived. */
  readonly complete: boolean;
}

/** Watches an instance replay the rest of its source's WAL, from the moment that a promotion is requested. */
export class DrainWatcher {
  readonly since = performance.now();
  private goal: { lineageId: string | undefined; end: SourceEnd } | undefined;
  private answeredAt = this.since;
  private progress = { replayed: -1, received: -1, at: this.since };
  private endReaders: (() => Promise<boolean>) | undefined;

  constructor(
    private readonly instance: Instance,
    private readonly follower: SourceFollower,
  ) {
    follower.checkSoon();
  }

  /** Must be called after each step of the follower. Once it returns a result, the server is stopped. */
  async check(source: DrainView['source'], signal: AbortSignal): Promise<DrainResult | undefined> {
    const { instance, follower } = this;
    const { replay, upstream } = follower;
    const now = performance.now();
    if (upstream || replay?.streaming) this.answeredAt = now;
    if (!replay) return undefined;
    const { replayed, received } = replay;
    if (replayed !== this.progress.replayed || received !== this.progress.received) {
      this.progress = { replayed, received, at: now };
    }
    // The disk is read last, so that it holds every segment that `fetches` lists as fetched.
    const fetches = await follower.fetcher.readLastFetches();
    const { control, position: disk } = await instance.readDisk();
    // The goal is set once, so that a source that still takes writes cannot delay the promotion for ever. It is set
    // again only if the source was itself restored, since its WAL then ends elsewhere.
    if (upstream && (!this.goal || this.goal.lineageId !== upstream.lineageId)) {
      this.goal = { lineageId: upstream.lineageId, end: upstream.end(control.segmentBytes) };
    }
    const times = { silentMs: now - this.answeredAt, stalledMs: now - this.progress.at };
    const decision = decideDrain({ source, goal: this.goal?.end, replayed, received, disk, fetches, ...times });
    if (decision === 'wait') {
      if (replayed < disk.lsn) await this.unblockReplay(signal);
      return undefined;
    }
    await follower.stop(signal);
    this.progress.at = performance.now();
    if (decision === 'restart') return undefined;
    return { position: (await instance.readDisk()).position, complete: decision === 'drained' };
  }

  /**
   * Ends the sessions that block replay. A reader could block it for ever, and the promotion ends its session anyway.
   */
  private async unblockReplay(signal: AbortSignal): Promise<void> {
    this.endReaders ??= createReplayCheck(this.instance, { timeline: Infinity, lsn: Infinity }, signal);
    await this.endReaders();
  }
}
