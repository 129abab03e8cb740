import { findNewerFormatError, FORMAT_TOO_NEW } from '../schema/stored-format';
import type { ClusterInstanceStatus } from '../v1/cluster/status';
import { ROLE_LABEL } from '../wire/instance';
import { type InstanceReport, instanceReportSchema, REPORT_ANNOTATION } from '../wire/instance-report';
import {
  type ClusterRecord,
  getMemberPod,
  getServingPrimary,
  isLostRecord,
  parseLeaseContent,
  PAUSED_ANNOTATION,
  RECORD_ANNOTATION,
} from '../wire/record';

// How the controller and the CLI read the state of instances from a Lease and from pods.

/** The container that runs the agent and PostgreSQL. */
export const DATABASE_CONTAINER = 'postgresql';
/** The name of PostgreSQL's port, in pods and in Services. */
export const DATABASE_PORT_NAME = 'postgresql';

interface Annotated {
  readonly metadata: { readonly annotations?: Record<string, string> };
}

interface ContainerFacts {
  readonly name: string;
  readonly ready?: boolean;
  readonly state?: {
    readonly waiting?: { readonly reason?: string; readonly message?: string };
    readonly running?: object;
    readonly terminated?: object;
  };
  readonly lastState?: { readonly terminated?: { readonly exitCode?: number } };
}

/** The parts of a pod that are read here. */
export interface PodFacts {
  readonly metadata: Annotated['metadata'] & {
    readonly name: string;
    readonly labels?: Record<string, string>;
    readonly deletionTimestamp?: string;
  };
  readonly spec?: {
    readonly containers: readonly { name: string; ports?: readonly { name?: string; containerPort: number }[] }[];
  };
  readonly status?: {
    readonly phase?: string;
    readonly conditions?: readonly { type: string; status: string; reason?: string; message?: string }[];
    readonly initContainerStatuses?: readonly ContainerFacts[];
    readonly containerStatuses?: readonly ContainerFacts[];
  };
}

export interface InstanceView extends ClusterInstanceStatus {
  /** Whether the instance may need a person's help to get out of its state. */
  readonly stuck: boolean;
  /** The agent's report. Left out when it may be stale. */
  readonly report?: InstanceReport;
}

export function podNames(cluster: string, count: number): string[] {
  return Array.from({ length: count }, (_, ordinal) => `${cluster}-${ordinal}`);
}

/**
 * The failover record in a cluster's Lease, or `undefined` while the record is lost. Throws if a newer Howdah wrote it.
 */
export function parseLeaseRecord(lease: Annotated | undefined): ClusterRecord | undefined {
  const content = parseLeaseContent(lease?.metadata.annotations?.[RECORD_ANNOTATION]);
  return isLostRecord(content) ? undefined : content;
}

export function isPausedByCommand(lease: Annotated | undefined): boolean {
  return lease?.metadata.annotations?.[PAUSED_ANNOTATION] === 'true';
}

/** Returns the name of the pod that may accept commits now, if there is one. */
export function getPrimaryPod(record: ClusterRecord | undefined): string | undefined {
  const member = record && getServingPrimary(record);
  return member ? getMemberPod(member) : undefined;
}

export function parseReport(json: string | undefined): InstanceReport | undefined {
  try {
    return instanceReportSchema.safeParse(JSON.parse(json ?? 'null')).data;
  } catch {
    return undefined;
  }
}

export function parsePodReport(pod: Annotated | undefined): InstanceReport | undefined {
  return parseReport(pod?.metadata.annotations?.[REPORT_ANNOTATION]);
}

export function getDatabasePort(pod: Pick<PodFacts, 'spec'> | undefined): number | undefined {
  const container = pod?.spec?.containers.find(({ name }) => name === DATABASE_CONTAINER);
  return container?.ports?.find(({ name }) => name === DATABASE_PORT_NAME)?.containerPort;
}

/**
 * What is known of one instance. The report annotation outlives the agent that wrote it, so a report that says "ready"
 * counts only if the pod is Ready and the report is from the record's term. A `live` report comes from the agent
 * itself, and needs no Ready pod.
 */
export function buildInstanceView(
  name: string,
  pod: PodFacts | undefined,
  record: ClusterRecord | undefined,
  live?: InstanceReport,
): InstanceView {
  const isPrimary = getPrimaryPod(record) === name;
  const synchronous = record && record.quorum.k > 0 && record.quorum.standbys.some((id) => getMemberPod(id) === name);
  const waiting = (state: string, message: string, stuck = false): InstanceView => {
    return { name, role: isPrimary ? 'primary' : 'none', ready: false, state, message, stuck, synchronous };
  };
  if (!pod) return waiting('PodMissing', 'Its pod does not exist.');
  if (pod.metadata.deletionTimestamp) return waiting('Terminating', 'Its pod is being deleted.');
  const problem = live ? undefined : findPodProblem(pod, record);
  if (problem) return waiting(problem.state, problem.message, problem.stuck);
  const report = live ?? parsePodReport(pod);
  if (!report) {
    const formatError = findNewerFormatError('Its report', pod.metadata.annotations?.[REPORT_ANNOTATION]);
    return formatError
      ? waiting(FORMAT_TOO_NEW, formatError.message)
      : waiting('Starting', 'Its agent has not reported yet.');
  }
  if (report.ready && !live && findPodCondition(pod, 'Ready')?.status !== 'True' && !isOnlySidecarUnready(pod)) {
    return waiting('PodNotReady', 'Its pod is not Ready.');
  }
  if (report.ready && record && report.term < record.term) {
    return waiting('BehindRecord', `Its last report is from term ${report.term}, and the term is ${record.term}.`);
  }
  const { ready, state, message, stuck, timeline, lagBytes } = report;
  const role = isPrimary ? 'primary' : report.role;
  return { name, role, ready, state, message, stuck, timeline, lagBytes, synchronous, report };
}

/**
 * Whether PostgreSQL serves in a pod that is unready only because of a sidecar. The status of such a pod does not
 * change when its node dies, but the primary then removes the pod's role label.
 */
export function isOnlySidecarUnready({ metadata, status }: PodFacts): boolean {
  const containers = status?.containerStatuses ?? [];
  return (
    containers.some(({ name, ready }) => name === DATABASE_CONTAINER && ready) &&
    containers.some(({ ready }) => !ready) &&
    metadata.labels?.[ROLE_LABEL] !== 'none'
  );
}

/**
 * Whether the database container has ever run. The pod's phase alone cannot tell, since the phase stays Pending for as
 * long as a sidecar's image cannot be pulled.
 */
export function hasDatabaseStarted({ status }: PodFacts): boolean {
  const database = status?.containerStatuses?.find(({ name }) => name === DATABASE_CONTAINER);
  if (status?.phase === 'Running') return true;
  return Boolean(database?.state?.running ?? database?.state?.terminated ?? database?.lastState?.terminated);
}

function findPodCondition(
  pod: PodFacts,
  type: string,
): { status: string; reason?: string; message?: string } | undefined {
  return pod.status?.conditions?.find((condition) => condition.type === type);
}

const ORDINARY_WAITS = ['ContainerCreating', 'PodInitializing'];

/**
 * Finds the reason why the pod's agent is not running. A pod that is not scheduled does not count as stuck, since a
 * node or a volume may still be provisioned for it.
 */
function findPodProblem(
  pod: PodFacts,
  record: ClusterRecord | undefined,
): { state: string; message: string; stuck: boolean } | undefined {
  const scheduled = findPodCondition(pod, 'PodScheduled');
  if (scheduled?.status === 'False') {
    const message = `Its pod is not scheduled: ${scheduled.message ?? 'the scheduler gives no reason.'}`;
    return { state: scheduled.reason ?? 'Unschedulable', message, stuck: false };
  }
  const { initContainerStatuses = [], containerStatuses = [] } = pod.status ?? {};
  const database = containerStatuses.filter(({ name }) => name === DATABASE_CONTAINER);
  for (const { name, state, lastState } of [...initContainerStatuses, ...database]) {
    const { reason, message } = state?.waiting ?? {};
    if (!reason) continue;
    if (ORDINARY_WAITS.includes(reason)) return { state: 'Starting', message: 'Its pod is starting.', stuck: false };
    // An agent exits on purpose to change its major version, and the kubelet reports every wait before a restart as
    // CrashLoopBackOff.
    const upgrading = record?.upgrade?.stage === 'switched';
    if (upgrading && reason === 'CrashLoopBackOff' && lastState?.terminated?.exitCode === 0) {
      return { state: 'Upgrading', message: 'Its container restarts for the major upgrade.', stuck: false };
    }
    const logs = `See kubectl describe pod ${pod.metadata.name}, and its logs.`;
    return { state: reason, message: `Its container ${name} cannot run (${message ?? reason}). ${logs}`, stuck: true };
  }
  return undefined;
}
