import { getPrimaryPod } from '../../../lib/api/derive/instances';
import type { ConditionState } from '../../runtime';
import { type Observed, readInstanceConfig } from '../model/observed';
import type { Plan } from '../model/plan';
import { getInstanceView } from '../model/reports';

/**
 * Whether failover must be off because of a hibernation. Pods stop and start in any order. With no synchronous standby,
 * a standby that stopped first and started first could take over without the last commits. So there is no failover from
 * before the pods stop until the primary serves again.
 */
export function shouldKeepPrimary({ cluster, configMap, statefulSet, record, pods }: Observed): boolean {
  if (cluster.spec.hibernated) return true;
  if (!readInstanceConfig(configMap)?.hibernation || !record?.primary || record.quorum.k > 0) return false;
  const primary = pods.find(({ metadata }) => metadata.name === getPrimaryPod(record));
  return (
    statefulSet?.spec?.replicas === 0 || !primary || !getInstanceView(primary.metadata.name, primary, record).ready
  );
}

/** Whether the pods should stop now, which is once the ready instances have learnt not to fail over. */
export function shouldStopPods({ statefulSet, pods, record }: Observed, { spec, generation }: Plan): boolean {
  if (!spec.hibernated) return false;
  const views = pods.map((pod) => getInstanceView(pod.metadata.name, pod, record));
  return (
    statefulSet?.spec?.replicas === 0 || views.every(({ ready, report }) => !ready || report?.generation === generation)
  );
}

/** Returns `undefined` unless the cluster is hibernated, or is stopping for a hibernation. */
export function getHibernationState(
  { statefulSet, pods }: Observed,
  { spec }: Plan,
  paused: boolean,
): { isHibernated: boolean; ready?: ConditionState; progressing: ConditionState } | undefined {
  const stopped = statefulSet?.spec?.replicas === 0;
  if (paused ? !stopped : !spec.hibernated) return undefined;
  if (stopped && pods.length === 0) {
    const message = 'No instance runs, and the volumes are kept. To wake it, remove spec.hibernated.';
    const state = { status: false, reason: 'Hibernated', message };
    return { isHibernated: true, ready: state, progressing: state };
  }
  const progressing = { status: true, reason: 'Hibernating', message: 'Waiting for the instances to stop.' };
  return { isHibernated: false, ready: stopped ? { ...progressing, status: false } : undefined, progressing };
}
