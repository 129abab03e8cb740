import type { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client, type ClientConfig } from 'pg';
import type { Database } from '../support/database';
import type { Acknowledgement } from './history';

export const CREATE_LEDGER = 'create table if not exists ledger (id bigint primary key)';

const INSERT = {
  name: 'insert',
  text: `insert into ledger values ($1)
    returning host(inet_server_addr()) as server, left(pg_walfile_name(pg_current_wal_lsn()), 8) as timeline`,
};

const READ_ONLY = '25006';
/** This is less than the second after which the kernel repeats a SYN, so that a client leaves a dead address sooner. */
const SYN_TIMEOUT_MS = 200;
const RETRY_MS = 25;

/** Where and how fast one client writes. */
export interface WriterOptions {
  /** Is called for each new connection. Returns undefined while there is no address. */
  readonly address: () => { host: string; port: number } | undefined;
  /**
   * After this long without an answer, the client drops the connection. It never cancels the query, because that could
   * report a false success.
   */
  readonly patienceMs: number;
  readonly pauseMs: number;
  readonly retryMs?: number;
}

let lastId = Date.now() * 1000;

/** Clients that insert numbered rows, one at a time each, and note every commit that was acknowledged. */
export class Writers {
  /** The acknowledged commits, in the order in which the answers arrived. */
  readonly acknowledgements: Acknowledgement[] = [];
  /** The failed connections and writes, except writes that a standby refused as read-only. */
  readonly failures: { at: number; error: string }[] = [];
  private readonly stopping = new AbortController();
  private readonly running: Promise<void>[];

  constructor(
    private readonly login: ClientConfig,
    lanes: readonly WriterOptions[],
  ) {
    this.running = lanes.map((lane) => this.run(lane));
  }

  /** Waits for the acknowledgement of a write that is sent from now on. */
  async nextCommit(timeoutMs = 90_000): Promise<Acknowledgement> {
    const since = performance.now();
    for (;;) {
      const last = this.acknowledgements.at(-1);
      if (last && last.sentAt > since) return last;
      if (performance.now() - since > timeoutMs)
        throw new Error(`No commit for ${timeoutMs} ms: ${this.failures.at(-1)?.error}`);
      await sleep(20);
    }
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    await Promise.all(this.running);
  }

  private async run(lane: WriterOptions): Promise<void> {
    const { signal } = this.stopping;
    while (!signal.aborted) {
      const address = lane.address();
      if (address) await this.useConnection(lane, address);
      await sleep(lane.retryMs ?? RETRY_MS);
    }
  }

  private async useConnection(lane: WriterOptions, address: { host: string; port: number }): Promise<void> {
    const { signal } = this.stopping;
    const connection = new Client({
      ...this.login,
      ...address,
      connectionTimeoutMillis: 3000,
      query_timeout: lane.patienceMs,
    });
    connection.on('error', () => undefined);
    const socket = connection.connection.stream as Socket;
    const drop = () => void connection.connection.stream.destroy();
    const timer = setTimeout(() => socket.connecting && drop(), SYN_TIMEOUT_MS);
    signal.addEventListener('abort', drop);
    try {
      await connection.connect();
      // A standby may be promoted, so it is asked again for a while before the connection is made anew.
      for (let refusals = 0; !signal.aborted && refusals < 40;) {
        refusals = (await this.write(connection)) ? 0 : refusals + 1;
        await sleep(refusals > 0 ? (lane.retryMs ?? 2 * RETRY_MS) : lane.pauseMs);
      }
    } catch (error) {
      if (!signal.aborted) this.failures.push({ at: performance.now(), error: (error as Error).message });
    } finally {
      clearTimeout(timer);
      signal.removeEventListener('abort', drop);
      drop();
    }
  }

  /** Inserts one row. Returns false if the server is read-only. */
  private async write(connection: Client): Promise<boolean> {
    const id = ++lastId;
    const sentAt = performance.now();
    try {
      const [{ server, timeline }] = (await connection.query({ ...INSERT, values: [id] })).rows;
      this.acknowledgements.push({
        id,
        sentAt,
        acknowledgedAt: performance.now(),
        server,
        timeline: parseInt(timeline, 16),
      });
      return true;
    } catch (error) {
      if ((error as { code?: string }).code === READ_ONLY) return false;
      throw error;
    }
  }
}

export async function readLogin(db: Database): Promise<ClientConfig> {
  const { username, password, dbname, 'ca.crt': ca } = await db.credentials();
  return { user: username, password, database: dbname, ssl: { ca, servername: `${db.name}-rw.${db.namespace}.svc` } };
}

export async function readStoredIds(query: (sql: string) => Promise<any[]>): Promise<Set<number>> {
  return new Set((await query('select id from ledger')).map(({ id }) => Number(id)));
}
