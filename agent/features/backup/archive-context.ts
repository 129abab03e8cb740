import { getErrorMessage } from '../../../kube/errors';
import { pause } from '../../../kube/retry';
import type { BackupCondition, BackupConfig } from '../../../lib/api/wire/backup';
import type { Instance } from '../../postgres/instance';
import type { Log } from '../../runtime/log';
import { StoreError } from '../../store/store-error';
import type { WalLine } from '../../store/wal-line';
import type { Archive } from './archive';

const ENDING_MS = 1000;

export type BackupEvent =
  | 'BackupStarted'
  | 'BackupCompleted'
  | 'BackupFailed'
  | 'BackupsExpired'
  | 'BackupKeyRotated'
  | 'DamagedPages'
  | 'WalGap';

/** Counts over the life of the agent. */
export interface Tally {
  segments: number;
  archiveFailures: number;
  backupFailures: number;
}

/** What the archiver and the backup runner share, for one term as the primary and one destination. */
export interface ArchiveContext {
  readonly instance: Instance;
  readonly archive: Archive;
  readonly line: WalLine;
  readonly tally: Tally;
  readonly log: Log;
  /** Aborts when either ends. */
  readonly signal: AbortSignal;
  config(): BackupConfig;
  /** The end of this server's WAL, and of that part which enough standbys hold. */
  positions(): { readonly own: number; readonly held: number };
  event(reason: BackupEvent, message: string): void;
}

export function failureOf(error: unknown, otherwise: string): BackupCondition {
  return { ok: false, reason: error instanceof StoreError ? error.reason : otherwise, message: getErrorMessage(error) };
}

/** A server that stops fails the work under way a moment before its term is seen to end. That is no fault to report. */
export async function isEnding({ instance, signal }: ArchiveContext): Promise<boolean> {
  await pause(ENDING_MS, signal);
  return signal.aborted || !instance.server.ready;
}
