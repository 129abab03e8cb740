import { type Backoff, backoffDelay } from '../../kube/retry';

interface QueueOptions {
  readonly concurrency: number;
  readonly backoff: Backoff;
}

/** After this many urgent keys in a row the oldest key runs, so that no key waits for ever. */
const MAX_URGENT_IN_A_ROW = 3;

/**
 * A queue of keys to work on: urgent keys first, then the oldest. A key is queued at most once, and never runs twice at
 * the same time. Keys that are being retried get at most half of the workers, since each may hold a worker until a
 * timeout.
 */
export class WorkQueue {
  private readonly waiting = new Set<string>();
  /** The waiting keys that go first. */
  private readonly urgent = new Set<string>();
  private readonly running = new Map<string, { startedAt: number; retried: boolean; finished: Promise<void> }>();
  private readonly timers = new Map<string, { dueAt: number; timer: NodeJS.Timeout }>();
  private readonly failures = new Map<string, number>();
  private state: 'new' | 'started' | 'stopped' = 'new';
  private urgentInARow = 0;

  /** @param work Processes one key. It must not reject. */
  constructor(
    private readonly work: (key: string) => Promise<void>,
    private readonly options: QueueOptions,
  ) {}

  get depth(): number {
    return this.waiting.size;
  }

  get longestRunningMs(): number {
    const now = performance.now();
    return Math.max(0, ...[...this.running.values()].map(({ startedAt }) => now - startedAt));
  }

  add(key: string, { urgent = false } = {}): void {
    if (this.state === 'stopped' || (this.waiting.has(key) && !urgent)) return;
    this.waiting.add(key);
    if (urgent) this.urgent.add(key);
    // Dispatching is deferred, so that changes which arrived in the same read cause only one run.
    queueMicrotask(() => this.dispatch());
  }

  /**
   * Adds the key after a delay. Each key keeps only its soonest timer, and a run that starts earlier cancels the timer.
   */
  addAfter(key: string, delayMs: number): void {
    // The delay is capped, since Node.js fires a timer at once if its delay does not fit in 32 bits.
    const delay = Math.min(delayMs, 2 ** 31 - 1);
    const dueAt = performance.now() + delay;
    if (this.state === 'stopped' || (this.timers.get(key)?.dueAt ?? Infinity) <= dueAt) return;
    this.cancelTimer(key);
    const timer = setTimeout(() => {
      this.timers.delete(key);
      this.add(key);
    }, delay);
    this.timers.set(key, { dueAt, timer });
  }

  /** Adds the key after a delay that grows with each call, until `forget`. */
  retry(key: string, atLeastMs = 0): void {
    const failures = (this.failures.get(key) ?? 0) + 1;
    this.failures.set(key, failures);
    this.addAfter(key, Math.max(atLeastMs, backoffDelay(failures, this.options.backoff)));
  }

  isRetrying(key: string): boolean {
    return this.failures.has(key);
  }

  forget(key: string): void {
    this.failures.delete(key);
  }

  start(): void {
    if (this.state === 'new') this.state = 'started';
    this.dispatch();
  }

  /** Starts nothing more, and resolves when what is running has finished. */
  async drain(): Promise<void> {
    this.state = 'stopped';
    for (const key of this.timers.keys()) this.cancelTimer(key);
    await Promise.all([...this.running.values()].map(({ finished }) => finished));
  }

  private dispatch(): void {
    while (this.state === 'started' && this.running.size < this.options.concurrency) {
      const key = this.takeNext();
      if (key === undefined) return;
      this.cancelTimer(key);
      // Each run begins in its own turn of the event loop. Runs that only read caches would otherwise starve the
      // Lease's renewal.
      const finished = new Promise((resolve) => setImmediate(resolve))
        .then(() => this.work(key))
        .finally(() => {
          this.running.delete(key);
          this.dispatch();
        });
      this.running.set(key, { startedAt: performance.now(), retried: this.isRetrying(key), finished });
    }
  }

  private takeNext(): string | undefined {
    const mayRetry = [...this.running.values()].filter(({ retried }) => retried).length < this.options.concurrency / 2;
    const findRunnable = (keys: Set<string>): string | undefined => {
      for (const key of keys) if (!this.running.has(key) && (mayRetry || !this.isRetrying(key))) return key;
      return undefined;
    };
    const urgent = this.urgentInARow < MAX_URGENT_IN_A_ROW ? findRunnable(this.urgent) : undefined;
    const key = urgent ?? findRunnable(this.waiting);
    if (key === undefined) return undefined;
    this.urgentInARow = urgent === undefined ? 0 : this.urgentInARow + 1;
    this.waiting.delete(key);
    this.urgent.delete(key);
    return key;
  }

  private cancelTimer(key: string): void {
    clearTimeout(this.timers.get(key)?.timer);
    this.timers.delete(key);
  }
}
