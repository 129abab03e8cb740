import { messageOf } from '../../kube/errors';
import type { Probe } from '../../kube/resources';
import { pause } from '../../kube/retry';
import { type HandlerTarget, runHandler } from './handlers';
import type { Machine } from './machine';

/** Until a probe has passed once it runs this often, so that nobody waits out a period for a pod that is up. */
const FIRST_PASS_INTERVAL_MS = 300;

export type Verdict = { readonly healthy: true } | { readonly healthy: false; readonly fault: string };

/** Probes until the signal aborts. It yields the first verdict that meets its threshold, and then each change. */
export async function* verdicts(
  probe: Probe,
  target: HandlerTarget,
  machine: Machine,
  signal: AbortSignal,
): AsyncGenerator<Verdict> {
  const { periodSeconds = 10, timeoutSeconds = 1, successThreshold = 1, failureThreshold = 3 } = probe;
  let healthy: boolean | undefined;
  let [passes, failures, passedOnce, nextPeriodAt] = [0, 0, false, 0];
  await pause((probe.initialDelaySeconds ?? 0) * 1000, signal);
  while (!signal.aborted) {
    await machine.whenRunning(signal);
    const startedAt = performance.now();
    const fault = await runHandler(probe, target, AbortSignal.timeout(timeoutSeconds * 1000)).then(
      () => undefined,
      messageOf,
    );
    if (signal.aborted) return;
    if (machine.state !== 'running') continue;

    if (fault === undefined) {
      [passes, failures, passedOnce] = [passes + 1, 0, true];
      if (passes >= successThreshold && healthy !== true) yield { healthy: (healthy = true) };
    } else if (passedOnce || startedAt >= nextPeriodAt) {
      // The extra attempts before the first pass do not use up the threshold.
      [passes, failures, nextPeriodAt] = [0, failures + 1, startedAt + periodSeconds * 1000];
      if (failures >= failureThreshold && healthy !== false) yield { healthy: (healthy = false), fault };
    }
    const intervalMs = passedOnce ? periodSeconds * 1000 : FIRST_PASS_INTERVAL_MS;
    await pause(Math.max(0, startedAt + intervalMs - performance.now()), signal);
  }
}
