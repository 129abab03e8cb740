import { rm } from 'node:fs/promises';
import path from 'node:path';
import type { Parameters } from '../postgres/config/settings';
import type { Instance } from '../postgres/instance';
import { parseSegmentStart } from '../postgres/wal/lsn';
import { writeHistoryFiles } from '../postgres/wal/timelines';
import type { Destination } from '../store/destination';
import { findRestorePoint, readNewestLineage, requireSameMajor } from '../store/lineage';
import { restoreFiles } from '../store/restore';
import type { WalFetcher } from '../store/wal-fetcher';
import { parseSegmentTimeline } from '../store/wal-segments';
import type { Upstream } from './upstream';

/** Inspects a backup store as a source: a copy is its latest backup, and WAL comes from its archive. */
export async function inspectStore(
  instance: Instance,
  destination: Destination,
  fetcher: WalFetcher,
  signal: AbortSignal,
): Promise<Upstream> {
  const { dataDir, walDir, configuration } = instance;
  const where = destination.access.store.destination;
  const lineage = await readNewestLineage(destination, signal);
  requireSameMajor(lineage, configuration.major, where);
  const { backup } = await findRestorePoint([lineage], where);
  const { lastSegment, history } = lineage;
  return {
    systemId: lineage.systemId,
    lineageId: lineage.id,
    copyBytes: backup.databaseBytes,
    async copy(progress, copySignal) {
      await restoreFiles(destination, backup, dataDir, progress, copySignal);
      await rm(path.join(dataDir, 'recovery.signal'), { force: true });
    },
    async connect() {
      const newestFirst = lineage.repositories.map(({ repository }) => repository).reverse();
      fetcher.setRepositories(destination, newestFirst, { failuresAreFatal: false });
      // PostgreSQL looks for later timelines one number at a time, and stops at the first that has no file.
      await writeHistoryFiles(walDir, history);
    },
    end: (segmentBytes) => ({
      timeline: parseSegmentTimeline(lastSegment),
      lsn: (parseSegmentStart(lastSegment, segmentBytes) ?? 0) + segmentBytes,
      archive: { lastSegment, history },
    }),
    copyWouldHelp: ({ replayed }) => replayed < backup.stopLsn,
  };
}

export function buildStoreSettings(fetcher: WalFetcher): Parameters {
  return { restore_command: fetcher.command, primary_conninfo: '', wal_retrieve_retry_interval: '3s' };
}
