import { timestamp } from '../../../../kube/objects';
import { podNames } from '../../../../lib/api/derive/instances';
import { describeWindowWait, getWindowState } from '../../../../lib/api/derive/maintenance-window';
import { findCondition } from '../../../../lib/api/schema/conditions';
import { parseQuantity } from '../../../../lib/api/schema/quantity';
import { AUTOSCALING_CONDITION, type AutoscalingStatus } from '../../../../lib/api/v1/cluster/autoscaling';
import type { ClusterStatus } from '../../../../lib/api/v1/cluster/kind';
import type { Observation } from '../../../runtime';
import { requestOf } from '../../core/storage/resize';
import { membersOf } from '../../model/members';
import type { Observed } from '../../model/observed';
import type { Plan } from '../../model/plan';
import { unsoundInstances } from '../../model/reports';
import type { Transition } from '../../model/status';
import { claimOrdinal, claimsInUse, templateStorage } from '../../model/volumes';
import { decideScaling, type Decision, type HoldReason, HOLDS, type Situation } from './decide';
import { policyOf } from './policy';
import { type Demand, exceededLimits, replicaDemand } from './quota';
import type { Samples } from './sampler';

export interface Circumstances {
  readonly samples?: Samples;
  readonly underWay?: Situation['underWay'];
  /** Why the StatefulSet could not create a pod or a PVC. */
  readonly creationFailure?: string;
}

/** The status is the decision. The next reconciliation plans from it, so nothing is done before it is stored. */
export function autoscalingFindings(
  observed: Observed,
  plan: Plan,
  { samples, underWay, creationFailure }: Circumstances,
  now: Date,
): { status?: AutoscalingStatus; conditions: Observation[] } {
  const { spec, name, instances } = plan;
  if (!spec.autoscaling) return { conditions: [] };
  const window = getWindowState(spec.maintenance.window, now);
  const present = new Set([...podNames(name, plan.pods), ...observed.pods.map(({ metadata }) => metadata.name)]);
  const decision = decideScaling({
    policy: policyOf(spec, spec.autoscaling),
    members: membersOf(observed, plan, now, creationFailure),
    leaving: [...present].filter((pod) => !podNames(name, instances).includes(pod)),
    unsound: unsoundInstances(observed, instances),
    suspended: suspension(observed, plan),
    underWay,
    windowWait: window.open ? undefined : describeWindowWait(spec.maintenance.window, window.opensAt),
    exceeded: samples?.quotas && exceededLimits(samples.quotas, nextDemand(observed, plan)),
    trend: samples?.trend,
    now: samples?.now ?? 0,
  });
  if (decision.kind === 'hold') {
    const status = { ...observed.cluster.status?.autoscaling, instances };
    return { status, conditions: [holdCondition(observed, plan, decision)] };
  }
  const [count, reason, message] =
    decision.kind === 'add'
      ? [instances + 1, 'AddingReplica', `Adding ${name}-${instances}: ${decision.why}.`]
      : [instances - 1, 'RemovingReplica', `Removing ${name}-${instances - 1}: ${decision.why}.`];
  return {
    status: { instances: count, lastScaleTime: timestamp(now), lastScaleMessage: message },
    conditions: [{ type: AUTOSCALING_CONDITION, status: true, reason, message }],
  };
}

function suspension({ pausedByCommand }: Observed, { spec, source }: Plan): Situation['suspended'] {
  if (spec.paused || pausedByCommand) return 'Paused';
  if (spec.hibernated) return 'Hibernated';
  return source?.kind === 'standby' ? 'StandbyCluster' : undefined;
}

/**
 * Computes what another replica needs. Its volume ends up as large as the others, which may have grown past the
 * template or past a retained PVC.
 */
function nextDemand(observed: Observed, { name, spec, instances }: Plan): Demand {
  const claims = claimsInUse(observed, instances);
  const template = templateStorage(observed.statefulSet, spec.storage);
  const bytes = Math.max(...[spec.storage.size, ...claims.map(requestOf)].map(parseQuantity));
  const retained = observed.claims.find(({ metadata }) => claimOrdinal(name, metadata.name) === instances);
  if (retained) {
    const lacking = Math.max(0, bytes - parseQuantity(requestOf(retained)));
    return replicaDemand(spec, { claims: 0, bytes: lacking, storageClass: retained.spec?.storageClassName });
  }
  const storageClass = template.storageClass ?? claims.at(-1)?.spec?.storageClassName;
  return replicaDemand(spec, { claims: 1, bytes: Math.max(bytes, parseQuantity(template.size)), storageClass });
}

/** A controller that has just started leaves a steady cluster's status alone, until its samples say otherwise. */
function holdCondition({ cluster }: Observed, plan: Plan, decision: Decision & { kind: 'hold' }): Observation {
  const before = findCondition(cluster.status?.conditions, AUTOSCALING_CONDITION);
  const unchanged = before?.reason === 'Steady' && before.observedGeneration === plan.generation;
  if (decision.reason === 'Measuring' && unchanged) {
    return { type: AUTOSCALING_CONDITION, status: true, reason: 'Steady', message: before.message };
  }
  const { reason, message } = decision;
  return { type: AUTOSCALING_CONDITION, status: HOLDS[reason] === 'following', reason, message };
}

/** These reasons get no event. They only repeat the event of the last decision, or say that nothing is to be done. */
const UNEVENTFUL: readonly string[] = ['Steady', 'Measuring', 'AddingReplica', 'RemovingReplica'];

export function autoscalingTransitions(before: ClusterStatus | undefined, after: ClusterStatus): Transition[] {
  const [was, is] = [before?.autoscaling, after.autoscaling];
  const condition = findCondition(after.conditions, AUTOSCALING_CONDITION);
  if (!is || !condition) return [];
  const { reason, message } = condition;
  if (is.lastScaleTime !== was?.lastScaleTime) return [{ type: 'Normal', reason, message }];
  if (reason === findCondition(before?.conditions, AUTOSCALING_CONDITION)?.reason || UNEVENTFUL.includes(reason))
    return [];
  const type = HOLDS[reason as HoldReason] === 'refused' ? 'Warning' : 'Normal';
  return [{ type, reason: 'AutoscalingHeld', message: `${reason}: ${message}` }];
}
