import { createConnection } from 'node:net';
import type { Target } from './target';

/**
 * Together with the link's own timeout, this adds up to the ten seconds in which a direct client leaves a dead primary.
 */
const PROBE_LIMIT_MS = 5000;

interface Probe {
  readonly startedAt: number;
  answered: boolean;
}

/**
 * Finds servers whose node has died, which leaves their connections open. TCP keepalives do not detect this once a
 * query has been sent, and the kernel retransmits the query for a quarter of an hour.
 */
export class DeadServerDetector {
  private probes = new Map<string, Probe>();

  constructor(private readonly limitMs = PROBE_LIMIT_MS) {}

  /**
   * Must be called in each round with the suspect servers. It never waits, so a dead server is returned in a later
   * round.
   */
  findDead<Server extends Target>(suspects: readonly Server[]): Server[] {
    const previous = this.probes;
    this.probes = new Map();
    return suspects.filter((server) => {
      const key = `${server.host} ${server.port}`;
      const known = this.probes.get(key) ?? previous.get(key);
      const isDue = known !== undefined && performance.now() - known.startedAt >= this.limitMs;
      if (isDue && !known.answered) return true;
      this.probes.set(key, known && !isDue ? known : this.probe(server));
      return false;
    });
  }

  /**
   * A refused connection counts as an answer, since a machine that refuses also resets the connections that it has
   * lost.
   */
  private probe({ host, port }: Target): Probe {
    const probe: Probe = { startedAt: performance.now(), answered: false };
    const socket = createConnection({ host, port, timeout: 2 * this.limitMs }).unref();
    socket.on('timeout', () => socket.destroy());
    socket.on('error', ({ code }: NodeJS.ErrnoException) => (probe.answered ||= code === 'ECONNREFUSED'));
    socket.on('connect', () => {
      probe.answered = true;
      socket.destroy();
    });
    return probe;
  }
}
