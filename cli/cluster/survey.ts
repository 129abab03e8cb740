import { getErrorMessage, isForbidden } from '../../kube/errors';
import type { Resource } from '../../kube/objects';
import { Lease, Pod, Service } from '../../kube/resources';
import {
  buildInstanceView,
  getPrimaryPod,
  hasDatabaseStarted,
  type InstanceView,
  isPausedByCommand,
  parseLeaseRecord,
  podNames,
} from '../../lib/api/derive/instances';
import { NODE_NOT_READY, STUCK_POD_STATES } from '../../lib/api/derive/pod-termination';
import { type Cluster, clusterKind } from '../../lib/api/v1/cluster/kind';
import { CLUSTER_LABEL, clusterChildNames, MANAGED_BY, MANAGED_BY_LABEL } from '../../lib/api/v1/names';
import { POD_NAME_LABEL } from '../../lib/api/wire/instance';
import { type ClusterRecord, parsePodOrdinal } from '../../lib/api/wire/record';
import { fetchReport } from './agents';
import type { Target } from './target';

export interface Instance extends InstanceView {
  readonly pod?: Pod;
  /** Whether the agent itself has just answered. If not, the view comes from its pod's annotation. */
  readonly live: boolean;
  /** Why the agent did not answer. */
  readonly unreachable?: string;
}

/** The state of a cluster as its Lease, pods and agents show it. None of this needs the controller to be running. */
export interface Survey {
  readonly cluster: Cluster;
  /** The failover record. It is `undefined` while the record is lost, or if there is no Lease. */
  readonly record: ClusterRecord | undefined;
  readonly pausedByCommand: boolean;
  /** The pod that may accept commits, according to the record. */
  readonly primary: string | undefined;
  /** The pod that the read-write Service leads to. */
  readonly routedTo: string | undefined;
  readonly instances: readonly Instance[];
}

/**
 * Whether to ask the agents, which needs the permission to forward ports. Without that permission `always` fails, and
 * `if-allowed` falls back to the pods' annotations.
 */
type AgentQuery = 'always' | 'if-allowed' | 'never';

const Clusters: Resource<Cluster> = clusterKind;

export async function getCluster({ client, name, namespace }: Target): Promise<Cluster> {
  const cluster = await client.get(Clusters, { name, namespace });
  if (cluster) return cluster;
  const others = await client.list(Clusters, { namespace }).catch(() => []);
  const known = others.map(({ metadata }) => metadata.name).join(', ');
  throw new Error(
    `There is no PostgreSQLCluster "${name}" in the namespace ${namespace}. ` +
      (known ? `It has: ${known}.` : 'Choose another namespace with -n.'),
  );
}

/** Reads the cluster, its Lease, its read-write Service and its pods, and asks each agent for its report. */
export async function takeSurvey(target: Target, agentQuery: AgentQuery = 'always'): Promise<Survey> {
  const { client, name, namespace } = target;
  const cluster = await getCluster(target);
  const [lease, service, pods] = await Promise.all([
    client.get(Lease, { name, namespace }),
    client.get(Service, { name: clusterChildNames(name).readWriteService, namespace }),
    client.list(Pod, {
      namespace,
      labelSelector: `app=postgresql,${CLUSTER_LABEL}=${name},${MANAGED_BY_LABEL}=${MANAGED_BY}`,
    }),
  ]);
  const record = parseLeaseRecord(lease);
  const names = new Set([...podNames(name, cluster.spec.instances), ...pods.map(({ metadata }) => metadata.name)]);
  const inspect = async (instance: string): Promise<Instance> => {
    const pod = pods.find(({ metadata }) => metadata.name === instance);
    const fallback = { ...withNodeProblem(cluster, buildInstanceView(instance, pod, record)), pod, live: false };
    if (agentQuery === 'never' || !pod || !hasDatabaseStarted(pod)) return fallback;
    try {
      const view = buildInstanceView(instance, pod, record, await fetchReport(target, instance));
      return { ...(view.report ? view : withNodeProblem(cluster, view)), pod, live: true };
    } catch (error) {
      if (isForbidden(error) && agentQuery === 'always') throw error;
      return { ...fallback, unreachable: isForbidden(error) ? 'You may not forward ports.' : getErrorMessage(error) };
    }
  };
  return {
    cluster,
    record,
    pausedByCommand: isPausedByCommand(lease),
    primary: getPrimaryPod(record),
    routedTo: service?.spec?.selector?.[POD_NAME_LABEL],
    instances: await Promise.all([...names].sort((a, b) => parsePodOrdinal(a) - parsePodOrdinal(b)).map(inspect)),
  };
}

/** Adds a problem of the pod's node from the cluster's status, since only the controller may read nodes. */
function withNodeProblem({ status }: Cluster, view: InstanceView): InstanceView {
  const known = status?.instances?.find(({ name }) => name === view.name);
  if (view.ready || !known || ![NODE_NOT_READY, ...STUCK_POD_STATES].includes(known.state)) return view;
  return { ...view, state: known.state, message: known.message, stuck: known.state !== NODE_NOT_READY };
}

/** Looks an instance up by its pod's name or by its ordinal alone, and throws if there is none. */
export function getInstance({ cluster, instances }: Survey, given: string): Instance {
  const found = instances.find(({ name }) => name === given || name === `${cluster.metadata.name}-${given}`);
  if (found) return found;
  const known = instances.map(({ name }) => name).join(', ');
  throw new Error(`${cluster.metadata.name} has no instance "${given}". Choose one of ${known}.`);
}

/** Returns the primary if a client of the read-write Service can commit on it. */
export function findServingInstance({ primary, routedTo, instances }: Survey): Instance | undefined {
  return instances.find(({ name, ready }) => name === primary && name === routedTo && ready);
}

export function requirePrimary(survey: Survey): Instance {
  if (survey.cluster.status?.phase === 'Succeeded')
    throw new Error(`${survey.cluster.metadata.name} is hibernated. To wake it, remove spec.hibernated.`);
  if (survey.primary) return getInstance(survey, survey.primary);
  const { name, namespace } = survey.cluster.metadata;
  throw new Error(`${name} has no primary now. \`howdah status ${name} -n ${namespace}\` says what it waits for.`);
}
