import type { MetricFamilies } from '../../runtime/metrics';

export interface CollectorTiming {
  /** How long a scrape waits for the source. */
  readonly limitMs: number;
  /** How long later scrapes reuse a result. A failure is reused for a second at most. */
  readonly reuseMs: number;
}

/**
 * Reads one source of metrics, with one read at a time however many scrapes arrive. While a read that has outlasted its
 * limit still runs, no other starts, so a hung disk blocks one thread and not all of them.
 */
export class Collector {
  private result: Promise<MetricFamilies | undefined> | undefined;
  private staleAt = 0;

  constructor(
    private readonly read: (signal: AbortSignal) => Promise<MetricFamilies>,
    private readonly timing: CollectorTiming,
    private readonly onError: (error: unknown) => void,
  ) {}

  /** Returns `undefined` if the source fails or is late. */
  collect(): Promise<MetricFamilies | undefined> {
    if (!this.result || performance.now() >= this.staleAt) this.result = this.startRead();
    return this.result;
  }

  private startRead(): Promise<MetricFamilies | undefined> {
    const { limitMs, reuseMs } = this.timing;
    const timeout = new AbortController();
    this.staleAt = Infinity;
    return new Promise((resolve) => {
      const timer = setTimeout(() => {
        timeout.abort(new Error(`No answer within ${limitMs} ms.`));
        resolve(undefined);
      }, limitMs);
      const finish = (families: MetricFamilies | undefined): void => {
        const succeeded = families !== undefined && !timeout.signal.aborted;
        clearTimeout(timer);
        this.staleAt = performance.now() + (succeeded ? reuseMs : Math.min(reuseMs, 1000));
        resolve(families);
      };
      this.read(timeout.signal).then(finish, (error: unknown) => {
        this.onError(timeout.signal.reason ?? error);
        finish(undefined);
      });
    });
  }
}

export interface CollectorResult {
  readonly name: string;
  readonly families: MetricFamilies | undefined;
}

/** Merges the metrics of all sources, and adds metrics that say which sources succeeded. */
export function buildCollectorMetrics(results: readonly CollectorResult[]): MetricFamilies {
  return {
    postgresql_up: [
      "1 if PostgreSQL answered this scrape's query.",
      results.some(({ name, families }) => name === 'activity' && families),
    ],
    ...results.reduce<MetricFamilies>((all, { families }) => ({ ...all, ...families }), {}),
    collector_success: [
      '0 for a source of metrics that failed or was late.',
      results.map(({ name, families }) => [{ collector: name }, families !== undefined]),
    ],
  };
}
