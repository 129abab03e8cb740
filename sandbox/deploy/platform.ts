import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { parseAllDocuments } from 'yaml';
import type { KubeObject, ObjectMeta } from '../../kube/objects';
import type { Deployment } from '../../kube/resources';
import { writeAtomically } from '../atomic-file';
import { applyObjects, kubectl } from '../kubectl';
import { printProgress } from '../log';
import type { Sandbox } from '../settings';
import { storeCredentialsSecret } from '../store';
import { waitFor } from '../wait';
import { waitForApplications } from './applications';
import type { Build, Files } from './build';
import { describeUnready, waitForDatabases } from './readiness';
import { commit, git } from './repository';

const ROOT_FILE = 'root.yaml';
const GITOPS_FILE = 'gitops.yaml';
const PLATFORM_NAMESPACE = 'howdah-system';
const CONTROLLER_NAME = 'howdah-controller';
const CONTROLLER = `deployment/${CONTROLLER_NAME}`;

const listNames = (objects: readonly KubeObject[]): string[] => objects.map(({ metadata }) => metadata.name);

function parseObjects(manifests: Files, wanted: (file: string) => boolean = () => true): KubeObject[] {
  return [...manifests]
    .filter(([file]) => wanted(file))
    .flatMap(([, content]) => parseAllDocuments(content.toString()))
    .map((document) => document.toJS() as KubeObject);
}

/** Writes the programs into the sandbox, and returns the names of those that replaced a different version. */
export function installPrograms({ layout }: Sandbox, programs: Files): string[] {
  const replaced: string[] = [];
  for (const [name, content] of programs) {
    const file = path.join(layout.programs, name);
    const previous = existsSync(file) ? readFileSync(file) : undefined;
    if (previous?.equals(content)) continue;
    writeAtomically(file, content, 0o755);
    if (previous) replaced.push(name);
  }
  return replaced;
}

async function syncThroughArgoCd(sandbox: Sandbox, manifests: Files, applications: readonly string[]): Promise<void> {
  const revision = await commit(sandbox.layout, 'Synthesize the platform', (repository) => {
    const dist = path.join(repository, 'dist');
    rmSync(dist, { recursive: true, force: true });
    mkdirSync(dist);
    for (const [name, content] of manifests) writeFileSync(path.join(dist, name), content);
  });
  printProgress(`Argo CD is syncing commit ${revision.slice(0, 7)}`);
  const root = parseObjects(manifests, (file) => file === ROOT_FILE);
  await waitFor('the root Application to apply', () => applyObjects(sandbox, root));
  await waitForApplications(sandbox, new Set(applications), () => git(sandbox.layout, 'rev-parse', 'HEAD'));
}

async function applyDirectly(sandbox: Sandbox, manifests: Files): Promise<void> {
  printProgress('Applying the manifests');
  const objects = parseObjects(manifests, (file) => file !== ROOT_FILE && file !== GITOPS_FILE);
  // Each attempt applies more: first CRDs, then tenants, then the objects in the namespaces that the controller
  // creates.
  await waitFor('the manifests to apply', () => applyObjects(sandbox, objects), {
    intervalMs: 1000,
    diagnose: () => describeUnready(sandbox),
  });
}

function kubectlInPlatformNamespace(sandbox: Sandbox, ...args: string[]): Promise<string> {
  return kubectl(sandbox, ['-n', PLATFORM_NAMESPACE, ...args]);
}

/** A new image name rolls the Deployment, as on a real cluster. New code under the same name needs a restart. */
async function restartUnlessNewImage(sandbox: Sandbox, controller: Deployment | undefined): Promise<void> {
  const image = 'jsonpath={.spec.template.spec.containers[0].image}';
  const running = await kubectlInPlatformNamespace(sandbox, 'get', CONTROLLER, '--ignore-not-found', '-o', image);
  if (running !== controller?.spec?.template.spec?.containers[0]?.image) return;
  printProgress('Restarting the controller, whose code has changed');
  // `rollout restart` would edit the Deployment, which Git owns.
  await kubectlInPlatformNamespace(sandbox, 'delete', 'pods', '-l', `app.kubernetes.io/name=${CONTROLLER_NAME}`);
}

/** Deploys a build, waits until the platform and its databases are ready, and returns those databases. */
export async function deployPlatform(sandbox: Sandbox, { programs, manifests }: Build): Promise<ObjectMeta[]> {
  const objects = parseObjects(manifests);
  const filterByKind = (wanted: string): KubeObject[] => objects.filter(({ kind }) => kind === wanted);
  const replaced = installPrograms(sandbox, programs);
  if (replaced.includes('controller.js')) {
    const controller = filterByKind('Deployment').find(({ metadata }) => metadata.name === CONTROLLER_NAME);
    await restartUnlessNewImage(sandbox, controller);
  }
  if (replaced.includes('agent.js'))
    printProgress("The agent's code has changed. A database pod takes it when re-created.");
  // These run concurrently, since an Application is not healthy until its databases can reach their store. The wait for
  // the namespaces has the longer timeout, so that the sync, which knows the cause, is what reports a failure.
  const finished = new AbortController();
  await Promise.all([
    sandbox.argocd
      ? syncThroughArgoCd(sandbox, manifests, listNames(filterByKind('Application')))
      : applyDirectly(sandbox, manifests),
    distributeStoreCredentials(sandbox, listNames(filterByKind('TenantNamespace')), finished.signal),
  ]).finally(() => finished.abort());
  await waitFor(
    'the controller to roll out',
    () => kubectlInPlatformNamespace(sandbox, 'rollout', 'status', CONTROLLER, '--timeout=20s'),
    { diagnose: () => describeUnready(sandbox) },
  );
  const databases = filterByKind('PostgreSQLCluster').map(({ metadata }) => metadata);
  await waitForDatabases(sandbox, databases);
  return databases;
}

/** Puts the store's credentials into each namespace as soon as the controller has created the namespace. */
async function distributeStoreCredentials(
  sandbox: Sandbox,
  namespaces: readonly string[],
  signal: AbortSignal,
): Promise<void> {
  if (namespaces.length === 0) return;
  const secrets = namespaces.map((namespace) => storeCredentialsSecret(sandbox, namespace));
  await waitFor(`the namespaces ${namespaces.join(', ')}`, () => applyObjects(sandbox, secrets), {
    timeoutMs: 300_000,
    intervalMs: 1000,
    signal,
  });
}
