import fc from 'fast-check';
import { nextCronTime } from '../../../../lib/api/derive/cron';
import { parseCronValues } from '../../../../lib/api/derive/cron-fields';
import { findScheduleErrors } from '../../../../lib/api/derive/schedules';
import { cronSchedule } from '../../../../lib/api/schema/time';

const at = (time: string) => Date.parse(`2026-03-${time}Z`);
/** This day is a Sunday. */
const after = at('01T02:00:03');

test.each([
  ['0 2 * * *', '02T02:00'],
  ['*/15  * * * *', '01T02:15'],
  ['0 0 * mar MON-fri', '02T00:00'],
  ['0 0 * * 7', '08T00:00'],
  ['0 0 5 * Tue', '03T00:00'],
  ['0 22-1 * * Fri-Mon', '01T22:00'],
  ['*/90 * * * *', '01T03:00'],
])('%s is next due at %s in UTC', (schedule, expected) => {
  expect(nextCronTime(schedule, after)).toBe(at(expected));
});

test('every schedule that the schema accepts can be evaluated', () => {
  const field = (min: number, max: number) => {
    const value = fc.integer({ min, max });
    const range = fc.oneof(
      fc.constant('*'),
      fc.tuple(value, value).map((ends) => ends.join('-')),
    );
    const item = fc.oneof(
      value,
      range,
      fc.tuple(range, fc.integer({ min: 1, max: 99 })).map((all) => all.join('/')),
    );
    return fc.array(item, { minLength: 1, maxLength: 2 }).map((items) => items.join(','));
  };
  const schedules = fc.tuple(field(0, 59), field(0, 23), field(1, 31), field(1, 12), field(0, 7));
  fc.assert(
    fc.property(schedules, (fields) => {
      const schedule = cronSchedule.parse(fields.join(' '));
      expect(nextCronTime(schedule, after) ?? Infinity).toBeGreaterThan(after);
    }),
    { seed: 4, numRuns: 300 },
  );
});

test('a date that never comes has no next time', () => {
  expect(nextCronTime('0 0 30 2 *', after)).toBeUndefined();
});

test.each([
  ['0 0 */1 * 1', ['02', '09', '16']],
  ['0 0 */2 * Mon', ['09', '23']],
  ['0 0 *,5 * 1', ['02', '09', '16']],
  ['0 0 10-20 * */7', ['15']],
  ['0 0 1-31/2 * Mon', ['02', '03', '05']],
  ['0 0 4 * 0-6', ['02', '03', '04']],
])('the day and the weekday of %s combine as in cron', (schedule, days) => {
  let time = after;
  expect(days.map(() => (time = nextCronTime(schedule, time)!))).toEqual(days.map((day) => at(`${day}T00:00`)));
});

test('the next date is the first that a walk through the calendar finds', () => {
  const days = fc.constantFrom('*', '*/1', '*/2', '*/30', '*/99', '29', '31', '30-2', '1-31');
  const months = fc.constantFrom('*', '2', '2,4', '*/5', '12');
  const weekdays = fc.constantFrom('*', '*/1', '*/7', '1', '5-1', '0-6');
  const walks = fc.property(days, months, weekdays, (day, month, weekday) => {
    const schedule = `0 0 ${day} ${month} ${weekday}`;
    const [, , byDay, byMonth, byWeekday] = parseCronValues(schedule);
    const matches = (date: Date): boolean => {
      const hits = [byDay!.includes(date.getUTCDate()), byWeekday!.includes(date.getUTCDay())];
      const both = day[0] === '*' || weekday[0] === '*';
      return byMonth!.includes(date.getUTCMonth() + 1) && (both ? hits.every(Boolean) : hits.some(Boolean));
    };
    const date = new Date(at('02T00:00'));
    while (date.getUTCFullYear() < 2060 && !matches(date)) date.setUTCDate(date.getUTCDate() + 1);
    expect(nextCronTime(schedule, after)).toBe(matches(date) ? date.getTime() : undefined);
  });
  fc.assert(walks, { seed: 5, numRuns: 300, examples: [['29', '2', '*/7']] });
});

test.each([
  ['0 0 */1 * 1', 'To run it as before, write "0 0 1-31/1 * 1". If that is what you mean, write "0 0 * * 1".'],
  ['0 0 5 * */1', 'To run it as before, write "0 0 5 * 0-6/1". If that is what you mean, write "0 0 5 * *".'],
  ['0 0 */2 * Mon', 'To run it as before, write "0 0 1-31/2 * Mon".'],
  ...['0 0 */2 * *', '0 0 * * */2', '0 0 1 * 1', '0 0 */1 * */1'].map((schedule) => [schedule, undefined]),
])('%s causes a warning only if it ran on other days before', (schedule, fix) => {
  const fixes = findScheduleErrors({ backup: { schedule } }).map((error) => error.fix);
  expect(fixes).toEqual(fix ? [fix] : []);
});
