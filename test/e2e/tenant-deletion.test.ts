import type { Resource } from '../../kube/objects';
import {
  LimitRange,
  Namespace,
  NetworkPolicy,
  PersistentVolumeClaim,
  ResourceQuota,
  RoleBinding,
  Secret,
  ServiceAccount,
  ValidatingAdmissionPolicy,
  ValidatingAdmissionPolicyBinding,
} from '../../kube/resources';
import { findCondition } from '../../lib/api/schema/conditions';
import { client } from '../support/client';
import { eventually } from '../support/eventually';
import { uniqueName } from '../support/namespaces';
import {
  breakGlass,
  buildClusterManifest,
  can,
  clientAs,
  createReadyTenant,
  Databases,
  discardTenants,
  eventReasons,
  Tenants,
  untilCondition,
  untilGone,
} from '../support/tenants';

const names: string[] = [];
const member = clientAs('member');
const access = [{ role: 'admin' as const, user: 'member' }];

function newName(prefix: string): string {
  const name = uniqueName(prefix);
  names.push(name);
  return name;
}

function createClaim(namespace: string, name: string, cluster?: string): Promise<PersistentVolumeClaim> {
  return client.create(PersistentVolumeClaim, {
    metadata: { name, namespace, labels: cluster ? { 'database.company.com/cluster': cluster } : {} },
    spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Mi' } } },
  });
}

async function guardUids(namespace: string): Promise<unknown[]> {
  const kinds: Resource[] = [ResourceQuota, LimitRange, NetworkPolicy, ServiceAccount];
  const guards = await Promise.all(kinds.map((kind) => client.list(kind, { namespace })));
  return [await client.get(Namespace, { name: namespace }), ...guards.flat()].map((guard) => guard?.metadata.uid);
}

afterAll(() => discardTenants(...names));

// Most of the time is Kubernetes' own, in collecting garbage and emptying namespaces, so these run side by side.

test.concurrent.each(['Foreground', 'Background', 'Orphan'] as const)(
  'Retain (%s) keeps the namespace and its guards, revokes access, and adopts them when put back',
  async (propagationPolicy) => {
    const name = newName('retained');
    const tenant = await createReadyTenant(name, { access });
    const before = await guardUids(name);
    await client.delete(Tenants, { name }, { propagationPolicy });
    await untilGone(Tenants, name);

    expect(await guardUids(name)).toEqual(before);
    expect(await client.list(RoleBinding, { namespace: name })).toEqual([]);
    await eventually(async () => expect(await can(member, 'get', 'secrets', name)).toBe(false));
    await expect(client.delete(Namespace, { name })).rejects.toThrow(/Only the Howdah controller/);
    await eventually(async () => expect(await eventReasons(tenant)).toContain('NamespaceRetained'));

    await createReadyTenant(name, { access });
    expect(await guardUids(name)).toEqual(before);
    await eventually(async () => expect(await can(member, 'get', 'secrets', name)).toBe(true));
  },
);

test.concurrent('Delete waits for retained volumes and backup keys, names them, and then deletes', async () => {
  const name = newName('deleted');
  const tenant = await createReadyTenant(name, { access, deletionPolicy: 'Delete' });
  const claim = await createClaim(name, 'data-gone-0', 'gone');
  await createClaim(name, 'scratch');
  const labels = { 'database.company.com/backup-key': 'gone' };
  const key = await client.create(Secret, { metadata: { name: 'gone-backup-key', namespace: name, labels } });

  await client.delete(Tenants, { name }, { propagationPolicy: 'Foreground' });
  const holds = (data: string) => ({
    status: 'True' as const,
    reason: 'RetainedData',
    message: expect.stringContaining(`data: ${data}.`),
  });
  await untilCondition(name, 'Progressing', holds('pvc/data-gone-0 secret/gone-backup-key'));
  expect((await client.get(Namespace, { name }))?.status?.phase).toBe('Active');
  expect(await client.list(RoleBinding, { namespace: name })).toEqual([]);
  await eventually(async () => expect(await eventReasons(tenant)).toContain('RetainedData'));

  await client.delete(PersistentVolumeClaim, claim.metadata);
  await client.delete(Secret, key.metadata);
  await untilGone(Tenants, name);
  expect(await client.get(Namespace, { name })).toBeUndefined();
});

test.concurrent('Delete waits for a live database that retains, and Retain lets the tenant go', async () => {
  const name = newName('released');
  await createReadyTenant(name, { quota: { pods: 0 }, deletionPolicy: 'Delete' });
  await client.create(Databases, buildClusterManifest(name, 'precious'));
  await client.delete(Tenants, { name });
  await untilCondition(name, 'Ready', {
    reason: 'RetainedData',
    message: expect.stringContaining('pgcluster/precious'),
  });

  await client.patch(Tenants, { name }, { spec: { deletionPolicy: 'Retain' } });
  await untilGone(Tenants, name);
  expect((await client.get(Databases, { namespace: name, name: 'precious' }))?.metadata).not.toHaveProperty(
    'deletionTimestamp',
  );
});

test.concurrent('Delete takes along a database that says Delete itself', async () => {
  const name = newName('expendable');
  await createReadyTenant(name, { quota: { pods: 0 }, deletionPolicy: 'Delete' });
  await client.create(Databases, buildClusterManifest(name, 'scratch', { deletionPolicy: 'Delete' }));
  await createClaim(name, 'data-scratch-7', 'scratch');
  await client.delete(Tenants, { name });
  await untilGone(Tenants, name);
  expect(await client.get(Namespace, { name })).toBeUndefined();
});

test.concurrent('when clean-up fails the finalizer stays, a condition says why, and it goes on later', async () => {
  const name = newName('stuck');
  await createReadyTenant(name, { deletionPolicy: 'Delete' });
  const rule = { apiGroups: [''], apiVersions: ['v1'], resources: ['namespaces'], operations: ['DELETE'] };
  await client.create(ValidatingAdmissionPolicy, {
    metadata: { name },
    spec: {
      matchConstraints: { resourceRules: [{ ...rule, resourceNames: [name] }] },
      validations: [{ expression: 'false', message: 'There is a change freeze' }],
    },
  });
  try {
    await client.create(ValidatingAdmissionPolicyBinding, {
      metadata: { name },
      spec: { policyName: name, validationActions: ['Deny'] },
    });
    await eventually(() => expect(breakGlass.delete(Namespace, { name }, { dryRun: true })).rejects.toThrow(/freeze/));
    await client.delete(Tenants, { name });
    const tenant = await untilCondition(name, 'ReconciliationFailed', { status: 'True' });
    expect(findCondition(tenant.status?.conditions, 'ReconciliationFailed')?.message).toContain(
      'There is a change freeze',
    );
    expect(tenant.metadata.finalizers).toEqual(['platform.example.com/tenant']);
  } finally {
    await client.delete(ValidatingAdmissionPolicyBinding, { name });
    await client.delete(ValidatingAdmissionPolicy, { name });
  }
  await untilGone(Tenants, name);
  expect(await client.get(Namespace, { name })).toBeUndefined();
});

test.concurrent('a namespace that is deleted under its tenant is made anew', async () => {
  const name = newName('remade');
  await createReadyTenant(name);
  const before = await client.get(Namespace, { name });
  await breakGlass.delete(Namespace, { name });
  await untilCondition(name, 'Progressing', { status: 'True', reason: 'NamespaceTerminating' });
  await untilCondition(name, 'Ready', { status: 'True' });
  expect((await client.get(Namespace, { name }))?.metadata.uid).not.toBe(before?.metadata.uid);
});
