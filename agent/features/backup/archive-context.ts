import { getErrorMessage } from '../../../kube/errors';
import { pause } from '../../../kube/retry';
import type { BackupCondition, BackupConfig } from '../../../lib/api/wire/backup';
import type { Instance } from '../../postgres/instance';
import type { Log } from '../../runtime/log';
import { StoreError } from '../../store/store-error';
import type { WalLayout } from '../../store/wal-line';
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

/** Counts over the life of the agent. */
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
  /** Aborts when either ends. */
  readonly signal: AbortSignal;
  config(): BackupConfig;
  /** The end of this server's WAL, and of that part which enough standbys hold. */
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

/** A server that stops fails the work under way a moment before its term is seen to end. That is no fault to report. */
export async function isShuttingDown({ instance, signal }: ArchiveContext): Promise<boolean> {
  await pause(SHUTDOWN_GRACE_MS, signal);
  return signal.aborted || !instance.server.ready;
}
