import { setTimeout as sleep } from 'node:timers/promises';

/** How long `eventually` keeps trying, and how long it pauses between tries. */
export interface WaitOptions {
  /** @default 60_000 */
  readonly timeoutMs?: number;
  /** @default 200 */
  readonly intervalMs?: number;
}

/** Calls `check` until it stops throwing, and returns its result. On time-out it throws the last error. */
export async function eventually<T>(
  check: () => T | Promise<T>,
  { timeoutMs = 60_000, intervalMs = 200 }: WaitOptions = {},
): Promise<T> {
  const deadline = performance.now() + timeoutMs;
  for (;;) {
    try {
      return await check();
    } catch (error) {
      if (performance.now() > deadline) throw error;
    }
    await sleep(intervalMs);
  }
}
