import { nextCronTime } from '../../../lib/api/derive/cron';
import type { BackupConfig, RequestedBackup } from '../../../lib/api/wire/backup';
import type { Backup } from '../../store/catalog';

/** The repository in use is the only memory, so a new primary decides as the old one would have. */
export interface ExistingBackups {
  /** Those that can be restored, oldest first. */
  readonly usable: readonly Backup[];
  /** The one that pgBackRest would build on, usable or not. */
  readonly latest: Backup | undefined;
}

export interface DueBackup {
  readonly full: boolean;
  /** Ends the sentence "Taking a backup, since ...". */
  readonly cause: string;
  readonly request?: RequestedBackup;
}

type Policy = Pick<BackupConfig, 'schedule' | 'fullEveryMs' | 'retentionMs'>;

/** A weekly full backup that began a few seconds after its slot must count as a week old at the next. */
const FULL_BACKUP_TOLERANCE_MS = 30 * 60_000;

/** Any backup that begins at or after a slot serves it, and every slot before. */
export function findDueBackup(
  { usable, latest }: ExistingBackups,
  policy: Policy,
  request: (RequestedBackup & { readonly cause?: string }) | undefined,
  now: number,
): DueBackup | undefined {
  const last = usable.at(-1);
  const hasBase = last !== undefined && last.id === latest?.id;
  if (request) {
    const { type, cause = 'a PostgreSQLBackup asks for one' } = request;
    return { full: type === 'Full' || !hasBase, cause, request };
  }
  if (!last) return { full: true, cause: 'the repository has none' };
  if (now < (nextCronTime(policy.schedule, last.startedAt) ?? Infinity)) return undefined;
  const lastFullAt = usable.findLast(({ full }) => full)?.startedAt ?? -Infinity;
  const fullIsDue = now - lastFullAt >= Math.min(policy.fullEveryMs, policy.retentionMs) - FULL_BACKUP_TOLERANCE_MS;
  return { full: fullIsDue || !hasBase, cause: 'the schedule asks for one' };
}
