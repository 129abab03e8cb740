const MINUTE_MS = 60_000;
const WEEK_MS = 7 * 24 * 60 * MINUTE_MS;
const WEEKDAYS = ['Sun', 'Mon', 'Tue', 'Wed', 'Thu', 'Fri', 'Sat'];
const A_SUNDAY = Date.UTC(1970, 0, 4);

export type WindowState =
  | { readonly open: true; /** Left out if it never closes. */ readonly closesAt?: Date }
  | { readonly open: false; readonly opensAt: Date };

/**
 * Tells whether a window such as `Sat:23:00-Sun:01:00` is open. Times are in UTC, and a window includes its start but
 * not its end. If there is no window, or it ends where it starts, it is always open.
 */
export function getWindowState(window: string | undefined, now: Date): WindowState {
  const [start, end] = window?.split('-').map(offsetInWeek) ?? [];
  if (start === undefined || end === undefined || start === end) return { open: true };
  const next = (offset: number): Date => {
    const elapsed = (((now.getTime() - A_SUNDAY - offset) % WEEK_MS) + WEEK_MS) % WEEK_MS;
    return new Date(now.getTime() - elapsed + WEEK_MS);
  };
  const opensAt = next(start);
  const closesAt = next(end);
  return closesAt < opensAt ? { open: true, closesAt } : { open: false, opensAt };
}

/**
 * Builds the status message for work that waits for the window. The text stays the same until the window opens, so the
 * status is not rewritten during the wait.
 */
export function describeWindowWait(window: string | undefined, opensAt: Date): string {
  return `The maintenance window ${window} opens at ${opensAt.toISOString().replace('.000', '')}.`;
}

function offsetInWeek(moment: string): number {
  const [day = '', hour, minute] = moment.split(':');
  return ((WEEKDAYS.indexOf(day) * 24 + Number(hour)) * 60 + Number(minute)) * MINUTE_MS;
}
