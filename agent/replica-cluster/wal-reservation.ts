import { randomBytes } from 'node:crypto';
import { parseLsn } from '../postgres/wal/lsn';
import type { SourceServer } from '../sources/source-server';

/** A temporary replication slot on a source, which keeps all WAL from `lsn` on. */
export interface WalReservation {
  readonly lsn: number;
  /** Whether the slot's connection has ended, which drops the slot. */
  isLost(): boolean;
  release(): void;
}

/** Creates a temporary slot. The source drops it when the connection ends, so it cannot outlive this agent. */
export async function reserveWal(source: SourceServer, major: number): Promise<WalReservation> {
  // The source's own keepalives may take hours to find that this pod's node is gone.
  const settings = ['tcp_keepalives_idle=30', 'tcp_keepalives_interval=10', 'tcp_keepalives_count=6'];
  if (major >= 14) settings.push('idle_session_timeout=0');
  const client = source.createReplicationClient(settings.map((setting) => `-c ${setting}`).join(' '));
  let lost = false;
  const release = (): void => {
    lost = true;
    client.end().catch(() => undefined);
  };
  client.on('error', release);
  try {
    await client.connect();
    const name = `howdah_standby_${randomBytes(6).toString('hex')}`;
    await client.query(`CREATE_REPLICATION_SLOT ${name} TEMPORARY PHYSICAL RESERVE_WAL`);
    // The slot begins at the last checkpoint, which is no later than the LSN that this command returns.
    const { rows } = await client.query<{ xlogpos: string }>('IDENTIFY_SYSTEM');
    return { lsn: parseLsn(rows[0]?.xlogpos ?? ''), isLost: () => lost, release };
  } catch (error) {
    release();
    throw error;
  }
}
