import type { Position } from '../failover/protocol/messages';
import type { Instance } from '../postgres/instance';
import { hurriedReplay } from '../postgres/operations/replay';
import { decideDrain, type DrainView, type SourceEnd } from './drain';
import type { StandbyInstance } from './standby-instance';

export interface Drained {
  /** The end of the WAL on the volume, with the server stopped. */
  readonly position: Position;
  /** False if the source stopped answering before all its WAL had arrived. */
  readonly complete: boolean;
}

/** Watches an instance replay the rest of its source's WAL, from the moment that a promotion is asked for. */
export class StandbyDrain {
  readonly since = performance.now();
  private goal: { line: string | undefined; end: SourceEnd } | undefined;
  private answeredAt = this.since;
  private progress = { replayed: -1, received: -1, at: this.since };
  private endReaders: (() => Promise<boolean>) | undefined;

  constructor(
    private readonly instance: Instance,
    private readonly follower: StandbyInstance,
  ) {
    follower.lookSoon();
  }

  /** To be called after each step of the follower. When it gives a result, it has stopped the server. */
  async check(source: DrainView['source'], signal: AbortSignal): Promise<Drained | undefined> {
    const { instance, follower } = this;
    const { replay, leader } = follower;
    const now = performance.now();
    if (leader || replay?.streaming) this.answeredAt = now;
    if (!replay) return undefined;
    const { replayed, received } = replay;
    if (replayed !== this.progress.replayed || received !== this.progress.received) {
      this.progress = { replayed, received, at: now };
    }
    // The disk is read last, so that it holds every segment that the fetches tell of.
    const fetches = await follower.fetcher.fetches();
    const { control, position: disk } = await instance.readDisk();
    // A source that still takes writes is not chased. One that was itself restored has another end.
    if (leader && (!this.goal || this.goal.line !== leader.line)) {
      this.goal = { line: leader.line, end: leader.end(control.segmentBytes) };
    }
    const times = { silentMs: now - this.answeredAt, stalledMs: now - this.progress.at };
    const verdict = decideDrain({ source, goal: this.goal?.end, replayed, received, disk, fetches, ...times });
    if (verdict === 'wait') {
      if (replayed < disk.lsn) await this.hurry(signal);
      return undefined;
    }
    await follower.stop(signal);
    this.progress.at = performance.now();
    if (verdict === 'restart') return undefined;
    return { position: (await instance.readDisk()).position, complete: verdict === 'drained' };
  }

  /** A reader may hold up replay for ever, and the promotion ends its session anyway. */
  private async hurry(signal: AbortSignal): Promise<void> {
    this.endReaders ??= hurriedReplay(this.instance, { timeline: Infinity, lsn: Infinity }, signal);
    await this.endReaders();
  }
}
