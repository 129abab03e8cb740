import { Cron } from 'croner';
import { isImpossibleSchedule, needsBothDays, parseCronValues } from './cron-fields';

/** The last result is cached, since callers poll with the same arguments and a rare date takes milliseconds to find. */
let last: { key: string; time: number | undefined } | undefined;

/**
 * Returns the first time after `after` at which a schedule is due, in milliseconds since the epoch. Returns `undefined`
 * for a date that never comes, such as 30 February.
 */
export function nextCronTime(schedule: string, after: number): number | undefined {
  const key = `${schedule} ${after}`;
  if (last?.key === key) return last.time;
  const plain = parseCronValues(schedule).map((values) => values.join(','));
  const cron = new Cron(plain.join(' '), { utcOffset: 0, domAndDow: needsBothDays(schedule) });
  last = { key, time: isImpossibleSchedule(schedule) ? undefined : cron.nextRun(new Date(after))?.getTime() };
  return last.time;
}
