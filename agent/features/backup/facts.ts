import { nextCronTime } from '../../../lib/api/derive/cron';
import type { BackupReport } from '../../../lib/api/wire/backup';
import { isoTime, summarizeBackup } from '../../store/catalog';
import type { ArchiveView } from './archive';

/**
 * Builds the part of the report that describes the backups and the recovery window.
 *
 * @param archivedUntil The time up to which this primary has archived WAL, if it has archived any.
 */
export function buildBackupFacts(
  { usable, current, targets, keySecret }: ArchiveView,
  schedule: string,
  archivedUntil: number | undefined,
): NonNullable<BackupReport['facts']> {
  const first = usable[0];
  const last = usable.at(-1);
  const nextAt = last && nextCronTime(schedule, last.startedAt);
  // After a restore or a gap, the WAL being archived continues no backup until the next backup is taken.
  const isWalContinuous =
    last && archivedUntil !== undefined && targets.some(({ repository }) => repository.name === last.repository.name);
  return {
    earliestRecoverableTime: first && isoTime(first.finishedAt),
    latestRecoverableTime: isWalContinuous ? isoTime(Math.max(archivedUntil, last.finishedAt)) : undefined,
    count: usable.length,
    last: last && summarizeBackup(last),
    nextAt: nextAt === undefined ? undefined : isoTime(nextAt),
    keyCreatedAt: current.repository.encrypted ? isoTime(current.repository.createdAt) : undefined,
    archiveKeySecret: keySecret,
  };
}
