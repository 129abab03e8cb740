import { getObject, kubectl } from '../kubectl';
import { printProgress } from '../log';
import type { Sandbox } from '../settings';
import { waitFor } from '../wait';
import { ARGOCD_NAMESPACE } from './argocd';
import { describeUnready } from './readiness';

const REFRESH = 'argocd.argoproj.io/refresh';
const SETTLED = 'Synced, Healthy';

/**
 * How often to ask Argo CD to refresh an Application that has not settled. Argo CD can miss a change: if it looks for a
 * new CRD's kind before the API server lists the kind, it never watches that kind. Its own next refresh can be over
 * four minutes away.
 */
const REFRESH_INTERVAL_MS = 10_000;

export interface Application {
  readonly metadata: { readonly name: string; readonly annotations?: Readonly<Record<string, string>> };
  readonly status?: {
    readonly sync?: { readonly status?: string; readonly revision?: string };
    readonly health?: { readonly status?: string };
    readonly conditions?: readonly { readonly message: string }[];
    readonly resources?: readonly { readonly kind: string; readonly name: string; readonly status?: string }[];
    readonly operationState?: { readonly phase: string; readonly message?: string };
  };
}

export async function listApplications(sandbox: Sandbox): Promise<Application[]> {
  const collection = `/apis/argoproj.io/v1alpha1/namespaces/${ARGOCD_NAMESPACE}/applications`;
  return (await getObject<{ items: Application[] }>(sandbox, collection)).items;
}

/** Makes Argo CD read Git at once, as a webhook would, instead of at its next poll. */
export async function refreshApplications(sandbox: Sandbox, names: readonly string[]): Promise<void> {
  if (names.length === 0) return;
  await kubectl(sandbox, ['annotate', '--overwrite', '-n', ARGOCD_NAMESPACE, 'app', ...names, `${REFRESH}=normal`]);
}

/** Returns the sync and health status, or undefined until Argo CD has compared the Application with this revision. */
function getStateAt(revision: string, { status }: Application): string | undefined {
  return status?.sync?.revision === revision ? `${status.sync.status}, ${status.health?.status}` : undefined;
}

function describeApplication(name: string, revision: string, application: Application | undefined): string {
  if (!application) return `${name} does not exist`;
  const { sync, health, conditions = [], operationState, resources = [] } = application.status ?? {};
  const state =
    getStateAt(revision, application) === undefined
      ? `has not been compared with commit ${revision.slice(0, 7)}`
      : `is ${sync?.status} and ${health?.status}`;
  const unfinished = operationState?.phase === 'Succeeded' ? undefined : operationState;
  const details = [...conditions, unfinished].flatMap((each) => each?.message ?? []);
  const differing = resources.filter(({ status }) => status === 'OutOfSync').map((each) => `${each.kind} ${each.name}`);
  if (differing.length > 0) details.push(`it differs from Git in ${differing.join(', ')}`);
  return [`${name} ${state}`, ...details].join(': ');
}

/** Waits until each Application is Synced and Healthy at the head of the repository. */
export async function waitForApplications(
  sandbox: Sandbox,
  names: ReadonlySet<string>,
  head: () => Promise<string>,
  timeoutMs = 240_000,
): Promise<void> {
  const settled = new Set<string>();
  let refreshAt = performance.now() + REFRESH_INTERVAL_MS;
  async function check(): Promise<void> {
    const revision = await head();
    const applications = (await listApplications(sandbox)).filter(({ metadata }) => names.has(metadata.name));
    const isDue = performance.now() > refreshAt;
    if (isDue) refreshAt = performance.now() + REFRESH_INTERVAL_MS;
    const stale = applications.filter((each) => {
      const state = getStateAt(revision, each);
      if (!each.status || each.metadata.annotations?.[REFRESH]) return false;
      return state === undefined || (isDue && state !== SETTLED);
    });
    await refreshApplications(
      sandbox,
      stale.map(({ metadata }) => metadata.name),
    );
    const problems: string[] = [];
    for (const name of names) {
      const application = applications.find(({ metadata }) => metadata.name === name);
      if (!application || getStateAt(revision, application) !== SETTLED) {
        problems.push(describeApplication(name, revision, application));
      } else if (!settled.has(name)) {
        settled.add(name);
        printProgress(`  ${name}: ${SETTLED}`);
      }
    }
    if (problems.length > 0) throw new Error(problems.join('; '));
  }
  await waitFor("Argo CD's Applications to be Synced and Healthy", check, {
    timeoutMs,
    intervalMs: 1000,
    diagnose: () => describeUnready(sandbox),
  });
}
