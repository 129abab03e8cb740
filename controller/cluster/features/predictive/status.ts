import { timestamp } from '../../../../kube/objects';
import { getPrimaryPod } from '../../../../lib/api/derive/instances';
import { findCondition } from '../../../../lib/api/schema/conditions';
import type { ClusterStatus } from '../../../../lib/api/v1/cluster/kind';
import {
  PREDICTIVE_CONDITIONS,
  type predictiveStatusFields,
  type Suspect,
} from '../../../../lib/api/v1/cluster/predictive';
import type { PredictiveReport } from '../../../../lib/api/wire/predictive';
import { again, done, type Observation, type Outcome } from '../../../runtime';
import type { Observed } from '../../model/observed';
import type { Plan } from '../../model/plan';
import { getPodReport, hasFeatureFailed, type Witness, witnesses } from '../../model/reports';
import type { Transition } from '../../model/status';
import { assess } from './config';
import { outOfMemory, recentKills, volumeFull } from './exhaustion';
import { type FullestVolume, fullestVolume, plannedGrowth } from './volumes';

const WRAPAROUND_WARNING_MS = 7 * 86_400_000;
const LOOK_AGAIN_MS = 60_000;

type Type = (typeof PREDICTIVE_CONDITIONS)[number];
type Verdict = Pick<Observation, 'reason' | 'message'>;

interface PredictiveFindings {
  readonly conditions: Observation[];
  readonly status: Pick<ClusterStatus, Exclude<keyof typeof predictiveStatusFields, 'grownSize'>>;
}

/** No message holds a time that is counted from now, so the status stands still while the reports do. */
export function predictiveFindings(observed: Observed, plan: Plan, now: Date): PredictiveFindings {
  const all = witnesses(observed, plan.pods);
  const { suspects, remedy } = assess(observed, plan, now);
  const [primary, term = 0] = [getPrimaryPod(observed.record), observed.record?.term];
  const wraparound = all.find(({ name }) => name === primary)?.said?.wraparound;
  const fullest = fullestVolume(observed, plan, now);
  const verdicts: Record<Type, Verdict | undefined> = {
    VolumeFull: volumeFull(observed, all) ?? findUncheckedVolumeFull(observed, all),
    OutOfMemory: outOfMemory([...observed.pods, ...observed.pooler.pods], now),
    VolumeFilling: volumeFilling(observed, plan, now),
    WraparoundAhead: wraparoundAhead(wraparound, now),
    InstanceSuspect: remedy && {
      reason: remedy.reason,
      message: [...suspects.map(({ instance, message }) => `${instance}: ${message}`), remedy.message].join('\n'),
    },
    PagesUnchecked: pagesUnchecked(all),
  };
  const { lastMove } = observed.cluster.status ?? {};
  const moves = remedy?.orders?.move && primary !== undefined && lastMove?.term !== term;
  const scrubs = all.map(({ said }) => said?.scrubbedAt ?? '').sort();
  return {
    conditions: PREDICTIVE_CONDITIONS.flatMap((type) =>
      verdicts[type] ? [{ type, status: true, ...verdicts[type] }] : [],
    ),
    status: {
      forecast: (fullest ?? wraparound) && { disk: fullest && forecastOf(fullest), wraparound },
      suspects: suspects.length > 0 ? suspects : undefined,
      scrubbedAt: scrubs[0] || undefined,
      lastMove: moves ? { from: primary, term, at: timestamp(now) } : lastMove,
    },
  };
}

/** Returns the earlier `VolumeFull`, if it names an instance whose agent has failed to check its volume since. */
function findUncheckedVolumeFull({ cluster }: Observed, all: readonly Witness[]): Verdict | undefined {
  const earlier = findCondition(cluster.status?.conditions, 'VolumeFull');
  const isUnchecked = all.some(
    ({ name, report, said }) =>
      !said && hasFeatureFailed(report, 'predictive') && earlier?.message.includes(` ${name} `),
  );
  return earlier && isUnchecked ? { reason: earlier.reason, message: earlier.message } : undefined;
}

function forecastOf(volume: FullestVolume): NonNullable<ClusterStatus['forecast']>['disk'] {
  const { instance, usedBytes, capacityBytes, bytesPerSecond, fullAt } = volume;
  return { instance, usedBytes, capacityBytes, bytesPerSecond, fullAt };
}

function volumeFilling(observed: Observed, plan: Plan, now: Date): Verdict | undefined {
  const planned = plannedGrowth(observed, plan, now);
  if (!planned) return undefined;
  const { instance, usedBytes, capacityBytes, fullAt, restoringBytes } = planned.disk;
  const share = `The volume of ${instance} is ${Math.round((100 * usedBytes) / Math.max(1, capacityBytes))}% full`;
  const pace = fullAt ? `, and at this rate is full at ${fullAt}` : '';
  const restore = restoringBytes ? `, and its backup takes ${Math.ceil(restoringBytes / 2 ** 20)}Mi` : '';
  return { reason: planned.reason, message: `${share}${pace}${restore}. ${planned.message}` };
}

/** A busy database is always days from wraparound if nothing is frozen. That is news only once freezing is late. */
function wraparoundAhead(wraparound: PredictiveReport['wraparound'], now: Date): Verdict | undefined {
  if (!wraparound?.overdue || Date.parse(wraparound.at) - now.getTime() > WRAPAROUND_WARNING_MS) return undefined;
  const message =
    `Autovacuum is late in freezing, and at this rate ${wraparound.counter} IDs run out at ${wraparound.at}. ` +
    'End old transactions, and run VACUUM (FREEZE) on the oldest tables.';
  return { reason: 'FreezeOverdue', message };
}

function pagesUnchecked(all: readonly Witness[]): Verdict | undefined {
  const { name, said } = all.find((witness) => witness.said?.unchecked) ?? {};
  if (!said?.unchecked) return undefined;
  return { reason: said.unchecked.reason, message: `Damage on ${name} may go unnoticed. ${said.unchecked.message}` };
}

/** Lead times and cool-downs pass, and a quota gets room, with no change of the cluster's own objects. */
export function predictiveOutcome(observed: Observed): Outcome {
  const telling = observed.pods
    .map((pod) => getPodReport(pod)?.predictive)
    .some((said) => said?.disk ?? said?.wraparound ?? said?.syncMs ?? said?.damage);
  const killed = recentKills([...observed.pods, ...observed.pooler.pods], new Date()).length > 0;
  return telling || killed ? again(LOOK_AGAIN_MS) : done();
}

/** Reasons that tell of a step which is taken. Every other one is a warning. */
const STEPS = ['MovingPrimary', 'VerifyingPrimary', 'RebuildingStandby'];

export function predictiveTransitions(before: ClusterStatus | undefined, after: ClusterStatus): Transition[] {
  const onlyIn = (these: ClusterStatus | undefined, those: ClusterStatus | undefined): Suspect[] =>
    (these?.suspects ?? []).filter(
      (suspect) =>
        !those?.suspects?.some(({ instance, reason }) => instance === suspect.instance && reason === suspect.reason),
    );
  const marked = onlyIn(after, before).map(({ instance, message }): Transition => {
    return { type: 'Warning', reason: 'InstanceSuspect', message: `${instance}: ${message}` };
  });
  const cleared = onlyIn(before, after).map(({ instance, reason }): Transition => {
    return { type: 'Normal', reason: 'SuspicionCleared', message: `${instance} is no longer suspect of ${reason}.` };
  });
  const turns = PREDICTIVE_CONDITIONS.flatMap((type): Transition[] => {
    const { reason, message = '' } = findCondition(after.conditions, type) ?? {};
    const earlier = findCondition(before?.conditions, type);
    if (type === 'OutOfMemory') {
      // Each kill has a line of its own, and the last line is advice.
      const kills = message.split('\n').slice(0, -1);
      const news = kills.filter((kill) => !earlier?.message.includes(kill));
      return news.map((kill) => ({ type: 'Warning', reason: type, message: kill }));
    }
    if (type === 'VolumeFull' && earlier && reason === undefined) {
      // An agent that is starting has not looked at its volume yet.
      const allReport = after.instances?.every(({ ready }) => ready);
      return allReport ? [{ type: 'Normal', reason: 'VolumeHasRoom', message: 'Every volume has room again.' }] : [];
    }
    if (reason === undefined || reason === earlier?.reason) return [];
    if (type !== 'InstanceSuspect')
      return [{ type: reason === 'Growing' ? 'Normal' : 'Warning', reason: type, message }];
    const step = message.split('\n').at(-1) ?? '';
    if (STEPS.includes(reason)) return [{ type: 'Normal', reason, message: step }];
    return reason === 'NoPrimary' ? [] : [{ type: 'Warning', reason: 'SuspectLeftAlone', message: step }];
  });
  return [...marked, ...turns, ...cleared];
}
