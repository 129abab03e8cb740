import { DEGRADED, findProblems } from '../../../lib/api/derive/health';
import { type Condition, findCondition } from '../../../lib/api/schema/conditions';
import type { ClusterStatus } from '../../../lib/api/v1/cluster/kind';
import { nextConditions, type Observation } from '../../runtime';

/** The conditions to store, with `Degraded` derived from the others, and the one word that sums them up. */
export function summarize(
  previous: readonly Condition[] | undefined,
  observations: readonly Observation[],
  generation: number,
  now: Date,
): Pick<ClusterStatus, 'conditions' | 'health'> {
  const others = nextConditions(previous, observations, generation, now);
  const conditions = [...others, ...nextConditions(previous, [degraded(others)], generation, now)];
  return { conditions, health: describeHealth(conditions) };
}

function degraded(conditions: readonly Condition[]): Observation {
  const faults = findProblems(conditions).filter(({ severity }) => severity === 'fault');
  const [worst] = faults;
  if (!worst) return { type: DEGRADED, status: false, reason: 'NoFault', message: 'No condition reports a fault.' };
  const message = faults.map((fault) => fault.message).join('\n');
  return { type: DEGRADED, status: true, reason: worst.reason, message };
}

function describeHealth(conditions: readonly Condition[]): string {
  const reasonIf = (type: string, status: Condition['status']): string | undefined => {
    const condition = findCondition(conditions, type);
    return condition?.status === status ? condition.reason : undefined;
  };
  return (
    reasonIf(DEGRADED, 'True') ??
    reasonIf('Ready', 'False') ??
    reasonIf('Paused', 'True') ??
    reasonIf('Progressing', 'True') ??
    findProblems(conditions)[0]?.reason ??
    'Healthy'
  );
}
