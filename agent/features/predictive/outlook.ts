import {
  type DiskReport,
  FAST_SYNC_MS,
  isVolumeNearlyFull,
  type PredictiveReport,
} from '../../../lib/api/wire/predictive';

/** The figures of a report, which move a little all the time. */
export type Outlook = Pick<PredictiveReport, 'disk' | 'shortage' | 'wraparound' | 'syncMs'>;

export interface Published {
  readonly outlook: Outlook;
  /** Milliseconds since the epoch. */
  readonly at: number;
}

const LEAST_INTERVAL_MS = 30_000;

/**
 * What the report is to say. Each change is a write to the API, so figures are left out while they are of no concern,
 * and are renewed only when they have moved, at most twice a minute. A volume that has grown, or has become
 * crowded or short of space, is told of at once.
 */
export function publish(last: Published, measured: Outlook, now: number): Published {
  const told = last.outlook;
  const { disk, shortage, wraparound, syncMs = 0 } = measured;
  const crowded = disk !== undefined && isVolumeNearlyFull(disk);
  const filling =
    disk &&
    (crowded ||
      shortage !== undefined ||
      disk.fullAt !== undefined ||
      disk.usedBytes >= (told.disk ? 0.45 : 0.5) * disk.capacityBytes);
  const slow = syncMs > (told.syncMs === undefined ? 2 : 1) * FAST_SYNC_MS;
  const outlook = {
    disk: filling ? disk : undefined,
    shortage,
    wraparound,
    syncMs: slow ? Math.round(syncMs) : undefined,
  };

  const resized = told.disk !== undefined && disk !== undefined && told.disk.claimedBytes !== disk.claimedBytes;
  const moved =
    differs(told.disk, outlook.disk, (a, b) => diskMoved(a, b, now)) ||
    differs(told.wraparound, wraparound, (a, b) => a.overdue !== b.overdue || timeMoved(a.at, b.at, now)) ||
    differs(told.syncMs, outlook.syncMs, doubledOrHalved);
  const urgent = resized || shortage !== told.shortage || (crowded && !(told.disk && isVolumeNearlyFull(told.disk)));
  return urgent || (moved && Math.abs(now - last.at) >= LEAST_INTERVAL_MS) ? { outlook, at: now } : last;
}

function differs<T>(a: T | undefined, b: T | undefined, moved: (a: T, b: T) => boolean): boolean {
  return a === undefined || b === undefined ? a !== b : moved(a, b);
}

function doubledOrHalved(a: number, b: number): boolean {
  return a > 2 * b || b > 2 * a;
}

function diskMoved(a: DiskReport, b: DiskReport, now: number): boolean {
  return (
    Math.abs(a.usedBytes - b.usedBytes) > 0.02 * b.capacityBytes ||
    Math.abs(a.capacityBytes - b.capacityBytes) > 0.05 * b.capacityBytes ||
    a.restoringBytes !== b.restoringBytes ||
    differs(a.steadySeconds, b.steadySeconds, doubledOrHalved) ||
    differs(a.fullAt, b.fullAt, (first, second) => timeMoved(first, second, now))
  );
}

/** By a tenth of the time that is left. */
function timeMoved(a: string, b: string, now: number): boolean {
  return Math.abs(Date.parse(a) - Date.parse(b)) > Math.max(5000, (Date.parse(b) - now) / 10);
}
