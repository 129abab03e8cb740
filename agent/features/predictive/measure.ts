import { readdir } from 'node:fs/promises';
import type { Instance } from '../../postgres/instance';
import type { Session } from '../../postgres/sql/session';
import type { VolumeMount } from '../../postgres/volume/volume-list';
import { parseSegmentStart } from '../../postgres/wal/lsn';
import { ignoreMissing } from '../../runtime/files';
import type { DiskSample } from './forecast';

export async function measureDisk(
  { volumes, segmentBytes }: Pick<Instance, 'volumes' | 'segmentBytes'>,
  volume: VolumeMount,
): Promise<Omit<DiskSample, 'at'>> {
  const usage = await volumes.measure(volume);
  const names = (volume.walDir && (await readdir(volume.walDir).catch(ignoreMissing))) || [];
  const walBytes = names.filter((name) => parseSegmentStart(name, segmentBytes) !== undefined).length * segmentBytes;
  return { ...usage, walBytes };
}

export const ID_COUNTERS = ['transaction', 'multixact'] as const;
export type IdCounter = (typeof ID_COUNTERS)[number];

export type ServerMeasurements = Record<IdCounter, { next: number; age: number; freezeAge: number }> & {
  walPlateauBytes: number;
  checksums: boolean;
};

// The oldest ID plus its age is the next ID. Reading it this way uses up no ID, and works on a standby too.
const buildCounterSql = (oldest: string, age: string, setting: string): string => `
  (select json_build_object('next', (${oldest}::text::bigint + ${age}(${oldest})) % 4294967296,
      'age', ${age}(${oldest}), 'freezeAge', current_setting('${setting}')::bigint)
    from pg_database order by ${age}(${oldest}) desc limit 1)`;

const MEASUREMENTS_SQL = `
  select ${buildCounterSql('datfrozenxid', 'age', 'autovacuum_freeze_max_age')} as transaction,
    ${buildCounterSql('datminmxid', 'mxid_age', 'autovacuum_multixact_freeze_max_age')} as multixact,
    (pg_size_bytes(current_setting('max_wal_size')) + coalesce(pg_size_bytes(current_setting('wal_keep_size', true)),
      current_setting('wal_keep_segments', true)::bigint * pg_size_bytes(current_setting('wal_segment_size'))
    ))::float8 as "walPlateauBytes",
    current_setting('data_checksums') = 'on' as checksums`;

/** Closes the session afterwards, so that it does not occupy a connection slot that is reserved for failover. */
export async function measureServer(session: Session, signal: AbortSignal): Promise<ServerMeasurements> {
  try {
    return await session.row<ServerMeasurements>(MEASUREMENTS_SQL, signal);
  } finally {
    session.close();
  }
}
