import type { Families } from '../../runtime/metrics';

export interface Pace {
  /** How long a scrape waits for it. */
  readonly limitMs: number;
  /** How long a result is given to later scrapes. A failure is kept for a second at most. */
  readonly reuseMs: number;
}

/**
 * Reads one source of metrics, once at a time however many scrapes arrive. A read that outlasts its limit is not begun
 * again until it ends, so a hung disk takes up one thread and not all.
 */
export class Collector {
  private result: Promise<Families | undefined> | undefined;
  private staleAt = 0;

  constructor(
    private readonly read: (signal: AbortSignal) => Promise<Families>,
    private readonly pace: Pace,
    private readonly onError: (error: unknown) => void,
  ) {}

  /** `undefined` if the source fails or is late. */
  collect(): Promise<Families | undefined> {
    if (!this.result || performance.now() >= this.staleAt) this.result = this.begin();
    return this.result;
  }

  private begin(): Promise<Families | undefined> {
    const { limitMs, reuseMs } = this.pace;
    const limit = new AbortController();
    this.staleAt = Infinity;
    return new Promise((resolve) => {
      const timer = setTimeout(() => {
        limit.abort(new Error(`No answer within ${limitMs} ms.`));
        resolve(undefined);
      }, limitMs);
      const end = (families: Families | undefined): void => {
        const good = families !== undefined && !limit.signal.aborted;
        clearTimeout(timer);
        this.staleAt = performance.now() + (good ? reuseMs : Math.min(reuseMs, 1000));
        resolve(families);
      };
      this.read(limit.signal).then(end, (error: unknown) => {
        this.onError(limit.signal.reason ?? error);
        end(undefined);
      });
    });
  }
}

export interface Collected {
  readonly name: string;
  readonly families: Families | undefined;
}

/** What the sources gave, and which of them gave nothing. */
export function collectorMetrics(results: readonly Collected[]): Families {
  return {
    postgresql_up: [
      "1 if PostgreSQL answered this scrape's query.",
      results.some(({ name, families }) => name === 'activity' && families),
    ],
    ...results.reduce<Families>((all, { families }) => ({ ...all, ...families }), {}),
    collector_success: [
      '0 for a source of metrics that failed or was late.',
      results.map(({ name, families }) => [{ collector: name }, families !== undefined]),
    ],
  };
}
