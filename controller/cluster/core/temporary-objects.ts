import { isAlreadyExists } from '../../../kube/errors';
import type { KubeObject, ObjectMeta, Resource } from '../../../kube/objects';
import { isDeletionOverdue } from '../../../lib/api/derive/pod-termination';
import { clusterKind } from '../../../lib/api/v1/cluster/kind';
import { CLUSTER_LABEL, MANAGED_LABELS } from '../../../lib/api/v1/names';
import type { Cache } from '../../runtime';
import type { Plan } from '../model/plan';
import { fetchOne, type Run } from '../model/run';

/**
 * Builds the metadata of a temporary object, such as a verification's pod. The object has the label that the tenant's
 * network policy lets reach the store, and no label that a Service or a disruption budget selects.
 *
 * @param inherited The labels of an instance's pod.
 */
export function buildTemporaryMetadata(
  { name: cluster, namespace, uid }: Plan,
  name: string,
  app: string,
  inherited: Readonly<Record<string, string>> = {},
): ObjectMeta {
  const { apiVersion, kind } = clusterKind;
  const { cluster: _, ...labels } = inherited;
  return {
    name,
    namespace,
    labels: { ...labels, app, [CLUSTER_LABEL]: cluster, ...MANAGED_LABELS },
    ownerReferences: [{ apiVersion, kind, name: cluster, uid, controller: true }],
  };
}

// Temporary pods and PVCs are created once and never updated, so they do not go through `run.children`.

/** Creates the object. If someone else's object has the same name, returns that object's kind and name. */
export async function createTemporaryObject<T extends KubeObject>(
  run: Run,
  resource: Resource<T>,
  object: T,
): Promise<string | undefined> {
  try {
    await run.client.create(resource, object, { signal: run.signal });
    return undefined;
  } catch (error) {
    if (!isAlreadyExists(error)) throw error;
    const { name } = object.metadata;
    const existing = await fetchOne(run, resource, name);
    return !existing || isOwnedBy(existing, run.object) ? undefined : `The ${resource.kind} ${name}`;
  }
}

export async function removeTemporaryObject<T extends KubeObject>(
  run: Run,
  resource: Resource<T>,
  object: T | undefined,
): Promise<void> {
  if (!object) return;
  const { metadata } = object;
  const options = { preconditions: { uid: metadata.uid }, signal: run.signal };
  if (!metadata.deletionTimestamp) {
    await run.client.delete(resource, metadata, options);
  } else if (metadata.deletionGracePeriodSeconds && isDeletionOverdue(metadata, new Date())) {
    // The pod's node is gone. The pod holds nothing of value, and would keep the next temporary pod from starting.
    await run.client.delete(resource, metadata, { ...options, gracePeriodSeconds: 0 });
  }
}

/** Compares by name, so that objects left behind by a deleted cluster of the same name count too. */
function isOwnedBy({ metadata }: KubeObject, cluster: KubeObject): boolean {
  return (
    metadata.ownerReferences?.some(({ kind, name }) => kind === cluster.kind && name === cluster.metadata.name) ?? false
  );
}

/** The object of this name in the cluster's namespace, unless it belongs to someone else. */
export function findTemporaryObject<T extends KubeObject>(run: Run, cache: Cache<T>, name: string): T | undefined {
  const found = cache.get({ ...run.key, name });
  return found && isOwnedBy(found, run.object) ? found : undefined;
}
