import type { Probe, WalSender } from '../../failover/protocol/io';
import type { Instance } from '../instance';
import type { Session } from '../sql/session';
import { findWalStart } from '../wal/reader';

// The query avoids pg_stat_replication, because that view locks pg_authid, which fails while a client has filled the
// lock table.
const PROBE_QUERY = {
  name: 'probe',
  text: `
    select standby,
      (case when standby then pg_last_wal_replay_lsn() else pg_current_wal_flush_lsn() end - '0/0')::float8 as position,
      (pg_last_wal_receive_lsn() - '0/0')::float8 as received,
      exists (select from pg_stat_wal_receiver where status = 'streaming') as streaming,
      (select coalesce(json_agg(json_build_object(
          'name', application_name, 'flushed', flush_lsn - '0/0', 'replayed', coalesce(replay_lsn - '0/0', 0),
          'streaming', state = 'streaming') order by flush_lsn desc), '[]')
        from pg_stat_get_wal_senders() join (select pid, application_name from pg_stat_get_activity(null)) as a using (pid)
        where flush_lsn is not null and state in ('streaming', 'catchup')) as senders
    from pg_is_in_recovery() as standby`,
};

interface ProbeRow {
  standby: boolean;
  position: number;
  received: number | null;
  streaming: boolean;
  senders: WalSender[];
}

const CANNOT_CONNECT_NOW = '57P03';
/**
 * The protocol probes in quick succession while it waits for a standby. The costly disk probe runs at most this often.
 */
const DISK_PROBE_INTERVAL_MS = 400;

/** Checks that the disk takes a write and that the server answers a query. */
export class Prober {
  private readonly session: Session;
  private diskProbedAt = -Infinity;
  private diskProbe: Promise<void> | undefined;
  private oldestLsn = 0;

  constructor(private readonly instance: Instance) {
    this.session = instance.createSession();
  }

  async probe(timeoutMs: number): Promise<Probe> {
    const limit = new AbortController();
    const timer = setTimeout(() => limit.abort(), timeoutMs);
    const timedOut = new Promise<Probe>((resolve) =>
      limit.signal.addEventListener('abort', () => resolve({ kind: 'failed' })),
    );
    try {
      return await Promise.race([this.probeServer(limit.signal), timedOut]);
    } catch (error) {
      return { kind: (error as { code?: string }).code === CANNOT_CONNECT_NOW ? 'starting' : 'failed' };
    } finally {
      clearTimeout(timer);
    }
  }

  private async probeServer(signal: AbortSignal): Promise<Probe> {
    const { instance } = this;
    if (!instance.server.running) return { kind: 'failed' };
    if (performance.now() - this.diskProbedAt >= DISK_PROBE_INTERVAL_MS) {
      // Only one disk probe runs at a time, so that a hung disk does not take up every I/O thread.
      await (this.diskProbe ??= this.probeDisk().finally(() => (this.diskProbe = undefined)));
      this.diskProbedAt = performance.now();
    } else if (!instance.server.ready) {
      return { kind: 'starting' };
    }
    const { standby, position, received, streaming, senders } = await this.session.row<ProbeRow>(PROBE_QUERY, signal);
    if (!standby) return { kind: 'primary', position, oldest: this.oldestLsn, senders };
    if (instance.server.running)
      instance.standbyProgress = { replayed: position, received: Math.max(position, received ?? 0) };
    return { kind: 'standby', streaming };
  }

  private async probeDisk(): Promise<void> {
    const { volume, server, walDir, segmentBytes } = this.instance;
    await volume.probe();
    this.oldestLsn = server.promoting ? await findWalStart(walDir, segmentBytes) : 0;
  }
}
