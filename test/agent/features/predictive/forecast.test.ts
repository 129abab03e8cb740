import {
  countIds,
  type DiskForecast,
  type DiskSample,
  forecastDisk,
  forecastWraparound,
  type IdSample,
  isFreezeOverdue,
} from '../../../../agent/features/predictive/forecast';
import { chooseFiguresToPublish, type Figures } from '../../../../agent/features/predictive/report-figures';
import { History } from '../../../../agent/features/predictive/trend';

const MIB = 2 ** 20;
const GIB = 2 ** 30;
const HOUR = 3600;
const DAY = 86_400;
const CAPACITY = 10 * GIB;
const bounds = { plateauBytes: GIB, segmentBytes: 16 * MIB };

type Curve = (seconds: number) => number;

const segments = (bytes: number): number => Math.ceil(bytes / bounds.segmentBytes) * bounds.segmentBytes;
const tooth = (t: number, period: number): number => (t % period) / period;
const flat = (): number => 64 * MIB;
const steady: Curve = (t) => GIB + 4 * MIB * t;

function forecastAt(now: number, data: Curve, wal: Curve, step = 5): DiskForecast | undefined {
  const history = new History<DiskSample>();
  for (let at = 0; at <= now; at += step) {
    history.add({ at, usedBytes: data(at) + wal(at), walBytes: wal(at), capacityBytes: CAPACITY });
  }
  return forecastDisk(history, bounds);
}

describe('the time until a volume is full', () => {
  test.each<[string, number, Curve, Curve, number?]>([
    ['WAL that still grows towards its bounds', 60, steady, (t) => segments(Math.min(GIB, 8 * MIB * t))],
    ['WAL that rises and falls with checkpoints', 900, steady, (t) => segments(GIB * (0.6 + 0.6 * tooth(t, 70)))],
    ['temporary files that come and go', 300, (t) => steady(t) + (t % 55 === 10 ? GIB : 0), flat],
    ['a table that was dropped', 700, (t) => steady(t) + (t < 400 ? 3 * GIB : 0), flat],
    ['a load that has just begun', 4000, (t) => steady(Math.max(0, t - 3900)), flat],
    ['WAL that the archive does not take', 600, () => GIB, (t) => segments(4 * MIB * t)],
    ['a volume that is full before WAL levels off', 60, (t) => 8.5 * GIB + 4 * MIB * t, (t) => segments(4 * MIB * t)],
    ['slow growth', 2 * DAY, (t) => GIB + (100 * MIB * t) / DAY, flat, 60],
    ['a batch each night', 7 * DAY, (t) => GIB + 100 * MIB * Math.floor(t / DAY), flat, 600],
  ])('is right to within a tenth, with %s', (_, now, data, wal, step = 5) => {
    let full = now;
    // A spike of one sample does not count as a full volume.
    while ([full, full + step].some((t) => data(t) + wal(t) < CAPACITY)) full += step;
    expect(Math.abs(forecastAt(now, data, wal, step)!.seconds / (full - now) - 1)).toBeLessThan(0.1);
  });

  test.each<[string, number, Curve, Curve]>([
    ['nothing happens', HOUR, () => GIB, flat],
    ['there are too few samples', 25, steady, flat],
    ['only WAL grows, within its bounds', 100, () => GIB, (t) => segments(8 * MIB * t)],
    ['one table was loaded', 60, (t) => (t < 30 ? GIB : 3 * GIB), flat],
    ['the load has ended', 300, (t) => steady(Math.min(t, 120)), flat],
    ['the usage shrinks', 300, (t) => 5 * GIB - MIB * t, flat],
    ['the usage grows by next to nothing', HOUR, (t) => GIB + 100 * t, flat],
  ])('is unknown when %s', (_, now, data, wal) => expect(forecastAt(now, data, wal)).toBeUndefined());

  test('distinguishes a load of one minute from a load that has lasted', () => {
    const burst: Curve = (t) => GIB + 50_000 * t + 4 * MIB * Math.max(0, t - 7100);
    expect(forecastAt(7200, burst, flat)?.steadySeconds).toBe(60);
    expect(forecastAt(1800, steady, flat)?.steadySeconds).toBe(1800);
  });

  test('a month of samples takes no more memory than a week of samples', () => {
    const history = new History<{ at: number }>();
    for (let at = 0; at < 30 * DAY; at += 60) history.add({ at });
    expect(history.windows.flat().length).toBeLessThanOrEqual(5 * 49);
  });
});

describe('the time until wraparound', () => {
  function forecast(perSecond: number, age: Curve, first = 1000): number | undefined {
    const history = new History<IdSample>();
    for (let at = 0; at <= 300; at += 5) {
      history.add({ at, used: countIds(history.latest, (first + perSecond * at) % 2 ** 32), age: age(at) });
    }
    return forecastWraparound(history);
  }
  const left = (age: number): number => (2 ** 31 - 3e6 - age) / 1000;

  test('is computed from the rate at which IDs are used, also across a freeze and across the 32-bit boundary', () => {
    expect(forecast(1000, (t) => 1e9 + 1000 * t)).toBeCloseTo(left(1e9 + 3e5));
    expect(forecast(1000, (t) => (t < 270 ? 2e8 : 5e7))).toBeCloseTo(left(5e7));
    expect(forecast(1000, () => 1e9, 2 ** 32 - 280_000)).toBeCloseTo(left(1e9));
  });

  test('is unknown when the server is idle, and when it is more than a year away', () => {
    expect([forecast(0, () => 1e9), forecast(50, () => 1000)]).toEqual([undefined, undefined]);
  });

  test.each([
    [2.9e8, 2e8, false],
    [3.1e8, 2e8, true],
    [1.1e9, 2e9, true],
  ])('at the age %d, with a freeze age of %d, whether freezing is overdue: %s', (age, freezeAge, overdue) =>
    expect(isFreezeOverdue(age, freezeAge)).toBe(overdue),
  );
});

describe('the figures in a report', () => {
  const NOW = 1e12;
  const disk = (share: number, fullIn?: number, claimedBytes = CAPACITY): Figures => ({
    disk: {
      usedBytes: share * CAPACITY,
      capacityBytes: claimedBytes,
      claimedBytes,
      fullAt: fullIn === undefined ? undefined : new Date(NOW + fullIn * 1000).toISOString(),
    },
  });

  const also = ({ disk }: Figures, more: object): Figures => ({ disk: { ...disk!, ...more } });
  const lasted = (steadySeconds: number): Figures => also(disk(0.6, HOUR), { steadySeconds });

  test.each<[string, Figures, Figures, number, boolean]>([
    ['an idle instance', {}, { ...disk(0.3), syncMs: 35 }, HOUR, false],
    ['a volume that is half full', {}, disk(0.5), HOUR, true],
    ['a volume that falls just below half full', disk(0.5), disk(0.49), HOUR, false],
    ['a first forecast', {}, disk(0.1, HOUR), HOUR, true],
    ['a forecast that has moved a little', disk(0.1, HOUR), disk(0.11, 1.05 * HOUR), HOUR, false],
    ['a forecast that has moved much', disk(0.1, HOUR), disk(0.11, 0.5 * HOUR), 30, true],
    ['a forecast that has moved much, but too soon after the last', disk(0.1, HOUR), disk(0.2, 0.5 * HOUR), 29, false],
    ['a forecast that has ended', disk(0.1, HOUR), disk(0.1), 30, true],
    ['a volume that has grown', disk(0.9), disk(0.9, undefined, 2 * CAPACITY), 1, true],
    ['a volume that has become nearly full', disk(0.79), disk(0.8), 1, true],
    ['a volume that falls just below nearly full', disk(0.8), disk(0.79), HOUR, false],
    ['a rise that has lasted much longer', lasted(60), lasted(130), 30, true],
    ['a rise that has lasted a little longer', lasted(60), lasted(100), HOUR, false],
    ['a restore that fits', {}, also(disk(0), { restoringBytes: GIB }), HOUR, false],
    ['a restore that does not fit', {}, also(disk(0), { restoringBytes: CAPACITY }), 1, true],
    ['a slow disk', {}, { syncMs: 200 }, HOUR, true],
    ['a slow disk that stays about as slow', { syncMs: 200 }, { syncMs: 320 }, HOUR, false],
    ['a slow disk that recovers', { syncMs: 200 }, { syncMs: 3 }, HOUR, true],
  ])('whether they are published again for %s', (_, figures, measured, secondsAgo, renewed) => {
    const last = { figures, at: NOW - secondsAgo * 1000 };
    expect(chooseFiguresToPublish(last, measured, NOW) !== last).toBe(renewed);
  });
});
