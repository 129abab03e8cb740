import { availableParallelism } from 'node:os';
import { parseTargetTime } from '../../lib/api/v1/cluster/sources';
import { type PrivateServer, type PrivateServerOptions, withPrivateServer } from '../postgres/server/private-server';
import { formatMebibytes, type Progress } from '../runtime/progress';
import { type Backup, formatIsoTime } from './catalog';
import type { Destination } from './destination';
import { BlockedError } from './errors';
import { buildOutsideWindowError, describeWindow, getLastBackupEnd, type RestorePoint } from './lineage';
import { explainFailure } from './store-access';
import { WalFetcher } from './wal-fetcher';

/** The WAL may hold more prepared transactions than the current spec allows, so recovery allows at least this many. */
const MIN_PREPARED_TRANSACTIONS = 1024;

export interface Recovery extends RestorePoint {
  readonly destination: Destination;
  readonly targetTime?: string;
}

/** Fills an empty data directory with a backup's files. The files are inconsistent until WAL has been replayed. */
export async function restoreFiles(
  destination: Destination,
  backup: Backup,
  dataDir: string,
  progress: Progress,
  signal: AbortSignal,
): Promise<void> {
  const onProgress = (percent: number): void =>
    progress(`Restoring the backup ${backup.label}: ${percent}% of ${formatMebibytes(backup.databaseBytes)}.`);
  onProgress(0);
  const workers = Math.min(4, availableParallelism());
  const args = [`--pg1-path=${dataDir}`, `--set=${backup.label}`, `--process-max=${workers}`, 'restore'];
  await destination.run([backup.repository], args, { signal, onProgress });
}

/** Collects what the server's log says about the progress of recovery. */
class ReplayLog {
  stoppedAtTarget = false;
  endedBeforeTarget = false;
  /** The time of the last replayed commit, to the microsecond and in a form that is valid as a `targetTime`. */
  lastCommit: string | undefined;
  fetchFailure: string | undefined;
  private storeOutput = '';

  read(line: string): void {
    if (/^LOG: +recovery stopping /.test(line)) this.stoppedAtTarget = true;
    if (/^FATAL: +recovery ended before configured recovery target/.test(line)) this.endedBeforeTarget = true;
    if (/^FATAL: +could not restore file/.test(line)) this.fetchFailure = this.storeOutput || line;
    this.storeOutput = /^[A-Z]+: {2}/.test(line) ? '' : `${this.storeOutput}${line}\n`.slice(-8192);
    const time = /^LOG: +last completed transaction was at log time (.*)/.exec(line)?.[1];
    if (time) this.lastCommit = time;
  }

  get lastCommitAt(): number | undefined {
    return this.lastCommit === undefined ? undefined : parseTargetTime(this.lastCommit);
  }
}

/**
 * Replays WAL onto the restored files, promotes the server, runs `work`, and leaves the server stopped. If any WAL up
 * to the target is missing, it throws rather than accept an earlier state.
 */
export async function recoverAndPromote<T>(
  { destination, lineage, backup, targetTime }: Recovery,
  options: PrivateServerOptions,
  progress: Progress,
  signal: AbortSignal,
  work: (server: PrivateServer, lastCommitAt: number | undefined) => Promise<T>,
): Promise<T> {
  const { store } = destination.access;
  const { lastSegment, history } = lineage;
  const fetcher = new WalFetcher(options.runDir, options.dataDir);
  const repositories = lineage.repositories
    .map(({ repository }) => repository)
    .filter(({ name }) => name >= backup.repository.name);
  fetcher.setRepositories(destination, repositories, { lastSegment, failuresAreFatal: true });

  const replayLog = new ReplayLog();
  const onLine = (line: string): void => {
    replayLog.read(line);
    const segment = /restored log file "([0-9A-F]{24})"/.exec(line)?.[1];
    if (segment) progress(`Replaying WAL: at ${segment}, and the archive ends at ${lastSegment}.`);
  };
  const requireAllWal = async (): Promise<void> => {
    if (replayLog.stoppedAtTarget || (targetTime && parseTargetTime(targetTime) <= (replayLog.lastCommitAt ?? 0)))
      return;
    const { fetched: lastFetched } = await fetcher.readLastFetches();
    if (lastFetched !== lastSegment) {
      const where = lastFetched
        ? `in or after the segment ${lastFetched}`
        : `at the start of the backup ${backup.label}`;
      const message = `WAL in ${store.destination} is missing or damaged ${where}, though it goes on to ${lastSegment}.`;
      const latestTarget = replayLog.lastCommit ?? formatIsoTime(backup.finishedAt);
      throw new BlockedError('WalMissing', `${message} The latest targetTime before the gap is ${latestTarget}.`);
    }
    // No commit after the target was replayed, so only a later backup can prove that the archive is complete up to it.
    const completeUntil = Math.max(getLastBackupEnd(lineage), replayLog.lastCommitAt ?? 0);
    if (targetTime !== undefined && parseTargetTime(targetTime) > completeUntil) {
      throw buildOutsideWindowError(
        parseTargetTime(targetTime),
        store.destination,
        describeWindow(lineage, completeUntil),
      );
    }
  };

  const replay = (target: string | undefined): Promise<T> => {
    const parameters = {
      ...options.parameters,
      max_prepared_transactions: Math.max(
        MIN_PREPARED_TRANSACTIONS,
        Number(options.parameters.max_prepared_transactions),
      ),
      restore_command: fetcher.command,
      recovery_target_timeline: history.at(-1)?.timeline ?? 1,
      recovery_target_action: 'promote',
      // PostgreSQL does not know the names of time zones yet while it reads its settings.
      ...(target && { recovery_target_time: target.replace('T', ' ').replace('Z', '+00') }),
    };
    return withPrivateServer({ ...options, parameters, onLine }, signal, async (server) => {
      await requireAllWal();
      return work(server, replayLog.lastCommitAt);
    });
  };

  try {
    return await replay(targetTime);
  } catch (error) {
    if (replayLog.fetchFailure !== undefined) throw explainFailure(replayLog.fetchFailure, store);
    if (!replayLog.endedBeforeTarget) throw error;
  }
  // The WAL ended before the target. If none is missing, replaying all of it gives the state at the target.
  await requireAllWal();
  return replay(undefined);
}
