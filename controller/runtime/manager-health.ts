// The probes and gauges of a manager. An outage of the API server fails neither probe, because a restart would not
// help, and would lose the caches.
import type { KubeObject } from '../../kube/objects';
import type { Cache } from './cache';
import type { Controller } from './controller';
import type { HttpResponse } from './http-server';
import type { Metrics } from './metrics';

/**
 * A run that lasts longer than this has ignored its abort signal. Only a restart lets its object be reconciled again.
 */
const STUCK_MS = 10 * 60_000;

export function findLivenessProblem(controllers: readonly Controller<KubeObject>[]): string | undefined {
  const stuck = controllers.filter(({ queue }) => queue.longestRunningMs > STUCK_MS).map(({ cache }) => cache);
  return describeProblem('A reconciler is stuck on', stuck);
}

export function findReadinessProblem(caches: readonly Cache<KubeObject>[]): string | undefined {
  const empty = caches.filter((cache) => !cache.informer.synced);
  return describeProblem('Waiting for the first list of', empty);
}

export function buildProbeResponse(problem: string | undefined): HttpResponse {
  return problem ? { code: 503, body: `${problem}\n` } : { code: 200, body: 'ok\n' };
}

function describeProblem(problem: string, caches: readonly Cache<KubeObject>[]): string | undefined {
  return caches.length > 0 ? `${problem} ${caches.map(({ resource }) => resource.plural).join(', ')}` : undefined;
}

interface ManagerState {
  readonly leading: boolean;
  readonly controllers: readonly Controller<KubeObject>[];
  readonly caches: readonly Cache<KubeObject>[];
}

/** Registers the gauges of a manager's leadership, queues and caches. `state` is called at each scrape. */
export function registerGauges(metrics: Metrics, state: () => ManagerState): void {
  const perController = (name: string, help: string, read: (controller: Controller<KubeObject>) => number): void =>
    metrics.gauge(name, help, ['controller'], () =>
      state().controllers.map((controller) => [{ controller: controller.cache.resource.kind }, read(controller)]),
    );
  const perCache = (name: string, help: string, read: (cache: Cache<KubeObject>) => number): void =>
    metrics.gauge(name, help, ['kind'], () =>
      state().caches.map((cache) => [{ kind: cache.resource.kind }, read(cache)]),
    );
  metrics.gauge('leader', '1 on the replica that reconciles.', [], () => [[{}, Number(state().leading)]]);
  perController('workqueue_depth', 'Objects that wait for a worker.', ({ queue }) =>
    state().leading ? queue.depth : 0,
  );
  perController('circuits_open', 'Objects with an open circuit breaker.', ({ breaker }) => breaker.openCount);
  perCache('cache_objects', 'Objects held in caches.', (cache) => cache.informer.size);
  perCache('cache_disconnected', 'Caches whose watch is down.', (cache) => Number(!cache.informer.connected));
}
