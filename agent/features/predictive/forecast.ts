import { estimateSlope, findSteadyRise, type History, type Timed } from './trend';

const HORIZON_SECONDS = 365 * 86_400;
/** Growth of less than this share of the capacity within a window is treated as noise. */
const MIN_GROWTH_RATIO = 0.005;
/** PostgreSQL refuses new IDs this far from wraparound: 3 million from version 14, and 1 million before. */
const MAX_ID_AGE = 2 ** 31 - 3_000_000;

export interface DiskSample extends Timed {
  /** Includes `walBytes`. */
  readonly usedBytes: number;
  readonly walBytes: number;
  readonly capacityBytes: number;
}

export interface WalBounds {
  /** The size at which WAL levels off under load: `max_wal_size` plus the WAL that is kept for `pg_rewind`. */
  readonly plateauBytes: number;
  readonly segmentBytes: number;
}

export interface DiskForecast {
  readonly seconds: number;
  readonly bytesPerSecond: number;
  readonly steadySeconds: number;
}

/**
 * Forecasts when the volume will be full. WAL is fitted separately from the other data, since it grows only up to its
 * bounds, and then rises and falls with each checkpoint. WAL far beyond those bounds is being retained for the archive
 * or a slot, and counts as growth.
 */
export function forecastDisk(history: History<DiskSample>, bounds: WalBounds): DiskForecast | undefined {
  const { latest } = history;
  if (!latest) return undefined;
  const maxBoundedWal = 1.25 * bounds.plateauBytes + 2 * bounds.segmentBytes;
  const boundedWalBytes = ({ walBytes }: DiskSample): number => Math.min(walBytes, maxBoundedWal);
  const growingBytes = (sample: DiskSample): number => sample.usedBytes - boundedWalBytes(sample);
  const trend = findSteadyRise(history, growingBytes, MIN_GROWTH_RATIO * latest.capacityBytes);
  if (!trend) return undefined;

  // The volume runs full when WAL peaks before a checkpoint, so the peak counts and not the latest size.
  const peakWal = Math.max(...[...trend.samples, latest].map(boundedWalBytes));
  const freeBytes = latest.capacityBytes - growingBytes(latest) - peakWal;
  const whileWalGrows = freeBytes / (trend.perSecond + Math.max(0, estimateSlope(trend.samples, boundedWalBytes)));
  const onceWalIsLevel = (freeBytes - Math.max(0, bounds.plateauBytes - peakWal)) / trend.perSecond;
  const seconds = Math.max(0, whileWalGrows, onceWalIsLevel);
  return seconds > HORIZON_SECONDS
    ? undefined
    : { seconds, bytesPerSecond: trend.perSecond, steadySeconds: trend.steadySeconds };
}

export interface IdSample extends Timed {
  /** A running count of the IDs used. Unlike the age, the count does not fall when rows are frozen. */
  readonly used: number;
  readonly age: number;
}

/** Extends the running count with the 32-bit ID `next`, also when that ID has wrapped around. */
export function countIds(previous: IdSample | undefined, next: number): number {
  return previous ? previous.used + ((next - previous.used) | 0) : next;
}

/** Forecasts the seconds until PostgreSQL refuses writes to prevent wraparound, if nothing is frozen meanwhile. */
export function forecastWraparound(history: History<IdSample>): number | undefined {
  const trend = findSteadyRise(history, ({ used }) => used, 1000);
  if (!trend || !history.latest) return undefined;
  const seconds = Math.max(0, MAX_ID_AGE - history.latest.age) / trend.perSecond;
  return seconds > HORIZON_SECONDS ? undefined : seconds;
}

/** Autovacuum starts at `freezeAge` whatever its other settings, and should finish before 1.5 times that age. */
export function isFreezeOverdue(age: number, freezeAge: number): boolean {
  return age > Math.min(1.5 * freezeAge, 1e9);
}
