import { getErrorMessage } from '../../kube/errors';
import { PATIENT_TIMEOUT_MS } from '../../kube/retry';
import type { Log } from './log';

/** Failures shorter than this are not reported, because an API server may restart and a single write may fail. */
const GRACE_MS = 10_000;

/** Tells from a watch, which is always open, whether the API server can be reached. It makes no request of its own. */
export class ApiReachability {
  private connectedAt = performance.now();

  get reachable(): boolean {
    return performance.now() - this.connectedAt < GRACE_MS;
  }

  follow(watch: { readonly connected: boolean }, log: Log): void {
    let wasReachable = true;
    const check = (): void => {
      if (watch.connected) this.connectedAt = performance.now();
      if (this.reachable === wasReachable) return;
      wasReachable = this.reachable;
      if (wasReachable) log.info('The API server can be reached again');
      else log.error('The API server cannot be reached, so this instance cannot hold an election');
    };
    setInterval(check, 1000).unref();
  }
}

/** Tracks failed writes of the Lease, to distinguish a persistent failure from a single failure. */
export class WriteFailures {
  private series: { readonly since: number; readonly latestAt: number; readonly error: string } | undefined;

  /** The latest error, once writes have failed for a while with no success between them. */
  get persistentError(): string | undefined {
    const { current } = this;
    return current && current.latestAt - current.since >= GRACE_MS ? current.error : undefined;
  }

  recordFailure(error: unknown): void {
    const now = performance.now();
    this.series = { since: this.current?.since ?? now, latestAt: now, error: getErrorMessage(error) };
  }

  recordSuccess(): void {
    this.series = undefined;
  }

  /** The current series of failures. A series also ends when the agent has not tried to write for a while. */
  private get current(): WriteFailures['series'] {
    return this.series && performance.now() - this.series.latestAt < PATIENT_TIMEOUT_MS + GRACE_MS
      ? this.series
      : undefined;
  }
}
