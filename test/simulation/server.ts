import type { Probe, Upstream } from '../../agent/failover/protocol/io';
import type { Agent } from './agent';
import type { Pod } from './pod';
import { Stream } from './stream';
import { append, type Wal } from './volume';
import type { World } from './world';

const RECONNECT_MS = 500;

/**
 * A model of one PostgreSQL server process. It starts as a standby with no upstream, and knows nothing of terms or
 * records.
 */
export class Server {
  running = true;
  hung = false;
  promoted = false;
  /** Null while the server is closed. Clients can then write, but their commits are never acknowledged. */
  quorum: { senderNames: string[]; k: number } | null = null;
  senders: Stream[] = [];
  receiver: Stream | null = null;
  /** The LSN at which replay last kept up with the received WAL. */
  private replayed = 0;
  private upstream: Upstream | null = null;
  private waiting: Wal[] = [];

  constructor(
    private readonly world: World,
    readonly pod: Pod,
    readonly startedBy: Agent,
  ) {}

  get wal(): Wal {
    return this.pod.volume.wal!;
  }

  get responsive(): boolean {
    return this.running && !this.hung && !this.pod.frozen;
  }

  get canFlush(): boolean {
    return this.responsive && !this.pod.diskHung;
  }

  get replayLags(): boolean {
    return this.replayed < this.wal.lsn && this.world.time.now < this.pod.replayStalledUntil;
  }

  follow(upstream: Upstream | null): void {
    this.upstream = upstream && { ...upstream };
    this.receiver?.close();
    this.receiver = null;
    this.connect(this.upstream);
  }

  /**
   * Called when the stream has broken. Like PostgreSQL, the server keeps trying the same address, whichever pod has it
   * by then.
   */
  reconnect(): void {
    const { upstream } = this;
    this.receiver = null;
    this.world.time.after(RECONNECT_MS, () => this.connect(upstream));
  }

  private connect(upstream: Upstream | null): void {
    if (!upstream || upstream !== this.upstream) return;
    const { network } = this.world;
    const source = network.findPodAt(upstream.address)?.server;
    const { lsn, systemId } = this.wal;
    const possible = source && source !== this && source.responsive && this.responsive;
    if (!possible || !network.areConnected(this.pod, source.pod)) return this.reconnect();
    if (source.wal.systemId !== systemId || lsn < source.pod.volume.oldest || lsn > source.wal.lsn) {
      return this.reconnect();
    }
    this.receiver = new Stream(this.world, source, this, upstream.senderName);
  }

  promote(timeline: number): void {
    this.follow(null);
    this.promoted = true;
    this.extend(append(this.wal, timeline));
  }

  extend(wal: Wal): void {
    this.pod.volume.wal = wal;
    if (this.promoted || this.world.time.now >= this.pod.replayStalledUntil) this.replayed = wal.lsn;
    for (const sender of this.senders) sender.send();
  }

  /** Writes a client's commit, and acknowledges it once the quorum has confirmed it. */
  commit(): void {
    if (!this.promoted || !this.canFlush) return;
    this.extend(append(this.wal));
    this.waiting.push(this.wal);
    this.acknowledge();
  }

  acknowledge(): void {
    const { quorum, waiting } = this;
    if (!quorum || !this.responsive) return;
    while (waiting.length > 0) {
      let confirmations = 0;
      for (const { name, flushed } of this.senders) {
        if (flushed >= waiting[0].lsn && quorum.senderNames.includes(name)) confirmations += 1;
      }
      if (confirmations < quorum.k) return;
      this.world.invariants.onAcknowledged(this, waiting.shift()!);
    }
  }

  /** A clean shutdown drops its clients, and then writes a checkpoint. */
  beginShutdown(): void {
    if (!this.promoted || !this.canFlush) return;
    this.quorum = null;
    this.extend(append(this.wal));
  }

  stop(): void {
    this.world.trace?.(`${this.pod.name} server stops at ${this.wal.timeline}/${this.wal.lsn}`);
    this.running = false;
    this.follow(null);
    for (const sender of this.senders) sender.close();
    this.pod.server = null;
  }

  probe(): Probe {
    if (!this.canFlush) return { kind: 'failed' };
    if (!this.promoted) return { kind: 'standby', streaming: this.receiver !== null };
    const senders = this.senders.map(({ name, flushed, streaming, to }) => ({
      name,
      flushed,
      replayed: to.replayLags ? Math.min(flushed, to.replayed) : flushed,
      streaming,
    }));
    return { kind: 'primary', position: this.wal.lsn, oldest: this.pod.volume.oldest, senders };
  }
}
