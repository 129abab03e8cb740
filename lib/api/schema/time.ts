import type { z } from 'zod';
import { text } from './fields';
import { matches, withRules } from './rules';

const milliseconds: Record<string, number> = { ms: 1, s: 1e3, m: 6e4, h: 36e5, d: 864e5, w: 6048e5 };

/** The milliseconds in a duration such as `4s` or `30d`. */
export function parseDuration(duration: string): number {
  const [, digits, unit = ''] = /^(\d+)([a-z]+)$/.exec(duration) ?? [];
  const multiplier = milliseconds[unit];
  if (multiplier === undefined) throw new Error(`"${duration}" is not a duration.`);
  return Number(digits) * multiplier;
}

const SHORT_DURATION = /^\d{1,6}(ms|s|m)$/;

export function durationBetween(minimum: string, maximum: string, example: string): z.ZodString {
  const format = matches(SHORT_DURATION);
  const fix = `Write it like ${example}.`;
  return withRules(text(SHORT_DURATION, 16, { problem: 'must be a whole number of ms, s or m', fix }), {
    holds: (self) => parseDuration(self) >= parseDuration(minimum) && parseDuration(self) <= parseDuration(maximum),
    cel: `!${format.cel} || (duration(self) >= duration('${minimum}') && duration(self) <= duration('${maximum}'))`,
    problem: `must be from ${minimum} to ${maximum}`,
    fix,
  }).meta({ unit: 'duration' });
}

export const days = text(/^[1-9]\d{0,3}[dw]$/, 16, {
  problem: 'must be a whole number of days or weeks',
  fix: 'Write it like 30d or 4w.',
}).meta({ unit: 'days' });

const WEEKDAY = 'Sun|Mon|Tue|Wed|Thu|Fri|Sat';
const cronValues = [
  '[0-5]?\\d',
  '[01]?\\d|2[0-3]',
  '0?[1-9]|[12]\\d|3[01]',
  '0?[1-9]|1[0-2]|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec',
  `[0-7]|${WEEKDAY}`,
];

function buildCronFieldPattern(value: string): string {
  const item = `((\\*|(${value})-(${value}))(/[1-9]\\d?)?|${value})`;
  return `${item}(,${item})*`;
}

export const cronSchedule = text(new RegExp(`^${cronValues.map(buildCronFieldPattern).join(' +')}$`, 'i'), 128, {
  problem: 'must be a cron schedule of five fields: minute, hour, day, month and weekday',
  fix: 'Write it like "0 2 * * *".',
}).meta({ unit: 'cron' });

const MOMENT = `(${WEEKDAY}):([01]\\d|2[0-3]):[0-5]\\d`;

export const weeklyWindow = text(new RegExp(`^${MOMENT}-${MOMENT}$`), 32, {
  problem: 'must be a start and an end, each a weekday and a time',
  fix: 'Write it like Sun:03:00-Sun:04:00.',
});
