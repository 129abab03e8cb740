import { getErrorMessage } from '../../kube/errors';
import { PATIENT_TIMEOUT_MS } from '../../kube/retry';
import type { Log } from './log';

/** An API server that restarts, or a write that fails once, is no fault to report. */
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

/** Tells a write of the Lease that keeps failing from one that has failed once. */
export class WriteFailures {
  private run: { readonly since: number; readonly latestAt: number; readonly error: string } | undefined;

  /** The latest error, once writes have failed for a while with no success between them. */
  get lasting(): string | undefined {
    const { current } = this;
    return current && current.latestAt - current.since >= GRACE_MS ? current.error : undefined;
  }

  failed(error: unknown): void {
    const now = performance.now();
    this.run = { since: this.current?.since ?? now, latestAt: now, error: getErrorMessage(error) };
  }

  succeeded(): void {
    this.run = undefined;
  }

  /** A run of failures is also over when the agent has had no more reason to write. */
  private get current(): WriteFailures['run'] {
    return this.run && performance.now() - this.run.latestAt < PATIENT_TIMEOUT_MS + GRACE_MS ? this.run : undefined;
  }
}
