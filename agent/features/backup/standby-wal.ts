import { type ClusterRecord, getServingPrimary } from '../../../lib/api/wire/record';
import type { Instance } from '../../postgres/instance';
import { withLeaderSession } from '../../postgres/operations/rejoin';
import { listReadyFiles, markFilesDone } from '../../postgres/wal/archive-status';
import { parseSegmentStart } from '../../postgres/wal/lsn';
import { floorToSegment } from '../../store/wal-segments';

const FLUSH_LSN_SQL = "select (pg_current_wal_flush_lsn() - '0/0')::float8 as lsn";
const OLDEST_READY_SQL = `
  select left(name, 24) as name from pg_ls_archive_statusdir()
  where name ~ '^[0-9A-F]{24}\\.ready$' order by substr(name, 9) limit 1`;

/**
 * Releases the WAL on a standby that the primary has archived. The rest stays, since the standby will have to upload it
 * if it is promoted.
 */
export async function releaseArchivedWal(
  instance: Instance,
  record: ClusterRecord,
  signal: AbortSignal,
): Promise<void> {
  const { walDir, segmentBytes } = instance;
  const primary = record.members.find(({ id }) => id === getServingPrimary(record));
  const waiting = await listReadyFiles(walDir);
  if (!primary || waiting.length === 0) return;
  await withLeaderSession(instance, primary, async (session) => {
    // The LSN is read first, because a segment is marked `.ready` before the flush LSN passes its end.
    const { lsn } = await session.row<{ lsn: number }>(FLUSH_LSN_SQL, signal);
    const [oldest] = await session.query<{ name: string }>(OLDEST_READY_SQL, signal);
    const archivedTo = Math.min(
      floorToSegment(lsn, segmentBytes),
      parseSegmentStart(oldest?.name ?? '', segmentBytes) ?? Infinity,
    );
    // Files other than segments are all released: PostgreSQL never removes history files, and the rest is never sent.
    const archived = waiting.filter((name) => (parseSegmentStart(name, segmentBytes) ?? -1) < archivedTo);
    await markFilesDone(walDir, archived);
  });
}
