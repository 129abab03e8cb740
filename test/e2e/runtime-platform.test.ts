import type { KubeObject, ObjectKey, Resource } from '../../kube/objects';
import {
  ConfigMap,
  Lease,
  NetworkPolicy,
  Pod,
  ResourceQuota,
  Secret,
  Service,
  ServiceAccount,
  StatefulSet,
} from '../../kube/resources';
import {
  CLUSTER_LABEL,
  CONTROLLER_NAME,
  DEFAULT_PLATFORM_NAMESPACE as PLATFORM,
  LEADER_LEASE_NAME,
} from '../../lib/api/v1/names';
import { recordWrites, type Write } from '../support/audit';
import { client } from '../support/client';
import { Database } from '../support/database';
import { eventually } from '../support/eventually';
import { faults } from '../support/faults';
import { holdCreation } from '../support/held-writes';
import { uniqueName } from '../support/namespaces';
import { describeSandboxOnly } from '../support/sandbox-only';
import { createReadyTenant, declareTenant, discardTenants, untilCondition } from '../support/tenants';

const CONTROLLER = `system:serviceaccount:${PLATFORM}:${CONTROLLER_NAME}`;
const MANAGED = 'app.kubernetes.io/managed-by=howdah';

const tenant = uniqueName('steady');
const newcomer = `${tenant}-new`;
const database = new Database(tenant, 'db');

/** An identity is a pod's name and a random part, so a restarted container has a new one. */
async function leader(): Promise<{ identity: string; pod: ObjectKey }> {
  const identity = (await client.get(Lease, { namespace: PLATFORM, name: LEADER_LEASE_NAME }))?.spec?.holderIdentity;
  if (!identity) throw new Error('Nobody leads.');
  return { identity, pod: { namespace: PLATFORM, name: identity.split('_')[0]! } };
}

/** What must not change about each child: which object it is and, for a Secret, what it holds. */
async function children(): Promise<object[]> {
  const kinds: Resource<KubeObject & { data?: object }>[] = [
    Lease,
    Secret,
    ConfigMap,
    Service,
    ServiceAccount,
    StatefulSet,
    ResourceQuota,
    NetworkPolicy,
  ];
  const lists = await Promise.all(kinds.map((kind) => client.list(kind, { labelSelector: MANAGED })));
  return lists
    .flat()
    .filter(({ metadata }) => metadata.namespace?.startsWith(tenant))
    .map(({ kind, metadata: { namespace, name, uid }, data }) => ({
      kind,
      namespace,
      name,
      uid,
      data: kind === 'Secret' && data,
    }));
}

const isRenewal = ({ user, name }: Write) => user === CONTROLLER && name === LEADER_LEASE_NAME;

/** Writes by the controller or an agent, but for those to what earlier test files are still clearing away. */
function unwanted(writes: Write[]): Write[] {
  return writes.filter((write) => {
    const { user, namespace, name } = write;
    if (user.startsWith(`system:serviceaccount:${tenant}:`)) return true;
    const ours = namespace === PLATFORM || namespace?.startsWith(tenant) || name?.startsWith(tenant);
    return user === CONTROLLER && ours && !isRenewal(write);
  });
}

/** The leader's renewals, two seconds apart, are the clock. They also show that the audit log is live. */
async function renewals(count: number): Promise<void> {
  const writes = recordWrites();
  await eventually(() => expect(writes().filter(isRenewal).length).toBeGreaterThanOrEqual(count));
}

/** Removes the database, if there is one, with all its children and its data. */
async function ensureNoDatabase(): Promise<void> {
  if (!(await database.isDeclared())) return;
  await database.change({ deletionPolicy: 'Delete' });
  await eventually(async () => expect((await database.get()).metadata.finalizers).toHaveLength(1));
  await database.remove();
  const selection = { namespace: tenant, labelSelector: `${CLUSTER_LABEL}=${database.name}` };
  for (const kind of [Service, StatefulSet, Secret] as Resource[]) {
    await eventually(async () => expect(await client.list(kind, selection)).toEqual([]));
  }
}

describeSandboxOnly('the deployed controller', () => {
  beforeAll(() => createReadyTenant(tenant));
  afterAll(async () => {
    await faults().restoreAll();
    await discardTenants(tenant, newcomer);
  });

  test('loses nothing when its leader is killed in mid-reconcile', async () => {
    await ensureNoDatabase();
    const victim = await eventually(leader);
    const writes = recordWrites();
    // A database's Services come after its Secrets, and a tenant's network policies after its quota.
    const holds = [await holdCreation(Service, tenant), await holdCreation(NetworkPolicy, newcomer)];
    let halfMade: object[];
    try {
      await Promise.all([database.declare({ instances: 2 }), declareTenant(newcomer)]);
      await Promise.all(holds.map(({ reached }) => reached));
      await faults().killContainer(victim.pod);
      halfMade = await children();
    } finally {
      await Promise.all(holds.map((hold) => hold.release()));
    }
    const made = (kind: string, namespace: string): unknown => expect.objectContaining({ kind, namespace });
    expect(halfMade).toEqual(expect.arrayContaining([made('Secret', tenant), made('ResourceQuota', newcomer)]));
    expect(halfMade).not.toContainEqual(made('StatefulSet', tenant));
    expect(halfMade).not.toContainEqual(made('NetworkPolicy', newcomer));
    await declareTenant(tenant, { quota: { pods: 17 } });

    await database.settled();
    for (const name of [tenant, newcomer]) await untilCondition(name, 'Ready', { status: 'True' });
    expect((await leader()).identity).not.toBe(victim.identity);
    expect(await children()).toEqual(expect.arrayContaining(halfMade));
    const quotas = await client.list(ResourceQuota, { namespace: tenant });
    expect(quotas.map(({ spec }) => spec?.hard?.pods)).toContain('17');
    expect(await database.query('select current_user')).toEqual([{ current_user: 'app' }]);
    // The filter that must find nothing in the other test does find both kinds of writer.
    const writers = new Set(unwanted(writes()).map(({ user }) => user));
    expect(writers).toEqual(new Set([CONTROLLER, `system:serviceaccount:${tenant}:db`]));
  });

  test('writes nothing but its own Lease once settled, also after a restart', async () => {
    await database.create({ instances: 2 });
    // A tenant's status follows its quota's usage by up to five seconds.
    await eventually(async () => {
      const settling = recordWrites();
      await renewals(4);
      expect(unwanted(settling())).toEqual([]);
    });

    const writes = recordWrites();
    const before = await leader();
    await renewals(2);
    const labelSelector = `app.kubernetes.io/name=${CONTROLLER_NAME}`;
    const replaced = (await client.list(Pod, { namespace: PLATFORM, labelSelector })).map(({ metadata }) => metadata);
    await Promise.all(replaced.map((pod) => client.delete(Pod, pod)));

    await eventually(async () => {
      const { pod } = await leader();
      expect(replaced.map(({ name }) => name)).not.toContain(pod.name);
      const address = (await client.get(Pod, pod))?.status?.podIP;
      const metrics = await (await fetch(`http://${address}:8080/metrics`)).text();
      for (const kind of ['TenantNamespace', 'PostgreSQLCluster']) {
        expect(metrics).toContain(`howdah_reconcile_duration_seconds_count{controller="${kind}"}`);
        expect(metrics).toContain(`howdah_workqueue_depth{controller="${kind}"} 0`);
      }
    });
    await renewals(3);
    expect((await leader()).identity).not.toBe(before.identity);
    expect(unwanted(writes())).toEqual([]);
  });
});
