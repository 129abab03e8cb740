import { readFileSync } from 'node:fs';
import path from 'node:path';
import { parseAllDocuments } from 'yaml';
import type { Resource } from '../../kube/objects';
import {
  ConfigMap,
  LimitRange,
  Namespace,
  NetworkPolicy,
  ResourceQuota,
  RoleBinding,
  ServiceAccount,
} from '../../kube/resources';
import { type Tenant, tenantKind, type TenantSpec } from '../../lib/api/v1/tenant/kind';
import { recordWrites } from '../support/audit';
import { client } from '../support/client';
import { eventually } from '../support/eventually';
import { uniqueName } from '../support/namespaces';
import { sandboxOnly } from '../support/sandbox-only';
import {
  breakGlass,
  buildClusterManifest,
  can,
  clientAs,
  createReadyTenant,
  Databases,
  declareTenant,
  discardTenants,
  eventReasons,
  Tenants,
  untilCondition,
  untilGone,
} from '../support/tenants';

const names: string[] = [];
const DATABASE_COUNT = 'count/postgresqlclusters.database.company.com';

function newName(prefix: string): string {
  const name = uniqueName(prefix);
  names.push(name);
  return name;
}

afterAll(() => discardTenants(...names));

describe('the example tenants', () => {
  const text = readFileSync(path.join(__dirname, '../examples/tenants.yaml'), 'utf8');
  const [billing, production] = parseAllDocuments(text).map((document) => document.toJS()) as [Tenant, Tenant];

  // The tenants get other names, because the platform's own repository declares the examples.
  test('with no spec there is a namespace, quota, network policy and service account, and no access', async () => {
    const name = newName(billing.metadata.name);
    const tenant = await createReadyTenant(name, billing.spec);
    expect(tenant.spec).toBeUndefined();
    expect(tenant.status).toMatchObject({
      ready: true,
      quota: { hard: { cpu: '12' }, used: { cpu: '0', databases: '0' } },
    });
    const key = { namespace: name, name: 'howdah-tenant' };
    expect(await client.get(ServiceAccount, key)).toBeDefined();
    expect((await client.get(LimitRange, key))?.spec?.limits).toEqual([
      { type: 'Container', defaultRequest: { cpu: '100m', memory: '128Mi' } },
    ]);
    expect(await client.list(NetworkPolicy, { namespace: name })).toHaveLength(4);
    expect(await client.list(RoleBinding, { namespace: name })).toEqual([]);
    await eventually(async () =>
      expect(await eventReasons(tenant)).toEqual(expect.arrayContaining(['NamespaceCreated', 'Provisioned'])),
    );
  });

  test('production gets its quota and access', async () => {
    const name = newName(production.metadata.name);
    await createReadyTenant(name, production.spec);
    expect((await client.get(ResourceQuota, { namespace: name, name: 'howdah-tenant' }))?.spec?.hard).toEqual({
      'requests.cpu': '32',
      'requests.memory': '128Gi',
      'requests.storage': '8Ti',
      pods: '100',
      [DATABASE_COUNT]: '5',
    });
    expect(await can(clientAs('someone', 'trading-platform'), 'get', 'secrets', name)).toBe(true);
    expect(await can(clientAs('someone', 'auditors'), 'get', 'pods', name)).toBe(true);
    expect(await can(clientAs('someone', 'auditors'), 'get', 'secrets', name)).toBe(false);
  });
});

describe('a namespace that is not ours', () => {
  test.each(['kube-system', 'default', 'argocd', 'howdah-system'])(
    '%s is refused, never labelled, never deleted',
    async (name) => {
      const before = await client.get(Namespace, { name });
      await declareTenant(name, { deletionPolicy: 'Delete' });
      try {
        const tenant = await untilCondition(name, 'ReconciliationFailed', {
          status: 'True',
          reason: 'ReservedNamespace',
        });
        expect(tenant.status?.ready).toBe(false);
      } finally {
        await client.delete(Tenants, { name });
      }
      await untilGone(Tenants, name);
      expect(await client.get(Namespace, { name })).toEqual(before);
    },
  );

  test("Argo CD's is refused under any name, even when labelled for adoption", async () => {
    const name = newName('gitops');
    await client.create(Namespace, { metadata: { name, labels: { 'platform.example.com/adopt': 'true' } } });
    await client.create(ConfigMap, { metadata: { name: 'argocd-cm', namespace: name } });
    await declareTenant(name);
    await untilCondition(name, 'Ready', { status: 'False', reason: 'ReservedNamespace' });
  });

  test('is left alone, also by Delete, until it is labelled for adoption', async () => {
    const name = newName('legacy');
    const before = await client.create(Namespace, { metadata: { name, labels: { team: 'legacy' } } });
    const refusal = {
      reason: 'NamespaceNotAdoptable',
      message: expect.stringContaining(`kubectl label namespace ${name}`),
    };
    await declareTenant(name, { deletionPolicy: 'Delete' });
    await untilCondition(name, 'Ready', refusal);
    await client.delete(Tenants, { name });
    await untilGone(Tenants, name);
    expect(await client.get(Namespace, { name })).toEqual(before);
    expect(await client.list(NetworkPolicy, { namespace: name })).toEqual([]);

    await declareTenant(name);
    await untilCondition(name, 'Ready', refusal);
    await client.patch(Namespace, { name }, { metadata: { labels: { 'platform.example.com/adopt': 'true' } } });
    const tenant = await untilCondition(name, 'Ready', { status: 'True' });
    expect((await client.get(Namespace, { name }))?.metadata).toMatchObject({
      uid: before.metadata.uid,
      labels: { team: 'legacy', 'platform.example.com/tenant': name },
    });
    await eventually(async () => expect(await eventReasons(tenant)).toContain('NamespaceAdopted'));
  });
});

test.each<[TenantSpec, RegExp]>([
  [{ labels: { 'pod-security.kubernetes.io/enforce': 'privileged' } }, /Use spec\.podSecurity/],
  [{ labels: { 'platform.example.com/tenant': 'other' } }, /reserved/],
  [{ labels: { 'app.kubernetes.io/managed-by': 'me' } }, /reserved/],
  [{ annotations: { 'platform.example.com/allowed-registries': 'docker.io' } }, /reserved/],
  [{ access: [{ role: 'admin', user: 'a', group: 'b' }] }, /exactly one of/],
  [{ network: { egress: [{ cidr: 'example.org' }] } }, /cannot name a host/],
])('the API server refuses %j', async (spec, message) => {
  await expect(client.create(Tenants, { metadata: { name: 'trial' }, spec }, { dryRun: true })).rejects.toThrow(
    message,
  );
});

test.each<[string, string[], boolean]>([
  ['198.51.100.0/24', ['198.51.100.128/25'], true],
  ['198.51.100.7/24', ['198.51.100.1/32'], true],
  ['0.0.0.0/0', ['10.0.0.0/8'], true],
  ['2001:db8::/32', ['2001:db8:1::/48'], true],
  ['198.51.100.0/24', ['198.51.100.0/24'], false],
  ['198.51.100.0/24', ['198.51.100.0/25', '203.0.113.0/25'], false],
  ['0.0.0.0/0', ['2001:db8::/32'], false],
  ['::/0', ['10.0.0.0/8'], false],
  ['::ffff:a00:1/128', [], false],
  ['198.51.100.0/024', [], false],
])('synth and the API server agree on %s except %j', async (cidr, except, valid) => {
  const tenant = { metadata: { name: 'trial' }, spec: { network: { egress: [{ cidr, except }] } } };
  const accepted = await client.create(Tenants, tenant, { dryRun: true }).then(
    () => true,
    () => false,
  );
  expect({ accepted, synthesized: tenantKind.validate(tenant).length === 0 }).toEqual({
    accepted: valid,
    synthesized: valid,
  });
});

test("what leaves the spec leaves the children, and none inherits Argo CD's tracking", async () => {
  const name = newName('changing');
  const metadata = {
    name,
    labels: { 'app.kubernetes.io/instance': 'tracked' },
    annotations: { 'argocd.argoproj.io/tracking-id': 'tracked' },
  };
  const spec: TenantSpec = {
    mesh: 'istio',
    podSecurity: 'restricted',
    labels: { 'cost-center': '42' },
    annotations: { contact: 'billing' },
    access: [
      { role: 'admin', user: 'leaver' },
      { role: 'view', user: 'leaver' },
      { role: 'view', user: 'stayer' },
    ],
    network: { allowFrom: ['billing'] },
  };
  await client.create(Tenants, { metadata, spec });
  await untilCondition(name, 'Ready', { status: 'True' });
  const before = await client.get(Namespace, { name });
  expect(before?.metadata).toMatchObject({
    labels: { 'cost-center': '42', 'istio-injection': 'enabled', 'pod-security.kubernetes.io/enforce': 'restricted' },
    annotations: { contact: 'billing' },
  });
  const kinds: Resource[] = [ResourceQuota, LimitRange, NetworkPolicy, ServiceAccount, RoleBinding];
  const children = await Promise.all(kinds.map((kind) => client.list(kind, { namespace: name })));
  expect(JSON.stringify([before, children])).not.toContain('tracked');

  await client.patch(Tenants, { name }, [
    { op: 'replace', path: '/spec', value: { mesh: 'linkerd', access: [{ role: 'view', user: 'stayer' }] } },
  ]);
  await untilCondition(name, 'Ready', { status: 'True' });
  const after = await client.get(Namespace, { name });
  expect(after?.metadata.labels).toEqual({
    'app.kubernetes.io/managed-by': 'howdah',
    'kubernetes.io/metadata.name': name,
    'platform.example.com/tenant': name,
    'pod-security.kubernetes.io/audit': 'restricted',
    'pod-security.kubernetes.io/enforce': 'baseline',
    'pod-security.kubernetes.io/warn': 'restricted',
  });
  expect(after?.metadata.annotations).toMatchObject({ 'linkerd.io/inject': 'enabled' });
  expect(after?.metadata.annotations).not.toHaveProperty('contact');
  expect(
    (await client.get(NetworkPolicy, { namespace: name, name: 'howdah-declared' }))?.spec?.ingress,
  ).toBeUndefined();
  await eventually(async () => expect(await can(clientAs('leaver'), 'get', 'pods', name)).toBe(false));
  expect(await can(clientAs('stayer'), 'get', 'pods', name)).toBe(true);
});

test('a guard that cannot be stored holds back new access, but not a revocation', async () => {
  const name = newName('failing');
  await createReadyTenant(name, { access: [{ role: 'admin', user: 'leaver' }] });
  const policy = { namespace: name, name: 'howdah-declared' };
  const annotations = { 'platform.example.com/owner': 'TenantNamespace/other' };
  await breakGlass.patch(NetworkPolicy, policy, { metadata: { annotations } });
  await untilCondition(name, 'ReconciliationFailed', { status: 'True', reason: 'NameConflict' });
  const spec: TenantSpec = { access: [{ role: 'view', user: 'newcomer' }] };
  await declareTenant(name, spec);
  await untilCondition(name, 'Ready', { status: 'False', reason: 'NameConflict' });
  expect(await client.list(RoleBinding, { namespace: name })).toEqual([]);

  await breakGlass.delete(NetworkPolicy, policy);
  await createReadyTenant(name, spec);
  expect(await client.list(RoleBinding, { namespace: name })).toHaveLength(1);
});

describe('children', () => {
  const name = newName('healing');
  const getChildKey = (resource: Resource, child: string) => ({
    name: child,
    namespace: resource.namespaced ? name : undefined,
  });
  const contents = async (resource: Resource<any>, child: string) => {
    const { metadata, spec, subjects } = await client.get(resource, getChildKey(resource, child));
    return { labels: metadata.labels, spec, subjects };
  };

  beforeAll(() =>
    createReadyTenant(name, {
      quota: { cpu: '2000m', memory: '2048Mi', pods: 0 },
      access: [{ role: 'view', user: 'reader' }],
    }),
  );

  test.each<[string, string, Resource, object]>([
    ['Namespace', name, Namespace, { metadata: { labels: { 'pod-security.kubernetes.io/enforce': 'privileged' } } }],
    [
      'Namespace that lost its label',
      name,
      Namespace,
      { metadata: { labels: { 'platform.example.com/tenant': null } } },
    ],
    ['quota', 'howdah-tenant', ResourceQuota, { spec: { hard: { pods: '999', secrets: '1' } } }],
    ['limit range', 'howdah-tenant', LimitRange, { spec: { limits: [] } }],
    ['default policy', 'howdah-default', NetworkPolicy, { spec: { podSelector: { matchLabels: { a: 'b' } } } }],
    ['policy with no rules', 'howdah-declared', NetworkPolicy, { spec: { ingress: [{}] } }],
    ['binding', 'howdah:view', RoleBinding, { subjects: [{ kind: 'User', name: 'other' }] }],
  ])('an edited %s comes back', async (_, child, resource, patch) => {
    const before = await contents(resource, child);
    await breakGlass.patch(resource, getChildKey(resource, child), patch);
    await eventually(async () => expect(await contents(resource, child)).toEqual(before));
  });

  test.each<[string, string, Resource]>([
    ['quota', 'howdah-tenant', ResourceQuota],
    ['limit range', 'howdah-tenant', LimitRange],
    ['network policy', 'howdah-default', NetworkPolicy],
    ['service account', 'howdah-tenant', ServiceAccount],
    ['binding', 'howdah:view', RoleBinding],
  ])('a deleted %s comes back', async (_, child, resource) => {
    const before = await contents(resource, child);
    expect(await breakGlass.delete(resource, getChildKey(resource, child))).toBe(true);
    await eventually(async () => expect(await contents(resource, child)).toEqual(before));
  });

  sandboxOnly('a run that finds one child edited writes nothing else', async () => {
    await untilCondition(name, 'Ready', { status: 'True' });
    const writes = recordWrites();
    const before = await contents(RoleBinding, 'howdah:view');
    await breakGlass.patch(RoleBinding, getChildKey(RoleBinding, 'howdah:view'), { subjects: [] });
    await eventually(async () => expect(await contents(RoleBinding, 'howdah:view')).toEqual(before));
    await eventually(() => {
      const ours = writes().filter(
        (write) => write.user.endsWith(':howdah-controller') && [write.namespace, write.name].includes(name),
      );
      expect([...new Set(ours.map(({ resource }) => resource))]).toEqual(['rolebindings']);
    });
  });

  test('a quota that Kubernetes counted without the databases gets their count', async () => {
    // The test has its own tenant, because the controller goes on writing the children of a database.
    const namespace = newName('counted');
    await createReadyTenant(namespace, { quota: { pods: 0 } });
    await client.create(Databases, buildClusterManifest(namespace, 'counted'));
    const key = { namespace, name: 'howdah-tenant' };
    await breakGlass.patchStatus(ResourceQuota, key, { status: { used: { [DATABASE_COUNT]: null } } });
    await eventually(async () =>
      expect((await client.get(ResourceQuota, key))?.status?.used?.[DATABASE_COUNT]).toBe('1'),
    );
  });
});
