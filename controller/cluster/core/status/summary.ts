import { DEGRADED, findProblems } from '../../../../lib/api/derive/health';
import { type Condition, findCondition } from '../../../../lib/api/schema/conditions';
import type { Cluster, ClusterStatus } from '../../../../lib/api/v1/cluster/kind';
import { MANAGED_BY, MANAGED_BY_LABEL } from '../../../../lib/api/v1/names';
import { type Failure, nextConditions, type Observation, reconciliationFailed } from '../../../runtime';

/** The conditions to store, with `Degraded` derived from the others, and the one word that sums them up. */
export function summarizeConditions(
  previous: readonly Condition[] | undefined,
  observations: readonly Observation[],
  generation: number,
  now: Date,
): Pick<ClusterStatus, 'conditions' | 'health'> {
  const others = nextConditions(previous, observations, generation, now);
  const conditions = [...others, ...nextConditions(previous, [buildDegradedCondition(others)], generation, now)];
  return { conditions, health: describeHealth(conditions) };
}

function buildDegradedCondition(conditions: readonly Condition[]): Observation {
  const problems = findProblems(conditions).filter(({ severity }) => severity === 'fault');
  const [worst] = problems;
  if (!worst) return { type: DEGRADED, status: false, reason: 'NoFault', message: 'No condition reports a fault.' };
  const message = problems.map((problem) => problem.message).join('\n');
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

/** Why a cluster is left alone while the caches lack objects of its namespace. */
export function buildCacheOverflowFailure(namespace: string): Failure {
  const message =
    `The namespace ${namespace} holds far more objects with Howdah's marks than its databases need, so the controller ` +
    'cannot follow them. It changes nothing of this database, and the rest of this status may be old. Serving, ' +
    'failover and scheduled backups go on. Delete the PostgreSQLBackups that wait in vain, and of the objects ' +
    `labelled ${MANAGED_BY_LABEL}=${MANAGED_BY} those that Howdah did not make.`;
  return { concern: 'cache', reason: 'TooManyObjects', message };
}

/** Returns the earlier status with this failure added. The caches may lack any child, so they are not used. */
export function buildStatusWithFailure({ metadata, status }: Cluster, failure: Failure, now: Date): ClusterStatus {
  const { generation = 0 } = metadata;
  const failed = reconciliationFailed([failure]);
  const kept = (status?.conditions ?? []).filter(({ type }) => type !== failed.type && type !== DEGRADED);
  const { conditions = [], health } = summarizeConditions(status?.conditions, [failed], generation, now);
  const phase = status?.phase ?? 'Pending';
  return { ...status, phase, health, observedGeneration: generation, conditions: [...kept, ...conditions] };
}
