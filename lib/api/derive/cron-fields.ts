// Parses cron schedules. This file is separate from cron.ts because the constructs parse schedules too, and their
// package does not depend on croner.

const MONTHS = ['jan', 'feb', 'mar', 'apr', 'may', 'jun', 'jul', 'aug', 'sep', 'oct', 'nov', 'dec'];
const WEEKDAYS = ['sun', 'mon', 'tue', 'wed', 'thu', 'fri', 'sat'];

interface Field {
  readonly first: number;
  readonly size: number;
  readonly names?: readonly string[];
}

const FIELDS: readonly Field[] = [
  { first: 0, size: 60 },
  { first: 0, size: 24 },
  { first: 1, size: 31 },
  { first: 1, size: 12, names: MONTHS },
  { first: 0, size: 7, names: WEEKDAYS },
];

/** The minutes, hours, days, months and weekdays that a valid schedule names. */
export function parseCronValues(schedule: string): number[][] {
  const parts = schedule.toLowerCase().split(/ +/);
  return FIELDS.map((field, index) => expandField(parts[index] ?? '*', field));
}

/**
 * Whether a date must match both the day of the month and the weekday. As in cron, both must match if either field
 * starts with `*`. Otherwise one match is enough.
 */
export function needsBothDays(schedule: string): boolean {
  const [, , day = '*', , weekday = '*'] = schedule.split(/ +/);
  return day.startsWith('*') || weekday.startsWith('*');
}

/**
 * Expands a field into the list of its values. The CRD's pattern has to accept a range that wraps, such as `22-2`, and
 * a step larger than the field. croner refuses both, but accepts the expanded list.
 */
function expandField(part: string, { first, size, names = [] }: Field): number[] {
  const parseValue = (text: string): number => (names.includes(text) ? names.indexOf(text) + first : Number(text));
  const values = part.split(',').flatMap((item) => {
    const [range = '', step = '1'] = item.split('/');
    const [from = first, to = from] = range === '*' ? [first, first + size - 1] : range.split('-').map(parseValue);
    const count = Math.floor((to - from + (to < from ? size : 0)) / Number(step)) + 1;
    return Array.from({ length: count }, (_, index) => first + ((from - first + index * Number(step)) % size));
  });
  return [...new Set(values)];
}

const MAX_DAYS_IN_MONTH = [31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];

/**
 * Whether a schedule names only dates that do not exist, such as 30 February. The weekday does not matter, since every
 * real date falls on every weekday in some year.
 */
export function isImpossibleSchedule(schedule: string): boolean {
  const [, , days = [], months = []] = parseCronValues(schedule);
  return needsBothDays(schedule) && months.every((month) => Math.min(...days) > (MAX_DAYS_IN_MONTH[month - 1] ?? 0));
}
