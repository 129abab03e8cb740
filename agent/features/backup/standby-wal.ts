import { type ClusterRecord, getServingPrimary } from '../../../lib/api/wire/record';
import type { Instance } from '../../postgres/instance';
import { withLeader } from '../../postgres/operations/rejoin';
import { releaseFiles, waitingFiles } from '../../postgres/wal/archive-status';
import { segmentStart } from '../../postgres/wal/lsn';
import { startOfSegment } from '../../store/wal-line';

const POSITION = "select (pg_current_wal_flush_lsn() - '0/0')::float8 as position";
const OLDEST_WAITING = `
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
  await withLeader(instance, primary, async (leader) => {
    // In this order, since a segment gets its mark before the position passes it.
    const { position } = await leader.row<{ position: number }>(POSITION, signal);
    const [oldest] = await leader.query<{ name: string }>(OLDEST_WAITING, signal);
    const archivedTo = Math.min(
      startOfSegment(position, segmentBytes),
      segmentStart(oldest?.name ?? '', segmentBytes) ?? Infinity,
    );
    // History files are never removed, and other files are never sent.
    const archived = waiting.filter((name) => (segmentStart(name, segmentBytes) ?? -1) < archivedTo);
    await releaseFiles(walDir, archived);
  });
}
