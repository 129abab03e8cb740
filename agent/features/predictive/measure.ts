import { readdir, statfs } from 'node:fs/promises';
import path from 'node:path';
import type { Instance } from '../../postgres/instance';
import { segmentStart } from '../../postgres/lsn';
import { ProgramError, run } from '../../postgres/programs';
import type { Session } from '../../postgres/session';
import { unlessMissing } from '../../runtime/files';
import type { DiskSample } from './forecast';

/** A volume may be a folder on a larger disk. Then its files are counted, and the claim's size is its limit too. */
export async function measureDisk(
  { dataDir, walDir, segmentBytes }: Pick<Instance, 'dataDir' | 'walDir' | 'segmentBytes'>,
  claimedBytes: number,
): Promise<Omit<DiskSample, 'at'>> {
  const root = path.dirname(dataDir);
  const { bsize, blocks, bfree, bavail } = await statfs(root);
  const usedBytes = blocks * bsize > claimedBytes ? await bytesBelow(root) : (blocks - bfree) * bsize;
  const names = (await readdir(walDir).catch(unlessMissing)) ?? [];
  const walBytes = names.filter((name) => segmentStart(name, segmentBytes) !== undefined).length * segmentBytes;
  return { usedBytes, walBytes, capacityBytes: Math.min(claimedBytes, usedBytes + bavail * bsize) };
}

/** By `du`, which takes a tenth of the CPU that the agent would, and none of its event loop. */
async function bytesBelow(folder: string): Promise<number> {
  const output = await run('du', ['-sk', folder]).catch((error: unknown) => {
    // It fails when a file goes meanwhile, or for lost+found, and prints its sum all the same.
    if (error instanceof ProgramError && error.exited) return error.output;
    throw error;
  });
  const [, kibibytes] = /^(\d+)\t/m.exec(output) ?? [];
  if (kibibytes === undefined) throw new Error(`du gave no sum for ${folder}.`);
  return Number(kibibytes) * 1024;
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
