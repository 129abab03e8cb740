import type { Pod } from '../../../kube/resources';
import { buildInstanceView, type InstanceView, parsePodReport, podNames } from '../../../lib/api/derive/instances';
import type { Suspect } from '../../../lib/api/v1/cluster/predictive';
import type { InstanceReport } from '../../../lib/api/wire/instance-report';
import type { PredictiveReport } from '../../../lib/api/wire/predictive';
import type { ClusterRecord } from '../../../lib/api/wire/record';
import type { Observed } from './observed';

// A cache replaces a pod's object whenever the pod changes, and each observation parses the record again. So these maps
// never return a stale value, and an entry is collected along with its object.
const reports = new WeakMap<Pod, InstanceReport | undefined>();
const views = new WeakMap<ClusterRecord, Map<Pod, InstanceView>>();

/** The report of the pod's agent, parsed once for each version of the pod. */
export function getPodReport(pod: Pod | undefined): InstanceReport | undefined {
  if (!pod) return undefined;
  if (!reports.has(pod)) reports.set(pod, parsePodReport(pod));
  return reports.get(pod);
}

/** What is known of one instance, worked out once for each observation of the record. */
export function getInstanceView(name: string, pod: Pod | undefined, record: ClusterRecord | undefined): InstanceView {
  if (!pod || !record) return buildInstanceView(name, pod, record);
  const known = views.get(record) ?? new Map<Pod, InstanceView>();
  const view = known.get(pod) ?? buildInstanceView(name, pod, record);
  views.set(record, known.set(pod, view));
  return view;
}

/** Whether the agent reports that this feature has failed. The feature's part of the report may then be missing. */
export function hasFeatureFailed(report: InstanceReport | undefined, feature: string): boolean {
  return report?.failedFeatures?.some(({ name }) => name === feature) ?? false;
}

export interface StorageReport {
  readonly name: string;
  readonly report: InstanceReport | undefined;
  /** This part is missing until the agent has opened the volume, and if the agent is of an earlier release. */
  readonly predictive: PredictiveReport | undefined;
}

/** Lists the instances' reports, even of pods that are not ready, since findings about a disk stay true regardless. */
export function listStorageReports(
  { cluster, pods }: Pick<Observed, 'cluster' | 'pods'>,
  count: number,
): StorageReport[] {
  return podNames(cluster.metadata.name, count).map((name) => {
    const report = getPodReport(pods.find(({ metadata }) => metadata.name === name));
    return { name, report, predictive: report?.predictive };
  });
}

/** Lists which of the first `count` instances have data that cannot be trusted. A slow disk does not harm data. */
export function listUntrustedInstances(observed: Pick<Observed, 'cluster' | 'pods'>, count: number): string[] {
  const before = observed.cluster.status?.suspects ?? [];
  return listStorageReports(observed, count)
    .filter((storageReport) => listStorageProblems(storageReport, before).some(({ reason }) => reason !== 'SlowDisk'))
    .map(({ name }) => name);
}

/**
 * Lists the storage problems that the agent has found. Earlier suspicions stay until the agent has checked the disk.
 */
export function listStorageProblems(
  { name: instance, report, predictive }: StorageReport,
  before: readonly Suspect[],
): Suspect[] {
  if (!predictive) {
    const looking =
      !report || ['Starting', 'Upgrading'].includes(report.state) || hasFeatureFailed(report, 'predictive');
    return looking ? before.filter((suspect) => suspect.instance === instance) : [];
  }
  const { damage, ioErrors } = predictive;
  return [
    ...(damage ? [{ instance, reason: 'DamagedPages', ...damage }] : []),
    ...(ioErrors
      ? [{ instance, reason: 'IoErrors', ...ioErrors, message: `Its disk fails: ${ioErrors.message}.` }]
      : []),
  ];
}
