import type { KubeObject } from '../../../../kube/objects';
import { PersistentVolumeClaim } from '../../../../kube/resources';
import { CLUSTER_LABEL, MANAGED_BY, MANAGED_BY_LABEL } from '../../../../lib/api/v1/names';
import { ReconcileError } from '../../../runtime';
import { isAutoscaled } from '../../features/autoscaling/claims';
import type { ClusterKey } from '../../model/names';
import type { Run } from '../../model/run';
import { foreignClaims } from '../lease';
import type { Observer } from '../observer';
import { expendableClaims } from '../rollout/outdated-pods';

/** A StatefulSet mounts whatever claim has the right name, so this is checked before it gets a new pod. */
export function refuseForeignClaims(cluster: ClusterKey, pods: number, claims: readonly KubeObject[]): void {
  const names = foreignClaims(cluster.name, pods, claims).map(({ metadata }) => metadata.name);
  if (names.length === 0) return;
  throw new ReconcileError(
    'NameConflict',
    `PersistentVolumeClaim ${names.join(', ')} in ${cluster.namespace} exists and was not created for this cluster, ` +
      `so it is left alone. Remove it, or give the cluster another name. If it does hold this cluster's data, label ` +
      `it ${CLUSTER_LABEL}=${cluster.name} ${MANAGED_BY_LABEL}=${MANAGED_BY}.`,
  );
}

export async function removeScaledAwayClaims(run: Run, observer: Observer): Promise<void> {
  if (expendableClaims(observer.observe(run)).length === 0) return;
  for (const claim of expendableClaims(await observer.observeAfresh(run))) await deleteClaim(run, claim);
}

export async function deleteClaim(run: Run, { metadata }: KubeObject): Promise<void> {
  const options = { preconditions: { uid: metadata.uid }, signal: run.signal };
  if (await run.client.delete(PersistentVolumeClaim, metadata, options)) {
    const why = isAutoscaled({ metadata }) ? 'it was that of an added replica' : 'spec.deletionPolicy is Delete';
    run.event('Normal', 'ClaimDeleted', `Deleted the claim ${metadata.name}, as ${why}.`);
  }
}
