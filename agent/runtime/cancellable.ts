import { pause } from '../../kube/retry';

const POLL_MS = 200;

/**
 * Runs work with a signal that aborts when `outer` does, or soon after `isCancelled` returns true.
 *
 * @param reason The signal's abort reason in the second case.
 */
export async function withCancellation<T>(
  outer: AbortSignal,
  isCancelled: () => boolean,
  work: (signal: AbortSignal) => Promise<T>,
  reason?: Error,
): Promise<T> {
  const cancel = new AbortController();
  const watch = setInterval(() => isCancelled() && cancel.abort(reason), POLL_MS);
  try {
    return await work(AbortSignal.any([outer, cancel.signal]));
  } finally {
    clearInterval(watch);
  }
}

/** Runs work with a signal that aborts when `outer` does, or after the time limit. */
export async function withTimeout<T>(
  outer: AbortSignal,
  limitMs: number,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  // AbortSignal.any would leave a reference on a long-lived `outer` for every call.
  const limit = new AbortController();
  const abort = (): void => limit.abort(outer.reason);
  const timer = setTimeout(() => limit.abort(new Error(`No answer within ${limitMs} ms.`)), limitMs);
  outer.addEventListener('abort', abort);
  if (outer.aborted) abort();
  try {
    return await work(limit.signal);
  } finally {
    clearTimeout(timer);
    outer.removeEventListener('abort', abort);
  }
}

/** The pause between two rounds of a loop. A `wake` during a round cuts the next pause short. */
export class Sleeper {
  private woken = new AbortController();

  wake(): void {
    this.woken.abort();
  }

  /** Resolves to false if the loop is to stop. */
  async sleep(ms: number, stop: AbortSignal): Promise<boolean> {
    if (stop.aborted) return false;
    const wake = (): void => this.wake();
    stop.addEventListener('abort', wake);
    await pause(ms, this.woken.signal);
    stop.removeEventListener('abort', wake);
    this.woken = new AbortController();
    return !stop.aborted;
  }
}
