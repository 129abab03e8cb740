import { readdir } from 'node:fs/promises';
import type { Instance } from '../../postgres/instance';
import type { Session } from '../../postgres/sql/session';
import type { VolumeMount } from '../../postgres/volume/volume-list';
import { segmentStart } from '../../postgres/wal/lsn';
import { unlessMissing } from '../../runtime/files';
import type { DiskSample } from './forecast';

export async function measureDisk(
  { volumes, segmentBytes }: Pick<Instance, 'volumes' | 'segmentBytes'>,
  volume: VolumeMount,
): Promise<Omit<DiskSample, 'at'>> {
  const usage = await volumes.measure(volume);
  const names = (volume.walDir && (await readdir(volume.walDir).catch(unlessMissing))) || [];
  const walBytes = names.filter((name) => segmentStart(name, segmentBytes) !== undefined).length * segmentBytes;
  return { ...usage, walBytes };
}

export const COUNTERS = ['transaction', 'multixact'] as const;
export type Counter = (typeof COUNTERS)[number];

export type ServerMeasures = Record<Counter, { next: number; age: number; freezeAge: number }> & {
  walPlateauBytes: number;
  checksums: boolean;
};

// An ID and its age add up to the next ID, which this way is read without using one up, also on a standby.
const counter = (oldest: string, age: string, setting: string): string => `
  (select json_build_object('next', (${oldest}::text::bigint + ${age}(${oldest})) % 4294967296,
      'age', ${age}(${oldest}), 'freezeAge', current_setting('${setting}')::bigint)
    from pg_database order by ${age}(${oldest}) desc limit 1)`;

const MEASURES = `
  select ${counter('datfrozenxid', 'age', 'autovacuum_freeze_max_age')} as transaction,
    ${counter('datminmxid', 'mxid_age', 'autovacuum_multixact_freeze_max_age')} as multixact,
    (pg_size_bytes(current_setting('max_wal_size')) + coalesce(pg_size_bytes(current_setting('wal_keep_size', true)),
      current_setting('wal_keep_segments', true)::bigint * pg_size_bytes(current_setting('wal_segment_size'))
    ))::float8 as "walPlateauBytes",
    current_setting('data_checksums') = 'on' as checksums`;

/** The session is closed afterwards, so that it takes no slot from those reserved for failover. */
export async function measureServer(session: Session, signal: AbortSignal): Promise<ServerMeasures> {
  try {
    return await session.row<ServerMeasures>(MEASURES, signal);
  } finally {
    session.close();
  }
}
