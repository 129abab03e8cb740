import type { Policy } from './policy';
import type { Pressure } from './pressure';
import { ANSWER_TIMEOUT_MS } from './readings';

/** The share of samples that must be high, so that a spike adds no replica and a dip does not prevent one. */
const MIN_HIGH_SHARE = 0.75;

/** An unbroken run of samples, all of the same spec and number of instances. Times are monotonic. */
export interface Trend {
  readonly latest: Pressure;
  readonly at: number;
  readonly since: number;
  /** The samples of the last `upMs`. */
  readonly recent: readonly { readonly at: number; readonly high: boolean }[];
  /** Since when every sample has been low. */
  readonly lowSince: number | undefined;
}

export function isFresh({ at }: Trend, now: number, { intervalMs }: Policy): boolean {
  return now - at <= 2 * (intervalMs + ANSWER_TIMEOUT_MS);
}

/** After a gap, nothing is known of the time in between, so the run begins again. */
export function extendTrend(trend: Trend | undefined, latest: Pressure, at: number, policy: Policy): Trend {
  const run = trend && isFresh(trend, at, policy) ? trend : undefined;
  const recent = (run?.recent ?? []).filter((sample) => at - sample.at <= policy.upMs);
  return {
    latest,
    at,
    since: run?.since ?? at,
    recent: [...recent, { at, high: latest.kind === 'high' }],
    lowSince: latest.kind === 'low' ? (run?.lowSince ?? at) : undefined,
  };
}

export function hasStayedHigh({ at, since, recent }: Trend, { upMs }: Policy): boolean {
  const high = recent.filter((sample) => sample.high).length;
  return at - since >= upMs && high > 1 && high >= MIN_HIGH_SHARE * recent.length;
}

export function hasStayedLow({ at, lowSince = at }: Trend, { downMs }: Policy): boolean {
  return at - lowSince >= downMs;
}
