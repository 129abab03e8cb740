const MINUTE = 60;
/** A burst shows in the shortest window within a minute, and a nightly batch job shows in the longest. */
const WINDOW_SECONDS = [MINUTE, 10 * MINUTE, 120 * MINUTE, 1440 * MINUTE, 7 * 1440 * MINUTE];
const SAMPLES_PER_WINDOW = 48;
const MIN_SAMPLES = 8;

export interface Timed {
  /** Seconds on a monotonic clock. */
  readonly at: number;
}

/** Keeps past samples in windows of several lengths, with a bounded number of samples in each. */
export class History<Sample extends Timed> {
  latest: Sample | undefined;
  private byWindow = WINDOW_SECONDS.map((span) => ({ span, samples: [] as Sample[] }));

  add(sample: Sample): void {
    this.latest = sample;
    this.byWindow = this.byWindow.map(({ span, samples }) => {
      const due = sample.at - (samples.at(-1)?.at ?? -Infinity) >= span / SAMPLES_PER_WINDOW;
      return { span, samples: due ? [...samples.filter(({ at }) => sample.at - at <= span), sample] : samples };
    });
  }

  /** The windows that have enough samples for a fit, each with its oldest sample first. */
  get windows(): readonly (readonly Sample[])[] {
    return this.byWindow.map(({ samples }) => samples).filter(({ length }) => length >= MIN_SAMPLES);
  }
}

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? 0) + (sorted[Math.ceil(middle)] ?? 0)) / 2;
}

/**
 * Returns the Theil-Sen slope per second: the median slope of all pairs, which ignores spikes and sawtooth patterns.
 */
export function estimateSlope<Sample extends Timed>(
  samples: readonly Sample[],
  value: (sample: Sample) => number,
): number {
  return median(
    samples.flatMap((from, index) =>
      samples.slice(index + 1).map((to) => (value(to) - value(from)) / (to.at - from.at)),
    ),
  );
}

export interface Trend<Sample> {
  readonly perSecond: number;
  readonly samples: readonly Sample[];
  /** The length of the longest window that rises at least half as fast. */
  readonly steadySeconds: number;
}

/**
 * Finds the fastest rise that lasts through an entire window. A single step, or a rise that has ended, leaves one half
 * of the window flat and does not count.
 *
 * @param minRise The smallest rise within a window that is more than noise.
 */
export function findSteadyRise<Sample extends Timed>(
  { windows }: Pick<History<Sample>, 'windows'>,
  value: (sample: Sample) => number,
  minRise: number,
): Trend<Sample> | undefined {
  const steady = windows.flatMap((samples) => {
    const perSecond = estimateSlope(samples, value);
    const seconds = (samples.at(-1)?.at ?? 0) - (samples[0]?.at ?? 0);
    const middle = Math.floor(samples.length / 2);
    const keepsRising = (half: readonly Sample[]): boolean => estimateSlope(half, value) >= perSecond / 4;
    const rises = perSecond > 0 && perSecond * seconds >= minRise;
    return rises && keepsRising(samples.slice(0, middle)) && keepsRising(samples.slice(middle))
      ? [{ perSecond, samples, seconds }]
      : [];
  });
  const [fastest] = steady.sort((a, b) => b.perSecond - a.perSecond);
  if (!fastest) return undefined;
  const similar = steady.filter(({ perSecond }) => perSecond >= fastest.perSecond / 2);
  return { ...fastest, steadySeconds: Math.max(...similar.map(({ seconds }) => seconds)) };
}
