import { Cron } from 'croner';
import { isImpossibleSchedule, needsBothDays, parseCronValues } from './cron-fields';

/** Callers poll with the same arguments, and the search for a rare date takes milliseconds. */
let last: { key: string; time: number | undefined } | undefined;

/**
 * The first time after `after` that a schedule names, in milliseconds. `undefined` for a date that never comes, such
 * as 30 February.
 */
export function nextCronTime(schedule: string, after: number): number | undefined {
  const key = `${schedule} ${after}`;
  if (last?.key === key) return last.time;
  const plain = parseCronValues(schedule).map((values) => values.join(','));
  const cron = new Cron(plain.join(' '), { utcOffset: 0, domAndDow: needsBothDays(schedule) });
  last = { key, time: isImpossibleSchedule(schedule) ? undefined : cron.nextRun(new Date(after))?.getTime() };
  return last.time;
}
