import type { InstanceView } from '../../../../lib/api/derive/instances';
import { parseQuantity } from '../../../../lib/api/schema/quantity';
import { parseDuration } from '../../../../lib/api/schema/time';
import { ADVISOR_READY_CONDITION, type AdvisorStatus, MAX_ADVICE } from '../../../../lib/api/v1/cluster/advisor';
import type { AdvisorConfig } from '../../../../lib/api/wire/advisor';
import type { Observation } from '../../../runtime';
import type { ClusterFeature } from '../../model/feature';
import type { Plan } from '../../model/plan';

export function buildAdvisorConfig({ spec, storageBytes }: Plan): AdvisorConfig | undefined {
  const { mode, interval, diskBudget, trialPeriod, unusedAfter } = spec.indexAdvisor;
  if (mode === 'Disabled') return undefined;
  return {
    apply: mode === 'Apply',
    intervalMs: parseDuration(interval),
    budgetBytes: Math.floor(diskBudget === undefined ? storageBytes / 10 : parseQuantity(diskBudget)),
    trialMs: parseDuration(trialPeriod),
    unusedAfterMs: parseDuration(unusedAfter),
    window: spec.maintenance.window,
  };
}

const NO_REPORT =
  'No primary has reported yet. A standby cluster has none, and a pod with an older agent reports once it has restarted.';

/** Builds the advisor's status from the primary's report. An index counts as unused only if every standby agrees. */
export function buildAdvisorFindings(
  { spec }: Pick<Plan, 'spec'>,
  instances: readonly InstanceView[],
  primary: InstanceView | undefined,
): { status?: AdvisorStatus; conditions: Observation[] } {
  if (spec.indexAdvisor.mode === 'Disabled') return { conditions: [] };
  const { obstacle, unused: candidates = [], unscanned: _, ...found } = primary?.report?.advisor ?? {};
  if (!obstacle && !found.analyzedAt) {
    return { conditions: [{ type: ADVISOR_READY_CONDITION, status: false, reason: 'Starting', message: NO_REPORT }] };
  }
  // Each instance counts only its own scans, so a standby that has not reported may still need the index.
  const standbys = instances.filter((instance) => instance !== primary);
  const unused = candidates
    .filter(({ key }) => standbys.every(({ report }) => report?.advisor?.unscanned?.includes(key)))
    .slice(0, MAX_ADVICE)
    .map(({ key, ...index }) => index);
  const count = found.recommendations?.length ?? 0;
  const state = obstacle ?? {
    reason: count > 0 ? 'IndexesRecommended' : 'NothingToRecommend',
    message:
      count > 0
        ? `${count} ${count === 1 ? 'index is' : 'indexes are'} recommended. See status.indexAdvisor, or \`howdah advise\`.`
        : 'No index would help the statements that were analysed.',
  };
  return {
    status: { ...found, unused },
    conditions: [{ type: ADVISOR_READY_CONDITION, status: !obstacle, ...state }],
  };
}

/** The index advisor. The agents do the work: this gives them their settings, and reports what they recommend. */
export const advisorFeature: ClusterFeature = {
  name: 'advisor',
  statusFields: ['indexAdvisor'],
  conditionTypes: [ADVISOR_READY_CONDITION],
  configOrder: 20,
  instanceConfig: ({ plan }) => ({ advisor: buildAdvisorConfig(plan) }),
  status({ plan, instances, primary }) {
    const { status, conditions } = buildAdvisorFindings(plan, instances, primary);
    return { status: { indexAdvisor: status }, conditions };
  },
};
