import type { InstanceView } from '../../../../lib/api/derive/instances';
import { findCondition } from '../../../../lib/api/schema/conditions';
import type { Observation } from '../../../runtime';
import type { ClusterFeature } from '../../model/feature';
import type { Observed } from '../../model/observed';
import { buildConditionEvent, findChangedCondition, withOrder } from '../../model/status';
import { ContactPoller } from './contact-poller';

const API_SERVER_UNREACHABLE = 'ApiServerUnreachable';
const TIMEOUT_WIDENED = 'FailoverTimeoutWidened';
const CUT_OFF = 'AgentCutOff';

/**
 * Builds the conditions for what prevents a timely failover. Each is present only while it is true, and neither affects
 * `Ready`, since the database still serves.
 *
 * @param cutOff The pods whose agents cannot reach the API server, or `undefined` until they have been asked.
 */
function buildFailoverConditions(
  observed: Observed,
  instances: readonly InstanceView[],
  cutOff: readonly string[] | undefined,
): Observation[] {
  const conditions = [
    buildCutOffCondition(observed, cutOff) ?? buildLeaseWriteCondition(instances),
    buildTimeoutCondition(observed),
  ];
  return conditions.filter((condition) => condition !== undefined);
}

function buildCutOffCondition({ cluster }: Observed, cutOff: readonly string[] | undefined): Observation | undefined {
  const condition = { type: API_SERVER_UNREACHABLE, status: true, reason: CUT_OFF };
  if (cutOff === undefined) {
    // A controller that has just started keeps what its predecessor found.
    const last = findCondition(cluster.status?.conditions, API_SERVER_UNREACHABLE);
    return last?.reason === CUT_OFF ? { ...condition, message: last.message } : undefined;
  }
  if (cutOff.length === 0) return undefined;
  const message =
    `${cutOff.join(', ')} cannot reach the API server, which a failover and a restart both need. ` +
    "Check the namespace's network policies, and the platform's apiServerRanges. The pod's log has the error.";
  return { ...condition, message };
}

function buildLeaseWriteCondition(instances: readonly InstanceView[]): Observation | undefined {
  const lines = instances.flatMap(({ name, report }) =>
    report?.leaseWriteError ? [`${name} keeps failing to write the Lease: ${report.leaseWriteError}`] : [],
  );
  if (lines.length === 0) return undefined;
  return { type: API_SERVER_UNREACHABLE, status: true, reason: 'LeaseWriteFailing', message: lines.join('\n') };
}

function buildTimeoutCondition({ record }: Observed): Observation | undefined {
  if (!record?.timeoutFactor || !record.failoverTimeoutMs) return undefined;
  const message =
    `One primary after another missed the failover timeout, so it is ${record.failoverTimeoutMs / 1000}s for now. ` +
    'It narrows again once the primary keeps up. If this recurs, look for starved nodes, slow volumes or a slow API ' +
    'server, or raise spec.highAvailability.failoverTimeout.';
  return { type: TIMEOUT_WIDENED, status: true, reason: 'RepeatedElections', message };
}

/** Reports agents that cannot reach the API server, and a failover timeout that has been widened. */
export const failoverContactFeature: ClusterFeature<{ cutOff: readonly string[] }> = {
  name: 'failover-contact',
  conditionTypes: [API_SERVER_UNREACHABLE, TIMEOUT_WIDENED],
  setup({ controller }) {
    const poller = new ContactPoller((key) => controller.enqueue(key));
    return {
      poll: ({ plan: { name, namespace }, observed }) => ({
        cutOff: poller.follow({ name, namespace }, observed.pods),
      }),
      forget: (key) => poller.forget(key),
    };
  },
  status: ({ observed, instances }, { cutOff }) => ({
    conditions: buildFailoverConditions(observed, instances, cutOff),
  }),
  events(before, after) {
    const unreachable = findChangedCondition(before, after, API_SERVER_UNREACHABLE, true);
    return withOrder(20, buildConditionEvent('Warning', API_SERVER_UNREACHABLE, unreachable));
  },
};
