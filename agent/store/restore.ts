import { availableParallelism } from 'node:os';
import { parseTargetTime } from '../../lib/api/v1/cluster/sources';
import { type PrivateServer, type PrivateServerOptions, withPrivateServer } from '../postgres/server/private-server';
import { mebibytes, type Progress } from '../runtime/progress';
import { BlockedError } from './blocked-error';
import { type Backup, isoTime } from './catalog';
import type { Destination } from './destination';
import { describeWindow, lastBackupEnd, outsideWindow, type RestorePoint } from './lineage';
import { explainFailure } from './store-access';
import { WalFetcher } from './wal-fetcher';

/** The WAL may hold more prepared transactions than the spec allows now. */
const PREPARED_TRANSACTIONS = 1024;

export interface Recovery extends RestorePoint {
  readonly destination: Destination;
  readonly targetTime?: string;
}

/** Fills an empty data directory with a backup's files. They are not consistent before its WAL is replayed. */
export async function restoreFiles(
  destination: Destination,
  backup: Backup,
  dataDir: string,
  progress: Progress,
  signal: AbortSignal,
): Promise<void> {
  const onProgress = (percent: number): void =>
    progress(`Restoring the backup ${backup.label}: ${percent}% of ${mebibytes(backup.databaseBytes)}.`);
  onProgress(0);
  const workers = Math.min(4, availableParallelism());
  const args = [`--pg1-path=${dataDir}`, `--set=${backup.label}`, `--process-max=${workers}`, 'restore'];
  await destination.run([backup.repository], args, { signal, onProgress });
}

/** What the server's log has told of its recovery. */
class ReplayLog {
  stoppedAtTarget = false;
  endedBeforeTarget = false;
  /** To the microsecond, as a `targetTime`. */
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
 * Replays WAL onto restored files, promotes, does the work, and leaves the server stopped. It fails, and never promotes
 * early, if any WAL up to the target is missing.
 */
export async function recover<T>(
  { destination, lineage, backup, targetTime }: Recovery,
  options: PrivateServerOptions,
  progress: Progress,
  signal: AbortSignal,
  work: (server: PrivateServer, lastCommitAt: number | undefined) => Promise<T>,
): Promise<T> {
  const { store } = destination.access;
  const { lastSegment, history } = lineage;
  const fetcher = new WalFetcher(options.runDir, options.dataDir);
  const later = lineage.repositories
    .map(({ repository }) => repository)
    .filter(({ name }) => name >= backup.repository.name);
  fetcher.aim(destination, later, { lastSegment, failuresAreFatal: true });

  const seen = new ReplayLog();
  const onLine = (line: string): void => {
    seen.read(line);
    const segment = /restored log file "([0-9A-F]{24})"/.exec(line)?.[1];
    if (segment) progress(`Replaying WAL: at ${segment}, and the archive ends at ${lastSegment}.`);
  };
  const requireAllWal = async (): Promise<void> => {
    if (seen.stoppedAtTarget || (targetTime && parseTargetTime(targetTime) <= (seen.lastCommitAt ?? 0))) return;
    const { fetched: reached } = await fetcher.fetches();
    if (reached !== lastSegment) {
      const where = reached ? `in or after the segment ${reached}` : `at the start of the backup ${backup.label}`;
      const message = `WAL in ${store.destination} is missing or damaged ${where}, though it goes on to ${lastSegment}.`;
      const most = seen.lastCommit ?? isoTime(backup.finishedAt);
      throw new BlockedError('WalMissing', `${message} The latest targetTime before the gap is ${most}.`);
    }
    // With no later commit to show it, only a backup proves that nothing before the target is still to be archived.
    const proven = Math.max(lastBackupEnd(lineage), seen.lastCommitAt ?? 0);
    if (targetTime !== undefined && parseTargetTime(targetTime) > proven) {
      throw outsideWindow(parseTargetTime(targetTime), store.destination, describeWindow(lineage, proven));
    }
  };

  const replay = (target: string | undefined): Promise<T> => {
    const parameters = {
      ...options.parameters,
      max_prepared_transactions: Math.max(PREPARED_TRANSACTIONS, Number(options.parameters.max_prepared_transactions)),
      restore_command: fetcher.command,
      recovery_target_timeline: history.at(-1)?.timeline ?? 1,
      recovery_target_action: 'promote',
      // PostgreSQL knows no names of time zones while it reads its settings.
      ...(target && { recovery_target_time: target.replace('T', ' ').replace('Z', '+00') }),
    };
    return withPrivateServer({ ...options, parameters, onLine }, signal, async (server) => {
      await requireAllWal();
      return work(server, seen.lastCommitAt);
    });
  };

  try {
    return await replay(targetTime);
  } catch (error) {
    if (seen.fetchFailure !== undefined) throw explainFailure(seen.fetchFailure, store);
    if (!seen.endedBeforeTarget) throw error;
  }
  await requireAllWal();
  return replay(undefined);
}
