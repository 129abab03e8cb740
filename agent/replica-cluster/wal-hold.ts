import { getErrorMessage } from '../../kube/errors';
import type { Log } from '../runtime/log';
import type { Upstream } from './upstream';
import type { WalReservation } from './wal-reservation';

const RETRY_MS = { first: 1000, max: 5 * 60_000 };

/**
 * Keeps WAL on a source server for one instance, from before the copy and for as long as the instance makes progress.
 *
 * The slots are temporary, since a permanent slot would fill the source's disk once this cluster is deleted. Only a
 * stream can advance a temporary slot, and the stream's own slot would be dropped whenever its connection ends. So as
 * the instance advances, a newer slot replaces the old one.
 */
export class WalHold {
  /** Why no WAL is held, if the source has refused. */
  refusal: string | undefined;
  private current: WalReservation | undefined;
  /**
   * The slot that replaces `current` once the instance has the WAL up to `lsn`. `slot` is undefined if the source had
   * none free.
   */
  private next: { lsn: number; slot: WalReservation | undefined } | undefined;
  private retry = { at: -Infinity, afterMs: RETRY_MS.first };
  private expiry: { at: number; timer: NodeJS.Timeout } | undefined;

  constructor(private readonly log: Log) {}

  get holding(): boolean {
    return this.current?.isLost() === false;
  }

  /** Holds the WAL from now on, with no time limit. */
  async begin(upstream: Upstream): Promise<void> {
    this.release();
    await this.reserve(upstream);
  }

  /** Releases the WAL up to `lsn`, which the instance already has. */
  async advance(upstream: Upstream, lsn: number, segmentBytes: number): Promise<void> {
    const end = upstream.end(segmentBytes).lsn;
    if (this.current && this.holding && !this.next && end - this.current.lsn >= segmentBytes) {
      const slot = await upstream.reserveWal?.().catch(() => undefined);
      // The hold may have expired meanwhile.
      if (this.holding) this.next = { lsn: slot?.lsn ?? end, slot };
      else slot?.release();
    }
    if (this.next && (lsn >= this.next.lsn || !this.holding)) {
      this.current?.release();
      this.current = this.next.slot;
      this.next = undefined;
    }
    if (!this.holding) await this.reserve(upstream);
  }

  /** Ends the hold after `ms` unless this is called again, so that a stuck instance cannot fill the source's disk. */
  expireIn(ms: number): void {
    clearTimeout(this.expiry?.timer);
    this.expiry = { at: performance.now() + ms, timer: setTimeout(() => this.release(), ms).unref() };
  }

  /** Works like `expireIn`, but never extends the hold. */
  expireWithin(ms: number): void {
    if (performance.now() + ms < (this.expiry?.at ?? Infinity)) this.expireIn(ms);
  }

  /**
   * Releases the hold if the error says that the source has run out of WAL senders, since each slot's connection uses
   * one.
   */
  releaseIfOutOfSenders(error: unknown): void {
    if (!this.holding || !getErrorMessage(error).includes('max_wal_senders')) return;
    this.release();
    this.refuse('it has no connection to spare under max_wal_senders', RETRY_MS.max);
  }

  release(): void {
    clearTimeout(this.expiry?.timer);
    this.current?.release();
    this.next?.slot?.release();
    this.expiry = this.current = this.next = undefined;
  }

  private async reserve(upstream: Upstream): Promise<void> {
    if (!upstream.reserveWal) this.refusal = undefined;
    if (!upstream.reserveWal || performance.now() < this.retry.at) return;
    try {
      this.current = await upstream.reserveWal();
      this.refusal = undefined;
      this.retry.afterMs = RETRY_MS.first;
    } catch (error) {
      const { hint } = error as { hint?: string };
      this.refuse(getErrorMessage(error) + (hint ? ` (${hint})` : ''), this.retry.afterMs);
    }
  }

  private refuse(why: string, pauseMs: number): void {
    if (why !== this.refusal) this.log.warn({ why }, "No slot holds the source's WAL");
    this.refusal = why;
    this.retry = { at: performance.now() + pauseMs, afterMs: Math.min(RETRY_MS.max, 2 * pauseMs) };
  }
}
