import { Chart } from 'cdk8s';
import type { KubeObject, Resource } from '../../kube/objects';
import * as kube from '../../kube/resources';
import { PostgreSQLCluster, TenantNamespace } from '../../lib';
import { toYaml } from '../../lib/synth/yaml';
import { buildOlmFiles } from '../../scripts/olm/files';
import { applicationStatus, GitOpsRepository } from '../support/argocd';
import { client } from '../support/client';
import { Database } from '../support/database';
import { eventually } from '../support/eventually';
import { faults } from '../support/faults';
import { commitFiles, readCommitted, refreshApplication } from '../support/git';
import { runHowdah } from '../support/howdah';
import { untilHealthy, untilPrimaryReplaced } from '../support/instances';
import { kubectl, kubectlApply } from '../support/kubectl';
import { uniqueName } from '../support/namespaces';
import { buildOlmObjects } from '../support/olm';
import { describeSandboxOnly } from '../support/sandbox-only';
import { parseManifests, smallDatabase } from '../support/synth';
import { breakGlass, can, clientAs, discardTenants, untilGone } from '../support/tenants';

jest.setTimeout(600_000);

const PLATFORM = 'dist/platform.yaml';
const GITOPS = 'dist/gitops.yaml';
const CONTROLLER = { namespace: 'howdah-system', name: 'howdah-controller' };
const PATIENCE = { timeoutMs: 120_000 };

// This file removes the controller from the whole sandbox, so no other test may run beside it.
describeSandboxOnly('Platform is removed from Git', () => {
  const repository = new GitOpsRepository();
  const namespace = uniqueName('uninstall');
  const db = new Database(namespace, 'db');
  /** The platform's files as they were found. */
  let committed: Record<string, string>;
  /** The state is `changing` from the first commit until Argo CD has followed, and stays so if that fails. */
  let platform: 'installed' | 'changing' | 'removed' = 'installed';
  let byOlm: object[] = [];

  /** All that must stay, each with its UID, so that one which was deleted and made again is noticed. */
  async function survivors(): Promise<string[]> {
    const ofPlatform = { labelSelector: 'app.kubernetes.io/part-of=howdah' };
    const { CustomResourceDefinition, ValidatingAdmissionPolicy, ValidatingAdmissionPolicyBinding } = kube;
    const clusterWide = [CustomResourceDefinition, ValidatingAdmissionPolicy, ValidatingAdmissionPolicyBinding];
    const { StatefulSet, PersistentVolumeClaim, Secret, Service, Lease, ConfigMap, Role, RoleBinding } = kube;
    const ofDatabase = [StatefulSet, PersistentVolumeClaim, Secret, Service, Lease, ConfigMap, Role, RoleBinding];
    const guards = [kube.ResourceQuota, kube.LimitRange, kube.NetworkPolicy, kube.PodDisruptionBudget];
    const lists: KubeObject[][] = await Promise.all([
      ...[...clusterWide, kube.FlowSchema, kube.PriorityLevelConfiguration, kube.Namespace].map((kind: Resource) =>
        client.list(kind, ofPlatform),
      ),
      ...[...ofDatabase, ...guards].map((kind: Resource) => client.list(kind, { namespace })),
      client
        .list(kube.ClusterRole, ofPlatform)
        .then((roles) => roles.filter(({ metadata }) => metadata.name !== CONTROLLER.name)),
      db.get().then((cluster) => [cluster]),
    ]);
    expect(lists.map((list) => list.length)).not.toContain(0);
    return lists.flat().map(({ kind, metadata: m }) => `${kind} ${m.name} ${m.uid} ${m.deletionTimestamp ?? ''}`);
  }

  async function untilNoController(): Promise<void> {
    await untilGone(kube.Deployment, CONTROLLER.name, CONTROLLER.namespace);
    await eventually(async () => expect(await client.list(kube.Pod, CONTROLLER)).toEqual([]), PATIENCE);
  }

  const untilController = (): Promise<string> =>
    kubectl(['rollout', 'status', `deployment/${CONTROLLER.name}`, '-n', CONTROLLER.namespace, '--timeout=120s']);

  async function removeOlmInstallation(): Promise<void> {
    const items = byOlm;
    byOlm = [];
    if (items.length === 0) return;
    await kubectl(
      ['delete', '--ignore-not-found', '-f', '-'],
      JSON.stringify({ apiVersion: 'v1', kind: 'List', items }),
    );
  }

  async function putPlatformBack(): Promise<void> {
    if (platform === 'installed') return;
    platform = 'changing';
    try {
      await removeOlmInstallation();
    } finally {
      const revision = await commitFiles('Put the platform back', committed);
      await eventually(
        async () => {
          for (const name of ['howdah-root', 'howdah-platform']) {
            const status = await applicationStatus(name);
            if (status && status.sync?.revision !== revision) await refreshApplication(name);
            expect(status).toMatchObject({ sync: { status: 'Synced', revision }, health: { status: 'Healthy' } });
          }
        },
        { ...PATIENCE, intervalMs: 1000 },
      );
      await untilController();
      platform = 'installed';
    }
  }

  async function removePlatform(): Promise<void> {
    if (platform === 'removed') return untilNoController();
    await putPlatformBack();
    platform = 'changing';
    // What synth writes without Platform: no Application, and no project unless another chart uses it.
    const rest = parseManifests(readCommitted(GITOPS)).filter(
      ({ kind, metadata }) => kind !== 'Application' || metadata.name !== 'howdah-platform',
    );
    const used = rest.filter(
      ({ kind, metadata }) => kind !== 'AppProject' || rest.some(({ spec }) => spec?.project === metadata.name),
    );
    await commitFiles('Remove Platform', { [PLATFORM]: null, [GITOPS]: used.map(toYaml).join('---\n') });
    await refreshApplication('howdah-root');
    await eventually(async () => expect(await applicationStatus('howdah-platform')).toBeUndefined(), PATIENCE);
    await untilNoController();
    platform = 'removed';
  }

  beforeAll(async () => {
    committed = Object.fromEntries([PLATFORM, GITOPS].map((file) => [file, readCommitted(file)]));
    await repository.commit('Add a team', (app) => {
      new TenantNamespace(new Chart(app, 'tenants'), namespace, { access: [{ role: 'view', user: 'ada' }] });
      // The policy that deletes data, so that a removal of the resource would show.
      const props = { ...smallDatabase, instances: 2, deletionPolicy: 'Delete' } as const;
      new PostgreSQLCluster(new Chart(app, 'team', { namespace }), 'db', props);
    });
    await db.settled();
    await db.query("CREATE TABLE orders AS SELECT 'kept' AS note");
  });

  afterEach(removeOlmInstallation);
  afterAll(async () => {
    try {
      await putPlatformBack();
    } finally {
      await repository.remove().finally(() => discardTenants(namespace));
    }
  });

  test('a prune, with the Application still there, takes only the controller', async () => {
    await putPlatformBack();
    const before = await survivors();
    platform = 'changing';
    const metadata = { name: 'left-in-the-file', namespace: CONTROLLER.namespace };
    const revision = await commitFiles('Empty the platform', {
      [PLATFORM]: toYaml({ apiVersion: 'v1', kind: 'ConfigMap', metadata }),
    });
    await refreshApplication('howdah-platform');
    await eventually(
      async () =>
        expect(await applicationStatus('howdah-platform')).toMatchObject({
          operationState: { phase: 'Succeeded', syncResult: { revision } },
        }),
      PATIENCE,
    );
    await untilNoController();
    expect(await survivors()).toEqual(before);

    await putPlatformBack();
    expect(await survivors()).toEqual(before);
  });

  test('the deletion of its Application takes only the controller', async () => {
    await putPlatformBack();
    const before = await survivors();
    await removePlatform();
    expect(await client.get(kube.ClusterRole, { name: CONTROLLER.name })).toBeUndefined();
    expect(await survivors()).toEqual(before);
  });

  test('the tenant is still guarded, its team still sees its database, and nothing of it is an orphan', async () => {
    await removePlatform();
    const policy = { metadata: { name: 'open', namespace }, spec: { podSelector: {}, ingress: [{}] } };
    await expect(client.create(kube.NetworkPolicy, policy)).rejects.toThrow('Only the Howdah controller writes');
    expect(await can(clientAs('ada'), 'get', 'postgresqlclusters.database.company.com', namespace)).toBe(true);
    const { stdout } = await runHowdah(['orphans', '-n', namespace, '-o', 'json']);
    expect(JSON.parse(stdout)).toMatchObject({ orphans: [], unchecked: [] });
  });

  test('the database fails over, and a pod that is deleted comes back', async () => {
    await removePlatform();
    const { primary } = await untilHealthy(db);
    await faults().freezeContainer(primary.key);
    try {
      await untilPrimaryReplaced(primary);
      await eventually(() => db.query("INSERT INTO orders VALUES ('after the failover')"));
    } finally {
      await faults().thawContainer(primary.key);
    }
    await client.delete(kube.Pod, primary.key);
    await untilHealthy(db);
    await eventually(async () =>
      expect(await db.query('SELECT DISTINCT note FROM orders ORDER BY 1', 'ro')).toEqual([
        { note: 'after the failover' },
        { note: 'kept' },
      ]),
    );
  });

  test("the OLM bundle's controller takes over, and asks for no restart", async () => {
    await removePlatform();
    const template = async (): Promise<unknown> => (await client.get(kube.StatefulSet, db.key))?.spec?.template;
    const was = await template();
    const files = buildOlmFiles(parseManifests(committed[PLATFORM]!), {
      postgresql: [],
      channel: 'alpha',
      provider: 'x',
    });
    const objects = buildOlmObjects(files);
    await kubectlApply(files['install/guards.yaml']!, '--dry-run=server');
    await kubectlApply(objects, '--dry-run=server');
    // The CRDs and the tenants' roles have stayed, and are Argo CD's again afterwards.
    byOlm = objects.filter(({ metadata }) => metadata.name.endsWith(CONTROLLER.name));
    await kubectlApply(byOlm);
    await untilController();

    // One child that needs the controller's roles, and one that also needs the guards' trust.
    const service = { name: `${db.name}-ro`, namespace };
    const limits = { name: 'howdah-tenant', namespace };
    await client.delete(kube.Service, service);
    await breakGlass.delete(kube.LimitRange, limits);
    await eventually(async () => {
      expect(await client.get(kube.Service, service)).toBeDefined();
      expect(await client.get(kube.LimitRange, limits)).toBeDefined();
      expect((await db.get()).status?.primary).toBe((await untilHealthy(db)).primary.name);
    }, PATIENCE);
    expect(await template()).toEqual(was);
  });

  test('putting Platform back adopts everything, and restarts no database', async () => {
    await removePlatform();
    await untilHealthy(db);
    const pods = async (): Promise<unknown[]> => (await db.pods()).map(({ metadata }) => metadata.uid);
    const [objects, running] = await Promise.all([survivors(), pods()]);
    await putPlatformBack();
    await repository.untilStatus(`team-${namespace}`, { sync: { status: 'Synced' }, health: { status: 'Healthy' } });
    expect(await survivors()).toEqual(objects);
    expect(await pods()).toEqual(running);
  });
});
