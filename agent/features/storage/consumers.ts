import { readdir, stat } from 'node:fs/promises';
import path from 'node:path';
import type { Instance } from '../../postgres/instance';
import type { Session } from '../../postgres/sql/session';
import { waitingFiles } from '../../postgres/wal/archive-status';
import { segmentStart } from '../../postgres/wal/lsn';
import { unlessMissing } from '../../runtime/files';

// What takes up space on a volume that is nearly full, and how it is made to stop.

/** The size of each process's temporary files, by its ID. Those of a parallel query lie in a folder of its leader. */
export async function temporaryBytesByProcess(dataDir: string): Promise<Map<number, number>> {
  const folder = path.join(dataDir, 'base', 'pgsql_tmp');
  const sizes = new Map<number, number>();
  for (const name of (await readdir(folder, { recursive: true }).catch(unlessMissing)) ?? []) {
    const pid = Number(/^pgsql_tmp(\d+)\./.exec(name)?.[1]);
    const file = await stat(path.join(folder, name)).catch(unlessMissing);
    if (pid && file?.isFile()) sizes.set(pid, (sizes.get(pid) ?? 0) + file.size);
  }
  return sizes;
}

// Sessions are ended and never cancelled: a commit that is cancelled while it waits for a standby reports a success.
const END_SESSIONS = `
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
 * Ends those sessions, and returns how many it has ended.
 *
 * @param writers adds all that build an index or have written in their transaction, unless they drop or truncate.
 */
export async function endSessions(
  session: Session,
  pids: readonly number[],
  writers: boolean,
  signal: AbortSignal,
): Promise<number> {
  return (await session.query({ text: END_SESSIONS, values: [pids, writers] }, signal)).length;
}

const OLDEST_NEEDED = `
  select least(case when pg_is_in_recovery() then pg_last_wal_replay_lsn() else pg_current_wal_lsn() end - '0/0',
    (select min(restart_lsn - '0/0') from pg_replication_slots))::float8 as lsn`;

/** The number of the oldest WAL segment that a slot or the archive still needs. A checkpoint removes those before it. */
export async function oldestNeededSegment(
  { walDir, segmentBytes }: Pick<Instance, 'walDir' | 'segmentBytes'>,
  session: Session,
  signal: AbortSignal,
): Promise<number> {
  const { lsn } = await session.row<{ lsn: number }>(OLDEST_NEEDED, signal);
  const waiting = (await waitingFiles(walDir)).map((name) => segmentStart(name, segmentBytes) ?? Infinity);
  return Math.floor(waiting.reduce((oldest, start) => Math.min(oldest, start), lsn) / segmentBytes);
}
