import { type ClusterRecord, getServingPrimary } from '../../../lib/api/wire/record';
import { releaseFiles, waitingFiles } from '../../postgres/archive-status';
import type { Instance } from '../../postgres/instance';
import { segmentStart } from '../../postgres/lsn';
import { withLeader } from '../../postgres/rejoin';
import { floorToSegment } from '../../store/wal-line';

const FLUSH_LSN_SQL = "select (pg_current_wal_flush_lsn() - '0/0')::float8 as lsn";
const OLDEST_READY_SQL = `
  select left(name, 24) as name from pg_ls_archive_statusdir()
  where name ~ '^[0-9A-F]{24}\\.ready$' order by substr(name, 9) limit 1`;

/** Lets go of the WAL that the primary has archived. The rest stays, since this standby may have to send it. */
export async function releaseArchivedWal(
  instance: Instance,
  record: ClusterRecord,
  signal: AbortSignal,
): Promise<void> {
  const { walDir, segmentBytes } = instance;
  const primary = record.members.find(({ id }) => id === getServingPrimary(record));
  const waiting = await waitingFiles(walDir);
  if (!primary || waiting.length === 0) return;
  await withLeader(instance, primary, async (session) => {
    // In this order, since a segment gets its mark before the position passes it.
    const { lsn } = await session.row<{ lsn: number }>(FLUSH_LSN_SQL, signal);
    const [oldest] = await session.query<{ name: string }>(OLDEST_READY_SQL, signal);
    const archivedTo = Math.min(
      floorToSegment(lsn, segmentBytes),
      segmentStart(oldest?.name ?? '', segmentBytes) ?? Infinity,
    );
    // History files are never removed, and other files are never sent.
    const archived = waiting.filter((name) => (segmentStart(name, segmentBytes) ?? -1) < archivedTo);
    await releaseFiles(walDir, archived);
  });
}
