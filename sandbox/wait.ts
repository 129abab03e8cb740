import { setTimeout as sleep } from 'node:timers/promises';
import { getErrorMessage } from '../kube/errors';

export interface WaitOptions {
  readonly timeoutMs?: number;
  readonly intervalMs?: number;
  /** Ends the wait early, with the signal's reason. */
  readonly signal?: AbortSignal;
  /** This is called once after a timeout, to find the cause of the last error. */
  readonly diagnose?: () => Promise<string>;
}

const DIAGNOSIS_TIMEOUT_MS = 20_000;

const TIMED_OUT = Symbol('timed out');

async function withTimeout<T>(timeoutMs: number, work: () => T | Promise<T>): Promise<T | typeof TIMED_OUT> {
  const finished = new AbortController();
  try {
    return await Promise.race([work(), sleep(Math.max(timeoutMs, 0), TIMED_OUT, { signal: finished.signal })]);
  } finally {
    finished.abort();
  }
}

/**
 * Calls `attempt` until it stops throwing. On timeout, the error is a single line that says what was awaited and what
 * the last error was, so that it is complete as the last line of a log.
 */
export async function waitFor<T>(
  what: string,
  attempt: () => T | Promise<T>,
  { timeoutMs = 120_000, intervalMs = 250, signal, diagnose }: WaitOptions = {},
): Promise<T> {
  const deadline = performance.now() + timeoutMs;
  let lastError: unknown = 'the first try never ended';
  do {
    try {
      const result = await withTimeout(deadline - performance.now(), attempt);
      if (result === TIMED_OUT) break;
      return result;
    } catch (error) {
      lastError = error;
    }
    await sleep(intervalMs, undefined, { signal });
  } while (performance.now() < deadline);

  const diagnosis = diagnose && (await withTimeout(DIAGNOSIS_TIMEOUT_MS, diagnose).catch(() => undefined));
  const errorMessage = getErrorMessage(lastError).trim().replace(/\.$/, '');
  const message = `Waited ${timeoutMs / 1000} s for ${what}. The last fault: ${errorMessage}. ${typeof diagnosis === 'string' ? diagnosis : ''}`;
  throw new Error(message.replace(/\s*\n\s*/g, ' ').trim(), { cause: lastError });
}
