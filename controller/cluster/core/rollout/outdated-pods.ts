import type { Pod } from '../../../../kube/resources';
import { hasDatabaseStarted } from '../../../../lib/api/derive/instances';
import type { Observed } from '../../model/observed';
import { getPodReport } from '../../model/reports';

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
 * Lists the outdated pods that never started, or that wait in vain for the cluster's first data. Replacing such a pod
 * interrupts nothing, and lets a corrected image or resource request take effect.
 */
export function replaceablePods(observed: Observed): Pod[] {
  const { cluster, record, pods } = observed;
  const reports = pods.flatMap((pod) => getPodReport(pod) ?? []);
  const noData = record?.primary === null && record.candidate === null && cluster.status?.version === undefined;
  const idle = noData && reports.some(({ stuck }) => stuck) && reports.every(({ version }) => version === undefined);
  return outdatedPods(observed).filter((pod) => idle || (pod.status?.phase === 'Pending' && !hasDatabaseStarted(pod)));
}
