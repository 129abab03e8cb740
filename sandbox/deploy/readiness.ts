import { formatKey, type KubeObject, type ObjectMeta } from '../../kube/objects';
import type { Pod } from '../../kube/resources';
import { getObject } from '../kubectl';
import { isReady, isTerminal } from '../node/pod-status';
import type { Sandbox } from '../settings';
import { waitFor } from '../wait';

interface Condition {
  readonly type: string;
  readonly status: string;
  readonly reason?: string;
  readonly message?: string;
}

interface WithConditions extends KubeObject {
  readonly status?: { readonly conditions?: readonly Condition[] };
}

const COLLECTIONS = {
  tenant: '/apis/platform.example.com/v1/tenantnamespaces',
  database: '/apis/database.company.com/v1/postgresqlclusters',
};

const formatReason = ({ reason, message }: Pick<Condition, 'reason' | 'message'>): string =>
  [reason, message?.replace(/\.$/, '')].filter(Boolean).join(': ');

function findResourceProblem({ status }: WithConditions): string | undefined {
  const find = (type: string, value: string): Condition | undefined =>
    status?.conditions?.find((condition) => condition.type === type && condition.status === value);
  const problem = find('ReconciliationFailed', 'True') ?? find('Ready', 'False') ?? find('Progressing', 'True');
  if (problem) return formatReason(problem);
  return find('Ready', 'True') ? undefined : 'the controller has not reported on it';
}

function findPodProblem(pod: Pod): string | undefined {
  if (isReady(pod) || isTerminal(pod)) return undefined;
  const { conditions = [], initContainerStatuses = [], containerStatuses = [] } = pod.status ?? {};
  const unscheduled = conditions.find(({ type, status }) => type === 'PodScheduled' && status === 'False');
  if (unscheduled) return formatReason(unscheduled);
  const container = [...initContainerStatuses, ...containerStatuses].find(({ ready }) => !ready);
  if (!container) return 'its node has not reported it ready';
  const { waiting } = container.state ?? {};
  return `the container ${container.name} ${waiting ? `waits with ${formatReason(waiting)}` : 'runs, and is not ready'}`;
}

/** Lists each tenant, database and pod that is not ready, with its reason. Argo CD's status lacks these reasons. */
export async function describeUnready(sandbox: Sandbox): Promise<string> {
  const problems: string[] = [];
  const add = (kind: string, { metadata }: KubeObject, problem: string | undefined): void => {
    if (problem !== undefined) problems.push(`the ${kind} ${formatKey(metadata)} (${problem})`);
  };
  for (const [kind, collection] of Object.entries(COLLECTIONS)) {
    // The CRD itself may be missing. The error of the wait that timed out already says so.
    const list = await getObject<{ items: WithConditions[] }>(sandbox, collection).catch(() => undefined);
    for (const item of list?.items ?? []) add(kind, item, findResourceProblem(item));
  }
  const pods = await getObject<{ items: Pod[] }>(sandbox, '/api/v1/pods');
  for (const pod of pods.items) add('pod', pod, findPodProblem(pod));
  const summary =
    problems.length > 0 ? `Not ready: ${problems.join('; ')}` : 'No tenant, database or pod reports a fault';
  return `${summary}. Logs are in ${sandbox.layout.logs}.`;
}

interface Database {
  readonly spec: { readonly instances: number };
  readonly status?: { readonly phase?: string; readonly readyInstances?: number };
}

/** Waits until every instance of these databases is ready. */
export async function waitForDatabases(sandbox: Sandbox, databases: readonly ObjectMeta[]): Promise<void> {
  async function check({ namespace, name }: ObjectMeta): Promise<void> {
    const apiPath = `/apis/database.company.com/v1/namespaces/${namespace}/postgresqlclusters/${name}`;
    const { spec, status } = await getObject<Database>(sandbox, apiPath);
    const { phase = 'Pending' } = status ?? {};
    // After a restart of the sandbox, the status is stale until a controller is elected, so the pods are checked too.
    const podsPath = `/api/v1/namespaces/${namespace}/pods?labelSelector=database.company.com/cluster=${name}`;
    const readyPods = (await getObject<{ items: Pod[] }>(sandbox, podsPath)).items.filter(isReady);
    const readyInstances = Math.min(status?.readyInstances ?? 0, readyPods.length);
    if (phase === 'Running' && readyInstances >= spec.instances) return;
    const ready = `${readyInstances} of ${spec.instances} instances ready`;
    throw new Error(`it is ${phase}, with ${ready}`);
  }
  for (const database of databases) {
    await waitFor(`the database ${formatKey(database)}`, () => check(database), {
      intervalMs: 500,
      diagnose: () => describeUnready(sandbox),
    });
  }
}
