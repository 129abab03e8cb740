import type { WalPosition } from '../../failover/protocol/messages';
import type { Instance } from '../instance';
import { parseLsn } from '../wal/lsn';

const STALL_MS = 100;

// Every open transaction holds a lock on its virtual ID. Unlike `xact_start`, that shows with `track_activities` off.
const TERMINATE_READERS = `
  select pg_terminate_backend(pid) from pg_stat_get_activity(null)
  where backend_type = 'client backend' and pid in (select pid from pg_lock_status() where locktype = 'virtualxid')
    and not (pg_get_userbyid(usesysid) = current_user and application_name = current_setting('application_name'))`;

/**
 * Returns a check, to be polled, of whether the standby has replayed up to `at`. A reader with a conflicting snapshot
 * or lock blocks replay for `max_standby_streaming_delay`, maybe for ever, and a changed setting does not end that
 * wait. So when replay stalls, the check terminates the sessions that have a transaction open.
 */
export function createReplayCheck(
  { server, session }: Instance,
  at: WalPosition,
  signal: AbortSignal,
): () => Promise<boolean> {
  let progress = { lsn: -1, at: 0 };
  return async () => {
    if (!server.ready) return false;
    const lsn = parseLsn((await session.row<{ lsn: string }>('select pg_last_wal_replay_lsn() as lsn', signal)).lsn);
    if (lsn >= at.lsn) return true;
    if (lsn > progress.lsn) progress = { lsn, at: performance.now() };
    if (performance.now() - progress.at < STALL_MS) return false;
    progress = { lsn, at: performance.now() };
    await session.query(TERMINATE_READERS, signal);
    return false;
  };
}
