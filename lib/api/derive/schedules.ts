import type { Advice } from '../schema/rules';
import type { FieldError } from '../schema/validation';
import type { ClusterSpec } from '../v1/cluster/kind';
import { isImpossibleSchedule, needsBothDays, parseCronValues } from './cron-fields';

type Schedules = Pick<ClusterSpec, 'backup' | 'maintenance'>;

/** Finds the schedules in a valid spec that never run, or that run less often than they seem to. */
export function findScheduleErrors(spec: Schedules): FieldError[] {
  return checkSchedules(spec, (schedule) => (isImpossibleSchedule(schedule) ? NEVER : describeChange(schedule)));
}

/** The schedules that run less often than under Howdah 0.1, which treated only a lone `*` as a wildcard. */
export function findChangedSchedules(spec: Schedules): FieldError[] {
  return checkSchedules(spec, describeChange);
}

const NEVER: Advice = { problem: 'names a date that never comes', fix: 'Choose a day that the month has.' };

function checkSchedules(
  { backup, maintenance }: Schedules,
  check: (schedule: string) => Advice | undefined,
): FieldError[] {
  const schedules = {
    'spec.backup.schedule': backup?.schedule,
    'spec.backup.verification.schedule': backup?.verification?.schedule,
    'spec.maintenance.scrubSchedule': maintenance?.scrubSchedule,
  };
  return Object.entries(schedules).flatMap(([field, value]) => {
    // Most schedules have `*` as the day of the month, and then cannot have either problem. Skipping them saves time in
    // a large fleet.
    const advice = value === undefined || /^\S+ +\S+ +\* /.test(value) ? undefined : check(value);
    return advice ? [{ field, value, ...advice }] : [];
  });
}

function describeChange(schedule: string): Advice | undefined {
  const [minute, hour, day = '*', month, weekday = '*'] = schedule.split(/ +/);
  if (day === '*' || weekday === '*' || !needsBothDays(schedule)) return undefined;
  const [, , days = [], , weekdays = []] = parseCronValues(schedule);
  const everyDay = days.length === 31;
  const everyWeekday = weekdays.length === 7;
  if (everyDay && everyWeekday) return undefined;
  const spell = (dayField: string, weekdayField: string): string =>
    `"${[minute, hour, dayField, month, weekdayField].join(' ')}"`;
  const earlier = spell(day.replace(/^\*/, '1-31'), weekday.replace(/^\*/, '0-6'));
  const plain = everyDay ? spell('*', weekday) : everyWeekday ? spell(day, '*') : undefined;
  return {
    problem: 'runs only on dates that match both its day and its weekday, as in cron. Howdah 0.1 ran it on either',
    fix: `To run it as before, write ${earlier}.${plain ? ` If that is what you mean, write ${plain}.` : ''}`,
  };
}
