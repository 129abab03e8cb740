import { getErrorMessage } from '../../../kube/errors';
import { pause } from '../../../kube/retry';
import type { BackupCondition, BackupConfig } from '../../../lib/api/wire/backup';
import type { Instance } from '../../postgres/instance';
import type { Log } from '../../runtime/log';
import { StoreError } from '../../store/errors';
import type { WalLayout } from '../../store/wal-segments';
import type { Archive } from './archive';

const SHUTDOWN_GRACE_MS = 1000;

export type BackupEvent =
  | 'BackupStarted'
  | 'BackupCompleted'
  | 'BackupFailed'
  | 'BackupsExpired'
  | 'BackupKeyRotated'
  | 'DamagedPages'
  | 'WalGap';

/** Totals since the agent started, for its metrics. */
export interface BackupCounters {
  segments: number;
  archiveFailures: number;
  backupFailures: number;
}

/** What the archiver and the backup runner share, for one term as the primary and one destination. */
export interface ArchiveContext {
  readonly instance: Instance;
  readonly archive: Archive;
  readonly layout: WalLayout;
  readonly counters: BackupCounters;
  readonly log: Log;
  /** Aborts when the term ends or the destination changes. */
  readonly signal: AbortSignal;
  config(): BackupConfig;
  /** Returns the end of this server's WAL, and the LSN up to which enough synchronous standbys have flushed it. */
  getLsns(): { readonly currentLsn: number; readonly replicatedLsn: number };
  recordEvent(reason: BackupEvent, message: string): void;
}

export function buildFailureCondition(error: unknown, fallbackReason: string): BackupCondition {
  return {
    ok: false,
    reason: error instanceof StoreError ? error.reason : fallbackReason,
    message: getErrorMessage(error),
  };
}

/**
 * Whether a failure was caused by a shutdown, and so should not be reported. When the server stops, running work fails
 * shortly before the end of the term is noticed, so this waits a moment before it answers.
 */
export async function isShuttingDown({ instance, signal }: ArchiveContext): Promise<boolean> {
  await pause(SHUTDOWN_GRACE_MS, signal);
  return signal.aborted || !instance.server.ready;
}
