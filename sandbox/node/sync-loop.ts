import { getErrorMessage } from '../../kube/errors';
import { log } from '../log';

const RETRY_MS = 1000;

/**
 * Runs a sync function on request, one run at a time. A request starts a run at once. All requests that arrive during a
 * run are served by one more run, and a failed run is retried.
 */
export class SyncLoop {
  private current: Promise<void> = Promise.resolve();
  private next?: Promise<void>;
  private retry?: NodeJS.Timeout;
  private lastError?: string;

  constructor(
    private readonly name: string,
    private readonly work: () => void | Promise<void>,
  ) {}

  readonly request = (): void => {
    this.run().catch(() => undefined);
  };

  /** Requests a run, and settles with the result of a run that starts after this call. */
  run(): Promise<void> {
    this.next ??= this.current.then(() => {
      this.next = undefined;
      const attempt = this.attempt();
      this.current = attempt.catch(() => undefined);
      return attempt;
    });
    return this.next;
  }

  private async attempt(): Promise<void> {
    clearTimeout(this.retry);
    try {
      await this.work();
      this.lastError = undefined;
    } catch (error) {
      if (getErrorMessage(error) !== this.lastError) log(`${this.name}: ${getErrorMessage(error)}`);
      this.lastError = getErrorMessage(error);
      this.retry = setTimeout(this.request, RETRY_MS);
      throw error;
    }
  }
}

/** Runs actions one at a time, in the order in which they were given. */
export class SerialQueue {
  private last: Promise<unknown> = Promise.resolve();

  enqueue<T>(action: () => Promise<T>): Promise<T> {
    const result = this.last.then(action);
    this.last = result.catch(() => undefined);
    return result;
  }
}
