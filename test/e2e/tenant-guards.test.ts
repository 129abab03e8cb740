import type { KubeClient } from '../../kube/client';
import type { Resource } from '../../kube/objects';
import {
  CustomResourceDefinition,
  LimitRange,
  Namespace,
  namespacedResource,
  NetworkPolicy,
  ResourceQuota,
  Role,
  RoleBinding,
  Secret,
  Service,
} from '../../kube/resources';
import { Applications, applicationStatus } from '../support/argocd';
import { client } from '../support/client';
import { eventually } from '../support/eventually';
import { commitFiles, gitUrl } from '../support/git';
import { uniqueName } from '../support/namespaces';
import { sandboxOnly } from '../support/sandbox-only';
import {
  breakGlass,
  buildClusterManifest,
  can,
  clientAs,
  createReadyTenant,
  Databases,
  discardTenants,
  Tenants,
} from '../support/tenants';

const ours = uniqueName('ours');
const theirs = uniqueName('theirs');
const admin = clientAs('admin-user', `${ours}-admins`);
const editor = clientAs('edit-user');
const viewer = clientAs('view-user');
const DATABASES = 'postgresqlclusters.database.company.com';
const GUARDED = /Only the Howdah controller writes/;
const dryRun = { dryRun: true };

function bindingTo(role: string): RoleBinding {
  return {
    metadata: { name: 'friend', namespace: ours },
    roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: role },
    subjects: [{ kind: 'User', name: 'friend' }],
  };
}

beforeAll(async () => {
  await Promise.all([
    createReadyTenant(ours, {
      // The quota allows no pods, so that the databases declared here never run.
      quota: { pods: 0, databases: 1 },
      access: [
        { role: 'admin', group: `${ours}-admins` },
        { role: 'edit', user: 'edit-user' },
        { role: 'view', user: 'view-user' },
        { role: 'edit', serviceAccount: 'deployer' },
        { role: 'view', serviceAccount: `${theirs}/reporter` },
      ],
    }),
    createReadyTenant(theirs),
  ]);
  for (const namespace of [ours, theirs]) {
    await client.create(Secret, { metadata: { name: 'token', namespace }, stringData: { token: namespace } });
  }
});

afterAll(() => discardTenants(ours, theirs));

describe("a tenant's admin", () => {
  test('creates databases in its own namespace, up to the quota, and writes no status', async () => {
    const created = await admin.create(Databases, buildClusterManifest(ours, 'first'));
    await expect(admin.create(Databases, buildClusterManifest(ours, 'second'))).rejects.toThrow(/exceeded quota/);
    await expect(admin.create(Databases, buildClusterManifest(theirs, 'first'))).rejects.toThrow(/cannot create/);
    await expect(admin.patchStatus(Databases, created.metadata, { status: { phase: 'Running' } })).rejects.toThrow(
      /cannot patch resource "postgresqlclusters\/status"/,
    );
    await eventually(async () => {
      const { status } = (await client.get(Tenants, { name: ours }))!;
      expect(status?.quota).toMatchObject({ hard: { databases: '1' }, used: { databases: '1' } });
    });
  });

  test("reads its own Secrets, and not another tenant's", async () => {
    expect(await admin.get(Secret, { namespace: ours, name: 'token' })).toBeDefined();
    await expect(admin.get(Secret, { namespace: theirs, name: 'token' })).rejects.toThrow(/cannot get/);
    await expect(admin.list(Secret)).rejects.toThrow(/cannot list/);
  });

  test('cannot change its TenantNamespace', async () => {
    const patch = { spec: { quota: { cpu: '1000' } } };
    await expect(admin.patch(Tenants, { name: ours }, patch)).rejects.toThrow(/cannot patch/);
  });

  test('may write a Role of its own, which grants nothing unbound', async () => {
    const role = await admin.create(Role, { metadata: { name: 'own', namespace: ours }, rules: [] });
    expect(await admin.delete(Role, role.metadata)).toBe(true);
  });
});

describe.each<[string, KubeClient, RegExp]>([
  ["a tenant's admin", admin, /forbidden/],
  ['a cluster administrator, as Argo CD is,', client, GUARDED],
])('%s', (_, user, refusal) => {
  test.each<[string, Resource, string]>([
    ['Namespace', Namespace, ours],
    ['quota', ResourceQuota, 'howdah-tenant'],
    ['limit range', LimitRange, 'howdah-tenant'],
    ['network policy', NetworkPolicy, 'howdah-default'],
    ['binding', RoleBinding, 'howdah:admin'],
  ])('can neither edit nor delete the %s', async (_, resource, name) => {
    const key = { name, namespace: resource.namespaced ? ours : undefined };
    const unlabel = { metadata: { labels: { 'platform.example.com/tenant': null } } };
    await expect(user.patch(resource, key, unlabel)).rejects.toThrow(refusal);
    await expect(user.delete(resource, key)).rejects.toThrow(refusal);
    await expect(breakGlass.patch(resource, key, unlabel, dryRun)).resolves.toBeDefined();
  });

  test('cannot add a network policy that allows everything', async () => {
    const open = { metadata: { name: 'open', namespace: ours }, spec: { podSelector: {}, ingress: [{}] } };
    await expect(user.create(NetworkPolicy, open)).rejects.toThrow(GUARDED);
  });

  test("cannot give a Service an address that is not the tenant's", async () => {
    const metadata = { name: 'web', namespace: ours };
    const plain = { metadata, spec: { ports: [{ port: 80 }] } };
    const external = { metadata, spec: { ...plain.spec, externalIPs: ['192.0.2.1'] } };
    await expect(user.create(Service, external, dryRun)).rejects.toThrow(/may not set spec.externalIPs/);
    await expect(user.create(Service, plain, dryRun)).resolves.toBeDefined();
    await expect(breakGlass.create(Service, external, dryRun)).resolves.toBeDefined();
  });

  test('cannot add a binding', async () => {
    await expect(user.create(RoleBinding, bindingTo('view'))).rejects.toThrow(GUARDED);
  });

  test("cannot write a Role that is labelled as the controller's", async () => {
    const metadata = { name: 'agent', namespace: ours, labels: { 'app.kubernetes.io/managed-by': 'howdah' } };
    await expect(user.create(Role, { metadata, rules: [] })).rejects.toThrow(GUARDED);
  });

  test("cannot make a namespace that is labelled as a tenant's", async () => {
    const name = uniqueName('labelled');
    const labelled = { metadata: { name, labels: { 'platform.example.com/tenant': name } } };
    await expect(user.create(Namespace, labelled, dryRun)).rejects.toThrow(refusal);
  });
});

describe("OpenShift's controllers", () => {
  // The group stands in for the roles that OpenShift gives them. It does not pass the guards.
  const account = (name: string) => clientAs(`system:serviceaccount:openshift-infra:${name}`, 'system:masters');
  const allocator = account('namespace-security-allocation-controller');
  const syncer = account('podsecurity-admission-label-syncer-controller');
  const binder = account('default-rolebindings-controller');

  test("annotate a tenant's namespace, and Howdah keeps what they wrote", async () => {
    const ids = {
      'openshift.io/sa.scc.uid-range': '1000680000/10000',
      'openshift.io/sa.scc.supplemental-groups': '1000680000/10000',
      'openshift.io/sa.scc.mcs': 's0:c26,c15',
    };
    const level = { 'security.openshift.io/MinimallySufficientPodSecurityStandard': 'restricted' };
    const labels = { 'pod-security.kubernetes.io/warn-version': 'latest' };
    await allocator
      .with({ fieldManager: 'allocator' })
      .apply(Namespace, { metadata: { name: theirs, annotations: ids } });
    await syncer
      .with({ fieldManager: 'syncer' })
      .apply(Namespace, { metadata: { name: theirs, labels, annotations: level } });
    await createReadyTenant(theirs, { labels: { changed: 'later' } });
    expect((await client.get(Namespace, { name: theirs }))?.metadata).toMatchObject({
      labels: { ...labels, changed: 'later' },
      annotations: { ...ids, ...level },
    });
  });

  test.each(['system:image-puller', 'system:image-builder', 'system:deployer'])('bind %s', async (role) => {
    await expect(binder.create(RoleBinding, bindingTo(role), dryRun)).resolves.toMatchObject({
      roleRef: { name: role },
    });
  });

  test('pass no other guard', async () => {
    const relabel = (labels: object) => syncer.patch(Namespace, { name: ours }, { metadata: { labels } }, dryRun);
    const open = { metadata: { name: 'open', namespace: ours }, spec: { podSelector: {}, ingress: [{}] } };
    await expect(relabel({ 'pod-security.kubernetes.io/enforce': 'privileged' })).rejects.toThrow(GUARDED);
    await expect(relabel({ 'platform.example.com/tenant': null })).rejects.toThrow(GUARDED);
    await expect(allocator.delete(Namespace, { name: ours }, dryRun)).rejects.toThrow(GUARDED);
    await expect(binder.create(RoleBinding, bindingTo('admin'), dryRun)).rejects.toThrow(GUARDED);
    await expect(binder.create(NetworkPolicy, open, dryRun)).rejects.toThrow(GUARDED);
  });
});

sandboxOnly('Argo CD cannot sync a change to the guards, even in a project that allows everything', async () => {
  const changes = [
    { apiVersion: 'v1', kind: 'ResourceQuota', metadata: { name: 'howdah-tenant' }, spec: { hard: { pods: '999' } } },
    {
      apiVersion: 'networking.k8s.io/v1',
      kind: 'NetworkPolicy',
      metadata: { name: 'open' },
      spec: { podSelector: {}, ingress: [{}] },
    },
    { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'RoleBinding', ...bindingTo('view') },
  ];
  const files = changes.map((change) => [`${ours}/${change.kind}.json`, JSON.stringify(change)]);
  const targetRevision = await commitFiles('Loosen the guards', Object.fromEntries(files));
  const metadata = { name: ours, namespace: 'argocd' };
  const application = {
    metadata,
    spec: {
      project: 'default',
      source: { repoURL: gitUrl(), path: ours, targetRevision },
      destination: { server: 'https://kubernetes.default.svc', namespace: ours },
    },
    operation: { sync: { revision: targetRevision } },
  };
  await client.create(Applications, application);
  try {
    await eventually(async () => {
      const resources = changes.map(({ kind }) =>
        expect.objectContaining({ kind, message: expect.stringMatching(GUARDED) }),
      );
      expect((await applicationStatus(ours))?.operationState).toMatchObject({
        phase: 'Failed',
        syncResult: { resources: expect.arrayContaining(resources) },
      });
    });
  } finally {
    await client.delete(Applications, metadata);
    await commitFiles('Take that back', { [ours]: null });
  }
});

sandboxOnly("a network plugin's own policies are guarded too", async () => {
  const policies = namespacedResource('cilium.io/v2', 'CiliumNetworkPolicy', 'ciliumnetworkpolicies');
  const { kind, plural } = policies;
  const versions = [{ name: 'v2', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object' } } }];
  const { metadata } = await client.create(CustomResourceDefinition, {
    metadata: { name: `${plural}.cilium.io` },
    spec: { group: 'cilium.io', scope: 'Namespaced', names: { kind, plural }, versions },
  });
  try {
    const policy = { metadata: { name: 'open', namespace: ours } };
    await eventually(() => breakGlass.create(policies, policy, dryRun));
    await expect(client.create(policies, policy, dryRun)).rejects.toThrow(GUARDED);
  } finally {
    await client.delete(CustomResourceDefinition, metadata);
  }
});

test.each<[string, string, boolean, boolean]>([
  ['create', DATABASES, true, false],
  ['delete', DATABASES, true, false],
  ['get', DATABASES, true, true],
  ['list', 'pods', true, true],
  ['get', 'leases.coordination.k8s.io', true, true],
  ['patch', 'leases.coordination.k8s.io', true, false],
  ['get', 'secrets', true, false],
  ['get', 'pods/portforward', true, false],
  ['create', 'pods/portforward', true, false],
  ['update', `${DATABASES}/status`, false, false],
])('%s %s: admin and edit %s, view %s', async (verb, resource, writers, readers) => {
  const answers = await Promise.all([admin, editor, viewer].map((user) => can(user, verb, resource, ours)));
  expect(answers).toEqual([writers, writers, readers]);
});

test.each([
  [ours, 'deployer', true],
  [theirs, 'deployer', false],
  [theirs, 'reporter', true],
  [ours, 'reporter', false],
])('of service accounts with one name, only the one that is named is bound (%#)', async (namespace, name, bound) => {
  expect(await can(clientAs(`system:serviceaccount:${namespace}:${name}`), 'list', 'pods', ours)).toBe(bound);
});

test('the controller can hand out no other cluster role, and cannot touch the guards', async () => {
  const controller = clientAs('system:serviceaccount:howdah-system:howdah-controller');
  await expect(controller.create(RoleBinding, bindingTo('cluster-admin'), dryRun)).rejects.toThrow(
    /not currently held/,
  );
  expect(await can(controller, 'escalate', 'clusterroles.rbac.authorization.k8s.io')).toBe(false);
  expect(await can(controller, 'delete', 'validatingadmissionpolicies.admissionregistration.k8s.io')).toBe(false);
});
