import { formatKey, type ObjectKey } from '../../../../kube/objects';
import type { InstanceView } from '../../../../lib/api/derive/instances';
import { findCondition } from '../../../../lib/api/schema/conditions';
import type { Cluster, ClusterStatus } from '../../../../lib/api/v1/cluster/kind';
import { describeBootstrap } from '../../../../lib/api/v1/cluster/sources';
import { listSourceSecrets } from '../../../../lib/api/wire/sources';
import type { ConditionState, Observation } from '../../../runtime';
import type { ClusterFeature } from '../../model/feature';
import type { Plan } from '../../model/plan';
import { type StatusEvent, withOrder } from '../../model/status';
import { buildSourceConfig } from './config';

interface SourceFindings {
  readonly status: Pick<ClusterStatus, 'bootstrap' | 'standby'>;
  readonly conditions: Observation[];
}

export function buildSourceFindings(
  { spec, source }: Pick<Plan, 'spec' | 'source'>,
  instances: readonly InstanceView[],
  before: ClusterStatus | undefined,
): SourceFindings {
  const bootstrap = instances.find(({ report }) => report?.bootstrap)?.report?.bootstrap ?? before?.bootstrap;
  const following = (state: ConditionState): Observation[] => [{ type: 'Following', ...state }];
  if (source?.kind !== 'standby') {
    const message = 'spec.standby is ignored, since this cluster has taken writes. Declare a new cluster to follow.';
    const conditions = spec.standby ? following({ status: false, reason: 'AlreadyPrimary', message }) : [];
    return { status: { bootstrap }, conditions };
  }
  const reports = instances
    .flatMap(({ report }) => report?.following ?? [])
    .sort((a, b) => (b.lagBytes ?? 0) - (a.lagBytes ?? 0));
  const informative = reports.find(({ reason }) => reason !== 'Following') ?? reports[0];
  if (!informative) {
    const state = { status: false, reason: 'NoInstanceReady', message: 'No instance is running on a copy.' };
    const standby = before?.standby && { ...before.standby, lagBytes: undefined };
    return { status: { standby }, conditions: following(state) };
  }
  const { reason, message, ...standby } = informative;
  return { status: { standby }, conditions: following({ status: reason === 'Following', reason, message }) };
}

function buildSourceEvents(before: ClusterStatus | undefined, after: ClusterStatus): StatusEvent[] {
  const events: StatusEvent[] = [];
  const { bootstrap } = after;
  if (bootstrap && bootstrap.completedAt !== before?.bootstrap?.completedAt) {
    const reason = bootstrap.method === 'Restore' ? 'Restored' : 'Imported';
    events.push({ type: 'Normal', reason, message: describeBootstrap(bootstrap) });
  }
  const was = findCondition(before?.conditions, 'Following');
  const now = findCondition(after.conditions, 'Following');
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

/** The key of the cluster that `bootstrap.restore.cluster` names. */
function findSourceKey({ metadata, spec }: Cluster): ObjectKey | undefined {
  const name = spec.bootstrap?.restore?.cluster;
  return name === undefined ? undefined : { name, namespace: metadata.namespace };
}

/** Where a cluster's first data comes from: nowhere, a restore, an import, or a cluster that it goes on following. */
export const bootstrapFeature: ClusterFeature = {
  name: 'bootstrap',
  statusFields: ['bootstrap', 'standby'],
  conditionTypes: ['Following'],
  configOrder: 60,
  setup({ controller, caches: { clusters } }) {
    const copiesBySource = clusters.index((cluster) => [findSourceKey(cluster) ?? []].flat().map(formatKey));
    controller.watch(clusters, ({ metadata }) => copiesBySource(formatKey(metadata)).map((copy) => copy.metadata));
    return {
      observe(run) {
        const key = findSourceKey(run.object);
        return { sourceCluster: key && clusters.get(key) };
      },
    };
  },
  plan({ observed, plan, settings }) {
    const source = buildSourceConfig(observed, plan.spec, settings);
    return {
      source,
      agentSecrets: [...plan.agentSecrets, ...listSourceSecrets(source)],
      holdsRestarts: plan.holdsRestarts === true || (source?.kind === 'standby' && source.promote),
    };
  },
  instanceConfig: ({ plan }) => ({ source: plan.source }),
  status: ({ observed, plan, instances }) => buildSourceFindings(plan, instances, observed.cluster.status),
  events: (before, after) => withOrder(180, buildSourceEvents(before, after)),
};
