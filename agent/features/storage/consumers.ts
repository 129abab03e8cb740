import { readdir, stat } from 'node:fs/promises';
import path from 'node:path';
import type { Instance } from '../../postgres/instance';
import type { Session } from '../../postgres/sql/session';
import { listReadyFiles } from '../../postgres/wal/archive-status';
import { parseSegmentStart } from '../../postgres/wal/lsn';
import { ignoreMissing } from '../../runtime/files';

// Finds what takes up space on a nearly full volume, and ends the sessions that are responsible.

/** Returns the bytes of temporary files by process ID. The files of a parallel query count towards its leader. */
export async function measureTemporaryFiles(dataDir: string): Promise<Map<number, number>> {
  const folder = path.join(dataDir, 'base', 'pgsql_tmp');
  const sizes = new Map<number, number>();
  for (const name of (await readdir(folder, { recursive: true }).catch(ignoreMissing)) ?? []) {
    const pid = Number(/^pgsql_tmp(\d+)\./.exec(name)?.[1]);
    const file = await stat(path.join(folder, name)).catch(ignoreMissing);
    if (pid && file?.isFile()) sizes.set(pid, (sizes.get(pid) ?? 0) + file.size);
  }
  return sizes;
}

// Sessions are terminated, never cancelled: a commit that is cancelled while it waits for a standby reports success.
const END_SESSIONS_SQL = `
  select pid from (
    select pid from pg_stat_activity
    where pid <> pg_backend_pid() and backend_type in ('client backend', 'parallel worker') and (
      pid = any($1)
      or $2 and pid in (select pid from pg_stat_progress_create_index)
      or $2 and backend_xid is not null and usename <> current_user
        and wait_event_type is distinct from 'Lock' and wait_event is distinct from 'SyncRep'
        and query !~* '(^|;)\\s*(drop|truncate)\\M')
    offset 0
  ) as consumers where pg_terminate_backend(pid)`;

/**
 * Terminates the sessions with the given process IDs, and returns how many sessions it has terminated.
 *
 * @param includeWriters Also terminates the sessions that build an index or have written in their transaction, unless
 * they are dropping or truncating.
 */
export async function endSessions(
  session: Session,
  pids: readonly number[],
  includeWriters: boolean,
  signal: AbortSignal,
): Promise<number> {
  return (await session.query({ text: END_SESSIONS_SQL, values: [pids, includeWriters] }, signal)).length;
}

const OLDEST_NEEDED_LSN_SQL = `
  select least(case when pg_is_in_recovery() then pg_last_wal_replay_lsn() else pg_current_wal_lsn() end - '0/0',
    (select min(restart_lsn - '0/0') from pg_replication_slots))::float8 as lsn`;

/** Finds the number of the oldest WAL segment that a slot or the archive needs. A checkpoint removes older ones. */
export async function findOldestNeededSegment(
  { walDir, segmentBytes }: Pick<Instance, 'walDir' | 'segmentBytes'>,
  session: Session,
  signal: AbortSignal,
): Promise<number> {
  const { lsn } = await session.row<{ lsn: number }>(OLDEST_NEEDED_LSN_SQL, signal);
  const waiting = (await listReadyFiles(walDir)).map((name) => parseSegmentStart(name, segmentBytes) ?? Infinity);
  return Math.floor(waiting.reduce((oldest, start) => Math.min(oldest, start), lsn) / segmentBytes);
}
