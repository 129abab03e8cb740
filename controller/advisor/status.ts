import type { InstanceView } from '../../lib/api/derive/instances';
import { ADVISING, type AdvisorStatus, MAX_ADVICE } from '../../lib/api/v1/cluster/advisor';
import type { Plan } from '../cluster/decide/plan';
import type { Observation } from '../runtime';

const NO_REPORT =
  'No primary has reported yet. A standby cluster has none, and a pod with an older agent reports once it has restarted.';

export function advisorFindings(
  { spec }: Pick<Plan, 'spec'>,
  instances: readonly InstanceView[],
  primary: InstanceView | undefined,
): { status?: AdvisorStatus; conditions: Observation[] } {
  if (spec.indexAdvisor.mode === 'Disabled') return { conditions: [] };
  const { obstacle, unused: candidates = [], unscanned: _, ...found } = primary?.report?.advisor ?? {};
  if (!obstacle && !found.analyzedAt) {
    return { conditions: [{ type: ADVISING, status: false, reason: 'Starting', message: NO_REPORT }] };
  }
  // Each instance counts only its own scans, so one that has not reported may be the one that needs the index.
  const standbys = instances.filter((instance) => instance !== primary);
  const unused = candidates
    .filter(({ key }) => standbys.every(({ report }) => report?.advisor?.unscanned?.includes(key)))
    .slice(0, MAX_ADVICE)
    .map(({ key, ...index }) => index);
  const count = found.recommendations?.length ?? 0;
  const verdict = obstacle ?? {
    reason: count > 0 ? 'IndexesRecommended' : 'NothingToRecommend',
    message:
      count > 0
        ? `${count} ${count === 1 ? 'index is' : 'indexes are'} recommended. See status.indexAdvisor, or \`howdah advise\`.`
        : 'No index would help the statements that were analysed.',
  };
  return { status: { ...found, unused }, conditions: [{ type: ADVISING, status: !obstacle, ...verdict }] };
}
