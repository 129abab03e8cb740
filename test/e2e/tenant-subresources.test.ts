import { Namespace, PersistentVolumeClaim, ResourceQuota } from '../../kube/resources';
import { client } from '../support/client';
import { uniqueName } from '../support/namespaces';
import { breakGlass, clientAs, createReadyTenant, discardTenants } from '../support/tenants';

const name = uniqueName('parts');
const quota = { name: 'howdah-tenant', namespace: name };
const GUARDED = /Only the Howdah controller writes/;
const status = { dryRun: true, subresource: 'status' };

beforeAll(() => createReadyTenant(name, { allowed: { storageClasses: ['gold'] } }));
afterAll(() => discardTenants(name));

describe.each(['status', 'finalize'])('namespaces/%s', (subresource) => {
  const put = async (user: typeof client, metadata: object): Promise<Namespace> => {
    const stored = (await client.get(Namespace, { name }))!;
    const changed = { ...stored, metadata: { ...stored.metadata, ...metadata, resourceVersion: undefined } };
    return user.replace(Namespace, changed, { dryRun: true, subresource });
  };
  const owner = { apiVersion: 'v1', kind: 'Namespace', name: 'gone', uid: '11111111-1111-1111-1111-111111111111' };

  test.each([
    ['labels', { labels: { 'pod-security.kubernetes.io/enforce': 'privileged' } }],
    ['annotations', { annotations: {} }],
    ['owners', { ownerReferences: [owner] }],
  ])("does not change a tenant's %s", async (_, metadata) => {
    await expect(put(client, metadata)).rejects.toThrow(GUARDED);
    await expect(put(breakGlass, metadata)).resolves.toBeDefined();
  });

  test('passes with the metadata as it is', async () => {
    await expect(put(client, {})).resolves.toMatchObject({ metadata: { name } });
  });
});

test("another operator can still write a namespace's conditions", async () => {
  const patch = { status: { conditions: [{ type: 'Inspected', status: 'True' }] } };
  await expect(client.patch(Namespace, { name }, patch, status)).resolves.toMatchObject(patch);
  const unlabel = { metadata: { labels: { 'platform.example.com/tenant': null } } };
  await expect(client.patch(Namespace, { name }, unlabel, status)).rejects.toThrow(GUARDED);
});

describe("a quota's status, which admission goes by,", () => {
  const counter = clientAs('system:serviceaccount:kube-system:resourcequota-controller');

  test.each([
    ['a higher limit', { status: { hard: { pods: '999' } } }],
    ['a removed limit', { status: { hard: { pods: null } } }],
    ['a removed count', { status: { used: { pods: null } } }],
    ['other labels', { metadata: { labels: null } }],
  ])('takes %s from no administrator', async (_, patch) => {
    await expect(client.patch(ResourceQuota, quota, patch, status)).rejects.toThrow(GUARDED);
  });

  test('counts a new PVC, and only Kubernetes takes that back', async () => {
    const spec = {
      storageClassName: 'gold',
      accessModes: ['ReadWriteOnce'],
      resources: { requests: { storage: '1Gi' } },
    };
    await client.create(PersistentVolumeClaim, { metadata: { name: 'counted', namespace: name }, spec });
    const stored = (await client.get(ResourceQuota, quota))!;
    const used = { ...stored.status?.used, 'requests.storage': '0' };
    const metadata = { ...stored.metadata, resourceVersion: undefined };
    const lowered = { ...stored, metadata, status: { ...stored.status, used } };
    await expect(client.replace(ResourceQuota, lowered, status)).rejects.toThrow(GUARDED);
    await expect(counter.replace(ResourceQuota, lowered, status)).resolves.toMatchObject({ status: { used } });
  });
});

test("a PVC's status does not give it a class that is not allowed", async () => {
  const spec = {
    storageClassName: 'gold',
    accessModes: ['ReadWriteOnce'],
    resources: { requests: { storage: '1Mi' } },
  };
  const claim = await client.create(PersistentVolumeClaim, { metadata: { name: 'moved', namespace: name }, spec });
  const patch = (body: object) => client.patch(PersistentVolumeClaim, claim.metadata, body, status);
  const annotations = { 'volume.beta.kubernetes.io/storage-class': 'platinum' };
  await expect(patch({ metadata: { annotations } })).rejects.toThrow(/"platinum" is not allowed/);
  await expect(patch({ status: { capacity: { storage: '1Mi' } } })).resolves.toBeDefined();
});
