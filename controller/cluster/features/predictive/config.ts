import { getPrimaryPod } from '../../../../lib/api/derive/instances';
import { DEFAULT_SCRUB_SCHEDULE, type Suspect } from '../../../../lib/api/v1/cluster/predictive';
import type { InstanceConfig } from '../../../../lib/api/wire/instance-config';
import { getMemberPod } from '../../../../lib/api/wire/record';
import { isRolloutHeld, planRolloutStep } from '../../core/rollout/decide';
import { buildInstanceViews } from '../../core/status/health';
import { type Observed, readInstanceConfig } from '../../model/observed';
import type { Plan } from '../../model/plan';
import { listStorageReports } from '../../model/reports';
import { chooseRemedy, getOrderedStandby, type Remedy, type RemedyState } from './remedy';
import { findSuspects } from './suspects';

interface Assessment {
  readonly suspects: Suspect[];
  /** The remedy is `undefined` while there is no suspect. */
  readonly remedy: Remedy | undefined;
}

/** Finds the instances whose storage is suspect, and chooses what to do about them. */
export function assessSuspects(observed: Observed, plan: Plan, now: Date): Assessment {
  const { cluster, record, configMap } = observed;
  const suspects = findSuspects(listStorageReports(observed, plan.pods), cluster.status?.suspects ?? [], now);
  if (suspects.length === 0) return { suspects, remedy: undefined };
  const members = buildInstanceViews(observed, plan);
  const remedy = chooseRemedy({
    held: findHoldReason(observed, plan, now),
    suspects,
    members,
    primary: members.find(({ name }) => name === getPrimaryPod(record)),
    term: record?.term ?? 0,
    k: record?.quorum.k ?? 0,
    leaving: [...plan.draining, ...members.slice(plan.instances).map(({ name }) => name)],
    added: members.slice(plan.spec.instances).map(({ name }) => name),
    lastMove: cluster.status?.lastMove,
    underWay: getOrderedStandby(readInstanceConfig(configMap)?.predictive ?? {}),
    now: now.getTime(),
  });
  return { suspects, remedy };
}

function findHoldReason(observed: Observed, plan: Plan, now: Date): RemedyState['held'] {
  if (!plan.spec.maintenance.predictive) return 'PredictiveOff';
  if (plan.spec.paused || observed.pausedByCommand) return 'Paused';
  const restarting = ['replace', 'restart', 'switchover'].includes(planRolloutStep(observed, plan, now).kind);
  return restarting || isRolloutHeld(observed, plan) ? 'Busy' : undefined;
}

/** Builds this feature's part of `instance.json`. A suspect standby counts as draining, so elections prefer another. */
export function buildPredictiveConfig(
  observed: Observed,
  plan: Plan,
  now: Date,
  canBuildStatus = (): boolean => true,
): Pick<InstanceConfig, 'predictive' | 'draining'> {
  const { predictive, scrubSchedule = predictive ? DEFAULT_SCRUB_SCHEDULE : undefined } = plan.spec.maintenance;
  if (scrubSchedule === undefined) return { draining: plan.draining };
  const { suspects, remedy } = assessSuspects(observed, plan, now);
  // The recorded primary or candidate is never marked, even during an election. If it won, it would hand over again at
  // once, bypassing the rules for a remedy.
  const leaders = [observed.record?.primary, observed.record?.candidate].map((id) => id && getMemberPod(id));
  const avoided = predictive ? suspects.map(({ instance }) => instance).filter((name) => !leaders.includes(name)) : [];
  // The status records the suspects and the last switchover. Without it no cool-down applies, and orders could repeat.
  const orders = remedy?.orders && canBuildStatus() ? remedy.orders : undefined;
  return { predictive: { scrubSchedule, ...orders }, draining: [...new Set([...plan.draining, ...avoided])] };
}
