import type { KubeObject } from '../../kube/objects';
import type { Cache } from './cache';
import type { Controller } from './controller';
import type { Metrics } from './metrics';

export interface ManagerState {
  readonly leading: boolean;
  readonly controllers: readonly Controller<KubeObject>[];
  readonly caches: readonly Cache<KubeObject>[];
}

/** The gauges of a manager's leadership, queues and caches. `state` is asked at each scrape. */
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
  perCache('cache_objects', 'Objects held in caches.', ({ mirror }) => mirror.size);
  perCache('cache_disconnected', 'Caches whose watch is down.', ({ mirror }) => Number(!mirror.connected));
}
