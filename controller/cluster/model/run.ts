import type { Selection } from '../../../kube/client';
import type { KubeObject, Resource } from '../../../kube/objects';
import type { Cluster } from '../../../lib/api/v1/cluster/kind';
import type { Reconciliation } from '../../runtime';

export type Run = Reconciliation<Cluster>;

/** The cluster's own child of this name, from the cache. */
export function getChild<T extends KubeObject>(run: Run, resource: Resource<T>, name: string): T | undefined {
  return run.children.get(resource, { name, namespace: run.key.namespace });
}

/**
 * Reads the object of this name from the API server, whoever owns it, for decisions that a stale cache must not make.
 */
export function fetchOne<T extends KubeObject>(run: Run, resource: Resource<T>, name: string): Promise<T | undefined> {
  return run.client.get(resource, { name, namespace: run.key.namespace }, { signal: run.signal });
}

/** Yields the selected objects of the namespace one by one, since a tenant can make more than fit into memory. */
export async function* fetchEach<T extends KubeObject>(
  run: Run,
  resource: Resource<T>,
  selection: Omit<Selection, 'namespace'> = {},
): AsyncGenerator<T> {
  const options = { ...selection, namespace: run.key.namespace, signal: run.signal };
  for await (const page of run.client.pages(resource, options)) yield* page.items;
}
