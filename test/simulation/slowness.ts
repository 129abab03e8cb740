import type { World } from './world';

/** What is slow throughout a run: every node, or every write to the API server. */
export type Slowness = 'nodes' | 'api';

/** Long enough for the elections that widen the timeout, each with its recovery and its rewinds. */
const MAX_WAIT_IN_TIMEOUTS = 150;
/** Longer than the protocol's stable period, to catch a primary that narrows the timeout while it is still slow. */
const STEADY_MS = 150_000;

/** Makes the cluster too slow for its `failoverTimeout`, and requires that it still ends up with a lasting primary. */
export function runSlowDrill(world: World, slowness: Slowness): void {
  const { time, invariants, api, controller, random } = world;
  const timeout = controller.spec.failoverTimeoutMs;
  // Some clusters are slow from the start, and must get through their creation too.
  if (random.chance(0.7)) time.run(30_000, () => invariants.lastAcknowledged !== null);
  world.trace?.(`SLOW ${slowness}`);
  if (slowness === 'nodes') {
    world.probeDelay = random.between(1.2, 2) * timeout;
  } else {
    api.writeDelay = random.between(0.6, 1.5) * timeout;
    // A healthy cluster does not write to the Lease, so only an election shows that the API server is slow.
    world.pods.find((pod) => pod.volume === invariants.currentPrimary?.volume)?.crashServer();
  }

  const slowSince = time.now;
  const isSteady = (): boolean => {
    const { currentPrimary, acknowledgedAt } = invariants;
    if (!currentPrimary || currentPrimary.term !== api.record?.term) return false;
    return acknowledgedAt - Math.max(currentPrimary.since, slowSince) > STEADY_MS + 40 * timeout;
  };
  time.run(STEADY_MS + (40 + MAX_WAIT_IN_TIMEOUTS) * timeout, isSteady);
  invariants.expect(isSteady(), 'liveness', `No primary stays in office with slow ${slowness}.`);
  world.count('slow runs with a steady primary');
}

/** Once a cluster has recovered, a timeout that was widened must return to the spec's, and cause no election. */
export function awaitNarrowing({ time, api, controller, invariants }: World): void {
  // The last fault may yet cost the primary its office. So only the terms from the first narrowing on count.
  let before = api.record!;
  time.run(2_000_000, () => {
    const narrowed = api.record!.failoverTimeoutMs! < before.failoverTimeoutMs! || !api.record!.timeoutFactor;
    if (!narrowed) before = api.record!;
    return narrowed;
  });
  const { term } = before;
  const isNarrowed = (): boolean => api.record?.failoverTimeoutMs === controller.spec.failoverTimeoutMs;
  if (!isNarrowed()) time.run(2_000_000, isNarrowed);
  invariants.expect(isNarrowed(), 'liveness', `The timeout stays at ${api.record?.failoverTimeoutMs} ms.`);
  time.run(2 * controller.spec.failoverTimeoutMs);
  invariants.expect(api.record?.term === term, 'stability', 'Narrowing the timeout caused an election.');
}
