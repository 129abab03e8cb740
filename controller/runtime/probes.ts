// An outage of the API server fails neither probe: a restart would not help, and would throw the caches away.
import type { KubeObject } from '../../kube/objects';
import type { Cache } from './cache';
import type { Controller } from './controller';
import type { Answer } from './endpoints';

/** A run that outlasts this has ignored its signal, and only a restart frees its key. */
const STUCK_MS = 10 * 60_000;

export function whyUnhealthy(controllers: readonly Controller<KubeObject>[]): string | undefined {
  const stuck = controllers.filter(({ queue }) => queue.longestRunningMs > STUCK_MS).map(({ cache }) => cache);
  return naming('A reconciler is stuck on', stuck);
}

export function whyUnready(caches: readonly Cache<KubeObject>[]): string | undefined {
  const empty = caches.filter(({ mirror }) => !mirror.synced);
  return naming('Waiting for the first list of', empty);
}

export function probeAnswer(problem: string | undefined): Answer {
  return problem ? { code: 503, body: `${problem}\n` } : { code: 200, body: 'ok\n' };
}

function naming(problem: string, caches: readonly Cache<KubeObject>[]): string | undefined {
  return caches.length > 0 ? `${problem} ${caches.map(({ resource }) => resource.plural).join(', ')}` : undefined;
}
