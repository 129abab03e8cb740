import { setTimeout as sleep } from 'node:timers/promises';
import { EXPORTER_ROLE } from '../../../lib/api/v1/cluster/monitoring';
import type { InstanceLoad } from '../../../lib/api/wire/status-port';
import { SUPERUSER } from '../../postgres/config/settings';
import type { Instance } from '../../postgres/instance';
import type { Session } from '../../postgres/sql/session';

const SAMPLE_COUNT = 8;
const SAMPLE_INTERVAL_MS = 60;
const TIMEOUT_MS = 4000;

// Counts the active sessions that read. Another replica would not help a session that writes, or that waits for a lock
// or for its client.
const READERS = {
  name: 'readers',
  text: `select count(*)::int as readers from pg_stat_activity
    where backend_type = 'client backend' and state = 'active' and backend_xid is null
      and coalesce(wait_event_type, '') not in ('Lock', 'Client')
      and client_addr is not null and usename not in ('${SUPERUSER}', '${EXPORTER_ROLE}')`,
};

// The database postgres is left out, since all of Howdah's probes and scrapes go there. Writes are counted by
// transaction IDs, which only a writing transaction takes.
const COUNTERS = `
  select standby, extract(epoch from pg_postmaster_start_time())::text as started,
    (select coalesce(sum(xact_commit + xact_rollback), 0)::float8 from pg_stat_database where datname <> 'postgres')
      as transactions,
    case when standby then 0 else txid_snapshot_xmax(txid_current_snapshot()) end::float8 as writes
  from pg_is_in_recovery() as standby`;

interface Counters {
  standby: boolean;
  started: string;
  transactions: number;
  writes: number;
}

/** Measures the load for autoscaling. Nothing runs between requests, and overlapping requests share one measurement. */
export class LoadMeter {
  private measuring: Promise<InstanceLoad> | undefined;

  /** @param name is `<namespace>/<pod>`. */
  constructor(
    private readonly name: string,
    private readonly getInstance: () => Instance | undefined,
    private readonly getLagBytes: () => number | undefined,
  ) {}

  read(): Promise<InstanceLoad> {
    return (this.measuring ??= this.measure().finally(() => (this.measuring = undefined)));
  }

  private async measure(): Promise<InstanceLoad> {
    const identity = { format: 1, instance: this.name } as const;
    const instance = this.getInstance();
    if (!instance?.server.running || !instance.server.ready) return identity;
    const session = instance.createSession();
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    try {
      // The server needs its own timeout, since it would not notice that its client has given up.
      await session.query(`set statement_timeout = ${TIMEOUT_MS}; set jit = off`, signal);
      const activeConnections = await measureAverageReaders(session, signal);
      const { standby, started, transactions, writes } = await session.row<Counters>(COUNTERS, signal);
      const epoch = `${standby ? 'standby' : 'primary'} ${started}`;
      const lagBytes = standby ? this.getLagBytes() : 0;
      const atMs = performance.now();
      return { ...identity, server: { epoch, atMs, activeConnections, transactions, writes, lagBytes } };
    } finally {
      // An open session would hold one of the connections that are reserved for failover.
      session.close();
    }
  }
}

/** Averages several samples, since short statements come and go and one sample would say little. */
async function measureAverageReaders(session: Session, signal: AbortSignal): Promise<number> {
  let sum = 0;
  for (let sample = 0; sample < SAMPLE_COUNT; sample++) {
    if (sample > 0) await sleep(SAMPLE_INTERVAL_MS, undefined, { signal });
    sum += (await session.row<{ readers: number }>(READERS, signal)).readers;
  }
  return sum / SAMPLE_COUNT;
}
