import { Lease, Pod, Secret, StatefulSet } from '../../../kube/resources';
import { ROLE_ANNOTATION } from '../../../lib/api/v1/cluster/access-names';
import { CLUSTER_LABEL, clusterChildNames } from '../../../lib/api/v1/names';
import { instanceSecretName } from '../../../lib/api/wire/instance';
import { caSecretName, type ClusterKey, FINALIZER } from '../model/names';
import { fetchEach, type Run } from '../model/run';
import { deletePvc, fetchPvcs, isOwnPvc } from './storage/pvcs';

/**
 * Only the policy `Delete` has a finalizer. Retaining takes no action, so that deletion need not wait for the
 * controller.
 */
export async function reconcileFinalizer(run: Run): Promise<void> {
  if (run.object.spec.deletionPolicy === 'Delete') await run.addFinalizer(FINALIZER);
  else await run.removeFinalizer(FINALIZER);
}

/**
 * Deletes the pods that the cluster owns directly, which it does after growing the volumes has replaced the
 * StatefulSet. Otherwise the garbage collector keeps those pods while the cluster exists, and the cluster's finalizer
 * waits for the PVCs that they mount.
 */
async function deleteOwnedPods(run: Run, cluster: string): Promise<void> {
  for await (const { metadata } of fetchEach(run, Pod, { labelSelector: `${CLUSTER_LABEL}=${cluster}` })) {
    const owned = metadata.ownerReferences?.some(({ uid }) => uid === run.object.metadata.uid);
    if (owned && !metadata.deletionTimestamp) {
      await run.client.delete(Pod, metadata, { preconditions: { uid: metadata.uid }, signal: run.signal });
    }
  }
}

/**
 * Deletes the objects that have no owner reference. The Lease goes last, since it marks the volumes as a cluster.
 *
 * @returns What the deletion waits for, or `undefined` when everything is gone.
 */
export async function deleteData(run: Run, { name, namespace }: ClusterKey): Promise<string | undefined> {
  const { statefulSet, appSecret } = clusterChildNames(name);
  // A PVC stays while a pod mounts it, and the garbage collector may not start until the finalizer is gone.
  await run.children.remove(StatefulSet, { name: statefulSet, namespace }, { propagationPolicy: 'Background' });
  await deleteOwnedPods(run, name);
  const pvcs = (await fetchPvcs(run)).filter((pvc) => isOwnPvc(name, pvc));
  for (const pvc of pvcs) if (!pvc.metadata.deletionTimestamp) await deletePvc(run, pvc);
  if (pvcs.length > 0) {
    const held = pvcs.map(({ metadata }) => `${metadata.name} (${metadata.finalizers?.join(', ') ?? 'going'})`);
    return `Waiting for these claims to go, which their finalizers hold: ${held.join(', ')}.`;
  }
  for await (const { metadata } of fetchEach(run, Secret, { labelSelector: `${CLUSTER_LABEL}=${name}` })) {
    const isOfRole = metadata.annotations?.[ROLE_ANNOTATION] && metadata.name !== appSecret;
    if (isOfRole) await run.children.remove(Secret, { name: metadata.name, namespace });
  }
  for (const secret of [appSecret, instanceSecretName(name), caSecretName(name)]) {
    await run.children.remove(Secret, { name: secret, namespace });
  }
  await run.children.remove(Lease, { name, namespace });
  return undefined;
}
