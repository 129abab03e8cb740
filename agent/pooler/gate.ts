import type { Server } from 'node:http';
import type { Socket } from 'node:net';
import { pause } from '../../kube/backoff';
import { answerSchema, LINK_BEAT_MS, LINK_PROTOCOL, type Offer } from '../../lib/api/pooler';
import { receive, send } from './wire';

/** How long a handover waits for the poolers' transactions. Their other clients wait for as long. */
const DRAIN_LIMIT_MS = 5000;

/** The instance's end of the poolers' links. It tells them whether to send queries here. */
export class Gate {
  private offer: Offer = { format: 1, serial: 0, open: false, term: 0, port: 0 };
  /** Each link, with the last `drainedAt` heard on it. */
  private readonly links = new Map<Socket, number | null>();
  /** A handover ends the term, so a gate that was closed for one opens with the next term in which this pod leads. */
  private closedIn: number | undefined;

  constructor(server: Server, path: string) {
    server.on('upgrade', ({ url, headers }, socket: Socket) => {
      if (url !== path || headers.upgrade !== LINK_PROTOCOL) return void socket.destroy();
      socket.write(`HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: ${LINK_PROTOCOL}\r\n\r\n`);
      const beat = setInterval(() => send(socket, this.offer), LINK_BEAT_MS);
      this.links.set(socket, null);
      socket.on('close', () => {
        clearInterval(beat);
        this.links.delete(socket);
      });
      receive(socket, answerSchema, ({ drainedAt }) => this.links.has(socket) && this.links.set(socket, drainedAt));
      send(socket, this.offer);
    });
  }

  /** @param serving is whether this instance is the primary, and open to clients. */
  update(serving: boolean, term: number, port: number): void {
    const open = serving && term !== this.closedIn;
    if (open === this.offer.open && (!open || term === this.offer.term)) return;
    this.offer = { format: 1, serial: this.offer.serial + 1, open, term, port };
    for (const socket of this.links.keys()) send(socket, this.offer);
  }

  /** Has the poolers hold their clients. Resolves to the number of those that still have a transaction here. */
  async close(signal: AbortSignal, limitMs = DRAIN_LIMIT_MS): Promise<number> {
    const { open, term, port } = this.offer;
    if (!open) return 0;
    this.closedIn = term;
    this.update(false, term, port);
    const { serial } = this.offer;
    const busy = (): number => [...this.links.values()].filter((drainedAt) => drainedAt !== serial).length;
    const giveUpAt = performance.now() + limitMs;
    while (busy() > 0 && !signal.aborted && performance.now() < giveUpAt) await pause(2, signal);
    return busy();
  }
}
