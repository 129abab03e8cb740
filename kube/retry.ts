export interface Backoff {
  readonly initialMs: number;
  readonly maxMs: number;
}

/**
 * Returns the wait after this many failures in a row. The wait doubles up to `maxMs`. Up to half of it is taken off at
 * random, so that clients which failed together do not retry together.
 */
export function backoffDelay(failures: number, { initialMs, maxMs }: Backoff, random: number = Math.random()): number {
  const full = Math.min(maxMs, initialMs * 2 ** Math.max(0, failures - 1));
  return Math.round(full * (1 - random / 2));
}

/** Waits, but returns early when the signal aborts. */
export function pause(ms: number, signal: AbortSignal): Promise<void> {
  if (signal.aborted) return Promise.resolve();
  return new Promise((resolve) => {
    const finish = (): void => {
      clearTimeout(timer);
      signal.removeEventListener('abort', finish);
      resolve();
    };
    const timer = setTimeout(finish, ms);
    signal.addEventListener('abort', finish);
  });
}

/** How long one request may take when it has no deadline of its own. A busy API server queues requests for seconds. */
export const PATIENT_TIMEOUT_MS = 30_000;

const MAX_TRIES = 4;

/**
 * Makes a request that is safe to repeat. While there is no response, the request is sent again after `waitMs`, and
 * then at doubling intervals, and the earlier tries keep running. A dead connection thus costs only `waitMs`, and a
 * slow API server still gets the time that it needs.
 *
 * Resolves with the first success, and aborts the other tries. Rejects when every try that was started has failed.
 */
export function hedged<T>(request: (signal: AbortSignal) => Promise<T>, waitMs: number): Promise<T> {
  const settled = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  let running = 0;
  return new Promise<T>((resolve, reject) => {
    const start = (tries: number): void => {
      running += 1;
      if (tries < MAX_TRIES) timer = setTimeout(() => start(tries + 1), waitMs * 2 ** (tries - 1));
      request(settled.signal).then(resolve, (error: Error) => {
        running -= 1;
        if (running === 0) reject(error);
      });
    };
    start(1);
  }).finally(() => {
    clearTimeout(timer);
    settled.abort();
  });
}
