import { getPrimaryPod, hasDatabaseStarted, podNames } from '../../../lib/api/derive/instances';
import { REPORT_ANNOTATION } from '../../../lib/api/wire/instance-report';
import type { Observed } from './observed';
import type { Plan } from './plan';
import { getInstanceView } from './reports';

/** How long an added replica that is down may hold up a rollout or an upgrade. */
const MAX_REPLICA_WAIT_MS = 10 * 60_000;

export function listAddedReplicas({ name, spec, instances }: Plan): string[] {
  return podNames(name, instances).slice(spec.instances);
}

/** Lists the instances that should run, as autoscaling sees them. */
export function listMembers({ cluster, pods, record }: Observed, plan: Plan, now: Date, refusal?: string): Member[] {
  return podNames(plan.name, plan.instances).map((name, ordinal) => {
    const pod = pods.find(({ metadata }) => metadata.name === name);
    const { ready, state, message = state } = getInstanceView(name, pod, record);
    const primary = name === getPrimaryPod(record);
    const readiness = pod?.status?.conditions?.find(({ type }) => type === 'Ready');
    const downSince = pod
      ? readiness?.status !== 'True' && (readiness?.lastTransitionTime ?? pod.metadata.creationTimestamp)
      : cluster.status?.autoscaling?.lastScaleTime;
    // A pod that a rollout has just deleted is missing too, but its creation has not been refused.
    const refused = cluster.status?.instances?.some((known) => known.name === name && known.state === 'PodNotCreated');
    const overdue = !downSince ? !pod : now.getTime() - Date.parse(downSince) > MAX_REPLICA_WAIT_MS;
    return {
      name,
      primary,
      ready,
      message: !pod && refusal ? `Its pod cannot be created: ${refusal}` : message,
      unstarted: !pod || !hasDatabaseStarted(pod) || pod.metadata.annotations?.[REPORT_ANNOTATION] === undefined,
      givenUp:
        ordinal >= plan.spec.instances && !primary && !ready && overdue && (pod !== undefined || refused === true),
    };
  });
}

export interface Member {
  readonly name: string;
  readonly primary: boolean;
  readonly ready: boolean;
  /** What the instance waits for. */
  readonly message: string;
  /** Whether the instance has no pod, or its agent has never reported from the current pod. */
  readonly unstarted: boolean;
  /** Whether the instance is an added replica that has been down for too long to be waited for. */
  readonly givenUp: boolean;
}
