import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';

/** The runtime's own metrics. Reconcilers add theirs to `registry`. */
export class Metrics {
  readonly registry = new Registry();

  /** @internal */
  readonly reconciles = this.counter('reconcile_total', 'Runs of a reconciler.', ['controller', 'outcome']);
  /** @internal */
  readonly failures = this.counter('reconcile_failures_total', 'Failures, by concern.', [
    'controller',
    'concern',
    'reason',
  ]);
  /** @internal */
  readonly requests = this.counter('api_requests_total', 'Requests to the API server. Code 0: no answer.', [
    'method',
    'code',
  ]);
  /** @internal */
  readonly watchErrors = this.counter('watch_errors_total', 'Lists and watches that failed.', ['kind']);
  /** @internal */
  readonly reconcileSeconds = new Histogram({
    name: 'howdah_reconcile_duration_seconds',
    help: 'How long a run of a reconciler took.',
    labelNames: ['controller'],
    buckets: [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60],
    registers: [this.registry],
  });

  /** A gauge that is read at each scrape. Series with the same labels add up. */
  gauge(
    name: string,
    help: string,
    labelNames: string[],
    read: () => Iterable<[Record<string, string>, number]>,
  ): void {
    new Gauge({
      name: `howdah_${name}`,
      help,
      labelNames,
      registers: [this.registry],
      collect() {
        this.reset();
        for (const [labels, value] of read()) this.inc(labels, value);
      },
    });
  }

  counter(name: string, help: string, labelNames: string[]): Counter {
    return new Counter({ name: `howdah_${name}`, help, labelNames, registers: [this.registry] });
  }

  /**
   * Adds the process's memory, CPU and event loop lag.
   * @internal
   */
  includeProcess(): void {
    collectDefaultMetrics({ register: this.registry, prefix: 'howdah_' });
  }
}
