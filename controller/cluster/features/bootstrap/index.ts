import type { InstanceView } from '../../../../lib/api/derive/instances';
import { findCondition } from '../../../../lib/api/schema/conditions';
import type { ClusterStatus } from '../../../../lib/api/v1/cluster/kind';
import { describeBootstrap } from '../../../../lib/api/v1/cluster/sources';
import type { ConditionState, Observation } from '../../../runtime';
import type { Plan } from '../../core/plan';
import type { Transition } from '../../core/status/events';

export interface SourceFindings {
  readonly status: Pick<ClusterStatus, 'bootstrap' | 'standby'>;
  readonly conditions: Observation[];
}

export function sourceFindings(
  { spec, source }: Pick<Plan, 'spec' | 'source'>,
  instances: readonly InstanceView[],
  before: ClusterStatus | undefined,
): SourceFindings {
  const bootstrap = instances.find(({ report }) => report?.bootstrap)?.report?.bootstrap ?? before?.bootstrap;
  const following = (verdict: ConditionState): Observation[] => [{ type: 'Following', ...verdict }];
  if (source?.kind !== 'standby') {
    const message = 'spec.standby is ignored, since this cluster has taken writes. Declare a new cluster to follow.';
    const conditions = spec.standby ? following({ status: false, reason: 'AlreadyPrimary', message }) : [];
    return { status: { bootstrap }, conditions };
  }
  const reports = instances
    .flatMap(({ report }) => report?.following ?? [])
    .sort((a, b) => (b.lagBytes ?? 0) - (a.lagBytes ?? 0));
  const telling = reports.find(({ reason }) => reason !== 'Following') ?? reports[0];
  if (!telling) {
    const verdict = { status: false, reason: 'NoInstanceReady', message: 'No instance is running on a copy.' };
    const standby = before?.standby && { ...before.standby, lagBytes: undefined };
    return { status: { standby }, conditions: following(verdict) };
  }
  const { reason, message, ...standby } = telling;
  return { status: { standby }, conditions: following({ status: reason === 'Following', reason, message }) };
}

/** A standby cluster has no primary, and is ready when it serves reads. */
export function standbyReadiness(
  { source }: Pick<Plan, 'source'>,
  instances: readonly InstanceView[],
): ConditionState | undefined {
  if (source?.kind !== 'standby' || !instances.some(({ ready, report }) => ready && report?.following))
    return undefined;
  return source.promote
    ? { status: false, reason: 'Promoting', message: "Replaying the last of the source's WAL, to take writes." }
    : { status: true, reason: 'StandbyServing', message: 'It serves reads. Remove spec.standby to take writes.' };
}

export function sourceTransitions(before: ClusterStatus | undefined, after: ClusterStatus): Transition[] {
  const events: Transition[] = [];
  const { bootstrap } = after;
  if (bootstrap && bootstrap.completedAt !== before?.bootstrap?.completedAt) {
    const reason = bootstrap.method === 'Restore' ? 'Restored' : 'Imported';
    events.push({ type: 'Normal', reason, message: describeBootstrap(bootstrap) });
  }
  const [was, now] = [findCondition(before?.conditions, 'Following'), findCondition(after.conditions, 'Following')];
  if (now && now.reason !== was?.reason && now.reason !== 'NoInstanceReady') {
    const { status, message } = now;
    events.push(
      status === 'True'
        ? { type: 'Normal', reason: 'Following', message }
        : { type: 'Warning', reason: 'NotFollowing', message },
    );
  }
  return events;
}
