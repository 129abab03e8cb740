import { getPrimaryPod } from '../../../../lib/api/derive/instances';
import { DEFAULT_SCRUB_SCHEDULE, type Suspect } from '../../../../lib/api/v1/cluster/predictive';
import type { InstanceConfig } from '../../../../lib/api/wire/instance-config';
import { getMemberPod } from '../../../../lib/api/wire/record';
import { heldBack, rolloutStep } from '../../core/rollout/decide';
import { viewInstances } from '../../core/status/health';
import { type Observed, readInstanceConfig } from '../../model/observed';
import type { Plan } from '../../model/plan';
import { witnesses } from '../../model/reports';
import { nextRemedy, type Remedy, type Situation, standbyOf } from './remedy';
import { findSuspects } from './suspects';

interface Assessment {
  readonly suspects: Suspect[];
  /** `undefined` while there is no suspect. */
  readonly remedy: Remedy | undefined;
}

export function assess(observed: Observed, plan: Plan, now: Date): Assessment {
  const { cluster, record, configMap } = observed;
  const suspects = findSuspects(witnesses(observed, plan.pods), cluster.status?.suspects ?? [], now);
  if (suspects.length === 0) return { suspects, remedy: undefined };
  const members = viewInstances(observed, plan);
  const remedy = nextRemedy({
    held: heldBy(observed, plan, now),
    suspects,
    members,
    primary: members.find(({ name }) => name === getPrimaryPod(record)),
    term: record?.term ?? 0,
    k: record?.quorum.k ?? 0,
    leaving: [...plan.draining, ...members.slice(plan.instances).map(({ name }) => name)],
    added: members.slice(plan.spec.instances).map(({ name }) => name),
    lastMove: cluster.status?.lastMove,
    underWay: standbyOf(readInstanceConfig(configMap)?.predictive ?? {}),
    now: now.getTime(),
  });
  return { suspects, remedy };
}

function heldBy(observed: Observed, plan: Plan, now: Date): Situation['held'] {
  if (!plan.spec.maintenance.predictive) return 'PredictiveOff';
  if (plan.spec.paused || observed.pausedByCommand) return 'Paused';
  const restarting = ['replace', 'restart', 'switchover'].includes(rolloutStep(observed, plan, now).kind);
  return restarting || heldBack(observed, plan) ? 'Busy' : undefined;
}

/** Its part of the agents' configuration. A suspect standby counts as draining, so that elections prefer another. */
export function predictiveConfigOf(
  observed: Observed,
  plan: Plan,
  now: Date,
  canBuildStatus = (): boolean => true,
): Pick<InstanceConfig, 'predictive' | 'draining'> {
  const { predictive, scrubSchedule = predictive ? DEFAULT_SCRUB_SCHEDULE : undefined } = plan.spec.maintenance;
  if (scrubSchedule === undefined) return { draining: plan.draining };
  const { suspects, remedy } = assess(observed, plan, now);
  // Not the recorded primary, also during an election: it would hand over again at once if it won, past the rules here.
  const leaders = [observed.record?.primary, observed.record?.candidate].map((id) => id && getMemberPod(id));
  const avoided = predictive ? suspects.map(({ instance }) => instance).filter((name) => !leaders.includes(name)) : [];
  // The status records the suspects and the last switchover. Without it no cool-down applies, and orders could repeat.
  const orders = remedy?.orders && canBuildStatus() ? remedy.orders : undefined;
  return { predictive: { scrubSchedule, ...orders }, draining: [...new Set([...plan.draining, ...avoided])] };
}
