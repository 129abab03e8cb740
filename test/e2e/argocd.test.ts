import { setTimeout as sleep } from 'node:timers/promises';
import { ApiObject, App, Chart } from 'cdk8s';
import type { KubeObject, Resource } from '../../kube/objects';
import * as kube from '../../kube/resources';
import { Platform, PostgreSQLCluster, type PostgreSQLClusterProps, TenantNamespace } from '../../lib';
import { applicationStatus, GitOpsRepository } from '../support/argocd';
import { client } from '../support/client';
import { Database } from '../support/database';
import { eventually } from '../support/eventually';
import { revertCommit } from '../support/git';
import { uniqueName } from '../support/namespaces';
import { describeSandboxOnly } from '../support/sandbox-only';
import { smallDatabase, synthManifests } from '../support/synth';
import { Databases, discardTenants, untilGone } from '../support/tenants';

const HEALTHY = { sync: { status: 'Synced' }, health: { status: 'Healthy' } };

describeSandboxOnly('through Git and Argo CD', () => {
  const repository = new GitOpsRepository();
  const namespace = uniqueName('shop');
  const db = new Database(namespace, 'db');
  const team = `team-${namespace}`;
  const largeCrd = `larges.${namespace}.example.com`;

  // This repository is left alone while the tests run. It uses a plain App, whose files are named differently.
  const quiet = new GitOpsRepository(App);
  const quietNamespace = uniqueName('quiet');
  let quietSince: Promise<{ time: number; syncs: unknown[] }>;

  async function quietSyncs(): Promise<unknown[]> {
    const statuses = await Promise.all(['root', 'tenants', `team-${quietNamespace}`].map((name) => quiet.status(name)));
    for (const status of statuses) {
      expect(status).toMatchObject({ sync: { status: 'Synced' }, operationState: { phase: 'Succeeded' } });
    }
    return statuses.map((status) => status?.operationState?.startedAt);
  }

  /** Declares a CRD that is too large for a client-side apply, and annotated as Platform annotates its own CRDs. */
  function declareLargeCrd(app: App): void {
    const { annotations } = synthManifests(
      (other) => new Platform(other, 'p', { clusterName: 'a', registry: 'a.test' }),
    ).find(({ kind }) => kind === 'CustomResourceDefinition').metadata;
    const schema = { openAPIV3Schema: { type: 'object', description: 'x'.repeat(300 * 1024) } };
    new ApiObject(new Chart(app, 'definitions'), 'large', {
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'CustomResourceDefinition',
      metadata: { name: largeCrd, annotations },
      spec: {
        group: `${namespace}.example.com`,
        scope: 'Namespaced',
        names: { kind: 'Large', plural: 'larges' },
        versions: [{ name: 'v1', served: true, storage: true, schema }],
      },
    });
  }

  function declareTeam(app: App, database?: Partial<PostgreSQLClusterProps>): void {
    const chart = new Chart(app, 'shop', { namespace, labels: { 'app.kubernetes.io/instance': 'tracked' } });
    if (!database) return;
    new PostgreSQLCluster(chart, 'db', { ...smallDatabase, ...database });
    new ApiObject(chart, 'large', { apiVersion: `${namespace}.example.com/v1`, kind: 'Large' });
  }

  function commit(message: string, database?: Partial<PostgreSQLClusterProps>): Promise<string> {
    return repository.commit(message, (app) => {
      declareLargeCrd(app);
      new TenantNamespace(new Chart(app, 'tenants'), namespace);
      declareTeam(app, database);
    });
  }

  async function claimIds(): Promise<unknown[]> {
    const claims = await client.list(kube.PersistentVolumeClaim, { namespace });
    return claims.filter(({ metadata }) => !metadata.deletionTimestamp).map(({ metadata }) => metadata.uid);
  }

  beforeAll(async () => {
    await quiet.commit('Add values that the API server could rewrite', (app) => {
      const quota = { cpu: '4000m', memory: '8192Mi' };
      new TenantNamespace(new Chart(app, 'tenants'), quietNamespace, { quota, access: [], network: { allowFrom: [] } });
      new PostgreSQLCluster(new Chart(app, 'quiet', { namespace: quietNamespace }), 'db', {
        ...smallDatabase,
        storage: { size: '2048Mi' },
        resources: { requests: { cpu: '1000m', memory: '2048Mi' }, limits: {} },
        networking: { dnsNames: [] },
        parameters: {},
        // No node has this label: the test needs the resource, not a running server.
        scheduling: { tolerations: [], nodeSelector: { 'example.com/nowhere': 'true' } },
      });
    });
    quietSince = eventually(quietSyncs).then((syncs) => ({ time: performance.now(), syncs }));
    // The test that awaits it reports a failure.
    quietSince.catch(() => {});
  });

  afterAll(async () => {
    await Promise.all([repository.remove(), quiet.remove()]);
    await discardTenants(namespace, quietNamespace);
    await client.delete(kube.CustomResourceDefinition, { name: largeCrd });
  });

  /** A team's Application that syncs before its namespace and a CRD exist converges by itself. */
  async function addTeamTooEarly(): Promise<void> {
    await repository.commit('Add the team too early', (app) => declareTeam(app, { instances: 3 }));
    await repository.untilStatus(team, { operationState: { phase: 'Running', retryCount: expect.any(Number) } });

    await commit('Add its tenant and the CRD', { instances: 3 });
    await repository.untilStatus(team, HEALTHY);
    expect((await db.get()).status).toMatchObject({ phase: 'Running', readyInstances: 3 });
  }

  /** A CRD above the limit of client-side apply is applied server-side. */
  async function expectLargeCrdApplied(): Promise<void> {
    // The health is not checked, because Argo CD looks at a CRD's status again only at its next poll.
    await repository.untilStatus('definitions', { sync: { status: 'Synced' }, operationState: { phase: 'Succeeded' } });
    const crd = await client.get(kube.CustomResourceDefinition, { name: largeCrd });
    expect(JSON.stringify(crd?.spec).length).toBeGreaterThan(256 * 1024);
  }

  /** No child inherits its parent's tracking label or annotation. */
  async function expectNoTrackedChild(): Promise<void> {
    const tracked = ({ metadata }: KubeObject): string[] =>
      Object.keys({ ...metadata.labels, ...metadata.annotations }).filter((name) =>
        /^(argocd\.argoproj\.io\/|app\.kubernetes\.io\/instance$)/.test(name),
      );
    expect(tracked(await db.get())).toHaveLength(2);

    const { Pod, PersistentVolumeClaim, Secret, Service, StatefulSet, Lease, ResourceQuota, NetworkPolicy } = kube;
    const kinds: Resource[] = [
      Pod,
      PersistentVolumeClaim,
      Secret,
      Service,
      StatefulSet,
      Lease,
      ResourceQuota,
      NetworkPolicy,
    ];
    for (const kind of kinds) {
      const children = await client.list(kind, { namespace });
      expect(children).not.toEqual([]);
      expect({ [kind.kind]: children.flatMap(tracked) }).toEqual({ [kind.kind]: [] });
    }
    expect(tracked((await client.get(kube.Namespace, { name: namespace }))!)).toEqual([]);
  }

  /** A commit that the API server refuses says why, and changes nothing. */
  async function commitRefusedChange(): Promise<void> {
    await commit('Shrink the volumes', { instances: 3, storage: { size: '512Mi' } });
    await repository.untilStatus(team, {
      operationState: { message: expect.stringContaining('volumes cannot shrink') },
    });
    expect((await db.get()).spec.storage.size).toBe('1Gi');
  }

  /** The next commit, from 3 instances to 4, yields a fourth that streams. */
  async function addInstance(): Promise<void> {
    const revision = await commit('Add an instance', { instances: 4 });
    await repository.untilStatus(team, { ...HEALTHY, sync: { status: 'Synced', revision } });
    expect((await db.get()).status?.readyInstances).toBe(4);
    await db.query("CREATE TABLE orders AS SELECT 'kept' AS note");
    const onFourth =
      'SELECT note, pg_is_in_recovery() AS standby, (SELECT count(*)::int FROM pg_stat_wal_receiver) AS receivers FROM orders';
    await eventually(async () =>
      expect(await db.query(onFourth, { pod: 'db-3' })).toEqual([{ note: 'kept', standby: true, receivers: 1 }]),
    );
  }

  /** A commit that removes the database, and its revert, bring the same rows back. */
  async function removeAndRevert(): Promise<void> {
    const claims = await claimIds();
    const { password } = await db.credentials();
    const removal = await commit('Remove the database');
    await untilGone(Databases, 'db', namespace);
    await eventually(async () => expect(await client.list(kube.Pod, { namespace })).toEqual([]));
    expect(claims).toHaveLength(4);
    expect(await claimIds()).toEqual(claims);

    const revision = await revertCommit(removal);
    await repository.refresh();
    await repository.untilStatus(team, { ...HEALTHY, sync: { status: 'Synced', revision } });
    expect(await db.query('SELECT note FROM orders')).toEqual([{ note: 'kept' }]);
    expect((await db.credentials()).password).toBe(password);
  }

  /** When the Applications are deleted, the CRD, the namespace and the volumes stay. */
  async function deleteApplications(): Promise<void> {
    const claims = await claimIds();
    await repository.deleteApplications();
    expect(await client.get(Databases, db.key)).toBeUndefined();
    expect(await claimIds()).toEqual(claims);
    expect((await client.get(kube.Namespace, { name: namespace }))?.status?.phase).toBe('Active');
    const crd = await client.get(kube.CustomResourceDefinition, { name: largeCrd });
    expect(crd).toBeDefined();
    expect(crd?.metadata.deletionTimestamp).toBeUndefined();
  }

  test("a team's database is added, changed, removed and brought back, and its data outlives the Applications", async () => {
    await addTeamTooEarly();
    await expectLargeCrdApplied();
    await expectNoTrackedChild();
    await commitRefusedChange();
    await addInstance();
    await removeAndRevert();
    await deleteApplications();
  }, 900_000);

  test('1000m, 2048Mi, empty lists and defaulted fields are still Synced a minute later', async () => {
    const { time, syncs } = await quietSince;
    await sleep(Math.max(0, time + 60_000 - performance.now()));
    // Self-healing would hide drift behind new syncs.
    expect(await quietSyncs()).toEqual(syncs);
    for (const name of ['howdah-root', 'howdah-platform']) {
      expect((await applicationStatus(name))?.sync?.status).toBe('Synced');
    }
  });
});
