import { nextCronTime } from '../../../lib/api/derive/cron';
import type { BackupReport } from '../../../lib/api/wire/backup';
import { isoTime, summaryOf } from '../../store/catalog';
import type { ArchiveView } from './archive';

/** @param reached The time up to which this primary has archived, once it has. */
export function factsOf(
  { usable, current, targets, keySecret }: ArchiveView,
  schedule: string,
  reached: number | undefined,
): NonNullable<BackupReport['facts']> {
  const [first, last] = [usable[0], usable.at(-1)];
  const nextAt = last && nextCronTime(schedule, last.startedAt);
  // After a restore or a gap, the WAL leads on from no backup until the next is taken.
  const continued =
    last && reached !== undefined && targets.some(({ repository }) => repository.name === last.repository.name);
  return {
    earliestRecoverableTime: first && isoTime(first.finishedAt),
    latestRecoverableTime: continued ? isoTime(Math.max(reached, last.finishedAt)) : undefined,
    count: usable.length,
    last: last && summaryOf(last),
    nextAt: nextAt === undefined ? undefined : isoTime(nextAt),
    keyCreatedAt: current.repository.encrypted ? isoTime(current.repository.createdAt) : undefined,
    archiveKeySecret: keySecret,
  };
}
