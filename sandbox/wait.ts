import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../kube/errors';

export interface Patience {
  readonly timeoutMs?: number;
  readonly intervalMs?: number;
}

/** Calls `attempt` until it stops throwing. On time-out, the error says what was awaited and what was last wrong. */
export async function waitFor<T>(
  what: string,
  attempt: () => T | Promise<T>,
  { timeoutMs = 120_000, intervalMs = 250 }: Patience = {},
): Promise<T> {
  const deadline = performance.now() + timeoutMs;
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      if (performance.now() > deadline) {
        throw new Error(`Waited ${timeoutMs / 1000} s for ${what}: ${messageOf(error)}`, { cause: error });
      }
    }
    await sleep(intervalMs);
  }
}
