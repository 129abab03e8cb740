import type { PersistentVolumeClaim, Pod } from '../../../../kube/resources';
import { databaseHasStarted, reportOf } from '../../../../lib/api/derive/instances';
import { wantedInstances } from '../../../../lib/api/v1/cluster/autoscaling';
import { podsInUse, servingPrimary } from '../../../../lib/api/wire/record';
import { isAutoscaled } from '../../features/autoscaling/claims';
import { unsoundInstances } from '../../features/predictive/suspects';
import { claimOrdinal } from '../../model/names';
import type { Observed } from '../../model/observed';

export const REVISION_LABEL = 'controller-revision-hash';

/** Whether Kubernetes has worked out the revision of the latest pod template. */
export function templateIsObserved({ statefulSet }: Observed): boolean {
  const { updateRevision, observedGeneration } = statefulSet?.status ?? {};
  return updateRevision !== undefined && observedGeneration === statefulSet?.metadata.generation;
}

/** The pods that were made from an earlier template. */
export function outdatedPods(observed: Observed): Pod[] {
  if (!templateIsObserved(observed)) return [];
  const updateRevision = observed.statefulSet?.status?.updateRevision;
  return observed.pods.filter(
    ({ metadata }) => !metadata.deletionTimestamp && metadata.labels?.[REVISION_LABEL] !== updateRevision,
  );
}

/**
 * Outdated pods that never started, or that wait in vain for the cluster's first data. Replacing one stops nothing, and
 * lets a corrected image or request take effect.
 */
export function replaceablePods(observed: Observed): Pod[] {
  const { cluster, record, pods } = observed;
  const reports = pods.flatMap((pod) => reportOf(pod) ?? []);
  const noData = record?.primary === null && record.candidate === null && cluster.status?.version === undefined;
  const idle = noData && reports.some(({ stuck }) => stuck) && reports.every(({ version }) => version === undefined);
  return outdatedPods(observed).filter((pod) => idle || (pod.status?.phase === 'Pending' && !databaseHasStarted(pod)));
}

/**
 * The claims of instances that were scaled away, once a primary serves without them: those of added replicas, and the
 * others if the policy gives them up. While an instance that stays is suspect, they may hold the only sound copy.
 */
export function expendableClaims(observed: Observed): PersistentVolumeClaim[] {
  const { cluster, record, statefulSet, pods, claims } = observed;
  const { name } = cluster.metadata;
  const replicas = statefulSet?.spec?.replicas;
  if (replicas === undefined) return [];
  if (!record || servingPrimary(record) === null) return [];
  const needed = Math.max(wantedInstances(cluster), replicas, podsInUse(record));
  const spare = claims.filter(({ metadata }) => {
    const ordinal = claimOrdinal(name, metadata.name) ?? 0;
    const mounted = pods.some((pod) => pod.metadata.name === `${name}-${ordinal}`);
    const givenUp = cluster.spec.deletionPolicy === 'Delete' || isAutoscaled({ metadata });
    return givenUp && ordinal >= needed && !mounted && !metadata.deletionTimestamp;
  });
  return spare.length > 0 && unsoundInstances(observed, needed).length > 0 ? [] : spare;
}
