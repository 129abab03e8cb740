import { resolveClusterSpec } from '../../../lib/api/v1/cluster/kind';
import { getMemberPod, RIVAL_PRIMARIES_STATE } from '../../../lib/api/wire/record';
import { getInstance, type Instance, type Survey } from '../../cluster/survey';
import { formatSize, formatWalLsn } from '../../terminal/format';

export interface ForcedFailover {
  readonly target: string;
  /** What the user must know before confirming. */
  readonly warnings: string[];
}

interface Candidate {
  readonly name: string;
  readonly timeline: number;
  readonly position: number;
}

function toCandidate({ name, live, report }: Instance): Candidate[] {
  const { timeline, position } = report ?? {};
  return live && timeline !== undefined && position !== undefined ? [{ name, timeline, position }] : [];
}

/**
 * Sorts the most advanced instance first. A later timeline wins over a higher LSN, because the end of the earlier
 * timeline was written by a primary that had already been replaced.
 */
function compareFurthestFirst(a: Candidate, b: Candidate): number {
  return b.timeline - a.timeline || b.position - a.position;
}

function formatProgress({ timeline, position }: Candidate): string {
  return `timeline ${timeline}, position ${formatWalLsn(position)}`;
}

/** Chooses the instance to promote, and works out what may be lost. Throws if there is nothing to force. */
export function planForcedFailover(survey: Survey, to: string | undefined): ForcedFailover {
  const { cluster, record, instances } = survey;
  const { name, namespace } = cluster.metadata;
  const serving = instances.find((instance) => instance.name === survey.primary && instance.live && instance.ready);
  if (serving) {
    throw new Error(`${serving.name} is serving. \`howdah switchover ${name} -n ${namespace}\` moves it with no loss.`);
  }
  const candidates = instances.flatMap(toCandidate).sort(compareFurthestFirst);
  const rivals = instances.some(({ report }) => report?.state === RIVAL_PRIMARIES_STATE);
  if (rivals && to === undefined) {
    const places = candidates.map((each) => `  ${each.name}: ${formatProgress(each)}`);
    const advice = 'There have been two primaries, and the further one need not be the right one. Choose with --to.';
    throw new Error([advice, ...places].join('\n'));
  }
  const asked = to === undefined ? undefined : getInstance(survey, to);
  const [target] = asked ? toCandidate(asked) : candidates;
  if (!target) {
    const reasons = (asked ? [asked] : instances).map((each) => `  ${each.name}: ${each.unreachable ?? each.message}`);
    const subject = asked ? `${asked.name} does not answer` : 'No instance answers';
    throw new Error([`${subject} with data that could be promoted.`, ...reasons].join('\n'));
  }

  const warnings = [
    `${target.name} (${formatProgress(target)}) will become the primary. Every commit that it lacks is lost.`,
  ];
  if (rivals)
    return { target: target.name, warnings: [...warnings, 'Every other instance drops its data, and copies it.'] };
  if (record?.primary && getMemberPod(record.primary) !== target.name) {
    const missing = record.position - target.position;
    const last = `The last primary, ${getMemberPod(record.primary)}`;
    warnings.push(
      missing > 0
        ? `${last}, was at least ${formatSize(missing)} of WAL further.`
        : `${last}, may have acknowledged commits after that position.`,
    );
  }
  for (const further of candidates.filter((other) => compareFurthestFirst(other, target) < 0)) {
    warnings.push(`${further.name} is further (${formatProgress(further)}), and will be rewound.`);
  }
  const unknown = instances.filter((instance) => toCandidate(instance).length === 0).map((instance) => instance.name);
  if (unknown.length > 0) {
    warnings.push(`Could not be asked, or gave no position, and may hold later commits: ${unknown.join(', ')}.`);
    if (resolveClusterSpec(cluster.spec).highAvailability.synchronousReplication) {
      warnings.push('Until they return, the cluster may run with fewer synchronous standbys, or with none.');
    }
  }
  return { target: target.name, warnings };
}
