import type { Pod } from '../../../kube/resources';
import { buildInstanceView, type InstanceView, parsePodReport, podNames } from '../../../lib/api/derive/instances';
import type { Suspect } from '../../../lib/api/v1/cluster/predictive';
import type { InstanceReport } from '../../../lib/api/wire/instance-report';
import type { PredictiveReport } from '../../../lib/api/wire/predictive';
import type { ClusterRecord } from '../../../lib/api/wire/record';
import type { Observed } from './observed';

// A cache replaces a pod's object whenever the pod changes, and each observation parses the record anew. So these maps
// never give an old answer, and an entry goes when its object does.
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

export interface Witness {
  readonly name: string;
  readonly report: InstanceReport | undefined;
  /** `undefined` until its agent has opened the volume, and from an agent of an earlier release. */
  readonly said: PredictiveReport | undefined;
}

/** What is said of a disk holds whatever has become of its pod, so these are read also from one that is not ready. */
export function witnesses({ cluster, pods }: Pick<Observed, 'cluster' | 'pods'>, count: number): Witness[] {
  return podNames(cluster.metadata.name, count).map((name) => {
    const report = getPodReport(pods.find(({ metadata }) => metadata.name === name));
    return { name, report, said: report?.predictive };
  });
}

/** Those of the first `count` instances whose data cannot be trusted. A slow disk holds sound data. */
export function unsoundInstances(observed: Pick<Observed, 'cluster' | 'pods'>, count: number): string[] {
  const before = observed.cluster.status?.suspects ?? [];
  return witnesses(observed, count)
    .filter((witness) => faultsOf(witness, before).some(({ reason }) => reason !== 'SlowDisk'))
    .map(({ name }) => name);
}

/** What its agent has found. A new pod clears nothing until that has looked. */
export function faultsOf({ name: instance, report, said }: Witness, before: readonly Suspect[]): Suspect[] {
  if (!said) {
    const looking =
      !report || ['Starting', 'Upgrading'].includes(report.state) || hasFeatureFailed(report, 'predictive');
    return looking ? before.filter((suspect) => suspect.instance === instance) : [];
  }
  const { damage, ioErrors } = said;
  return [
    ...(damage ? [{ instance, reason: 'DamagedPages', ...damage }] : []),
    ...(ioErrors
      ? [{ instance, reason: 'IoErrors', ...ioErrors, message: `Its disk fails: ${ioErrors.message}.` }]
      : []),
  ];
}
