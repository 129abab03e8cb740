import { Cron } from 'croner';
import { cronValues, needsBothDays, neverComes } from './cron-fields';

/** Callers poll with the same question, and the search for a rare date takes milliseconds. */
let last: { question: string; time: number | undefined } | undefined;

/**
 * The first time after `after` that a schedule names, in milliseconds. `undefined` for a date that never comes, such
 * as 30 February.
 */
export function nextCronTime(schedule: string, after: number): number | undefined {
  const question = `${schedule} ${after}`;
  if (last?.question === question) return last.time;
  const plain = cronValues(schedule).map((values) => values.join(','));
  const cron = new Cron(plain.join(' '), { utcOffset: 0, domAndDow: needsBothDays(schedule) });
  last = { question, time: neverComes(schedule) ? undefined : cron.nextRun(new Date(after))?.getTime() };
  return last.time;
}
