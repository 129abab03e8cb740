import { Cache } from '../../controller/runtime/cache';
import { Children } from '../../controller/runtime/children';
import { createLogger } from '../../controller/runtime/log';
import { isConflict } from '../../kube/errors';
import type { KubeObject, Resource } from '../../kube/objects';
import {
  ConfigMap,
  Lease,
  LimitRange,
  NetworkPolicy,
  PodDisruptionBudget,
  ResourceQuota,
  Role,
  Secret,
  Service,
  ServiceAccount,
  StatefulSet,
} from '../../kube/resources';
import { useApiProxy } from '../support/api-proxy';
import { client } from '../support/client';
import { eventually } from '../support/eventually';
import { useNamespace } from '../support/namespaces';

const namespace = useNamespace('children');
const proxy = useApiProxy();
const key = (name: string) => ({ name, namespace });
const caches: Cache<any>[] = [];
let owner: KubeObject;

beforeAll(async () => {
  owner = await client.create(ServiceAccount, { metadata: key('owner') });
});
afterEach(() => caches.splice(0).forEach((cache) => cache.informer.stop()));

/**
 * Sets up the state of a controller that has just started: a full cache, fed through the proxy, and no memory of
 * earlier runs.
 */
async function startController(resource: Resource<any>, childrenOf: KubeObject = owner, ownerIsNew = false) {
  const requests: string[] = [];
  const cache = new Cache(proxy().client(), resource, {
    namespace,
    labelSelector: 'app.kubernetes.io/managed-by=test',
    maxBackoffMs: 300,
  });
  caches.push(cache);
  await cache.informer.start();
  const children = new Children({
    client: client.with({ fieldManager: 'under-test', onResponse: (method) => requests.push(method) }),
    owner: childrenOf,
    ownerIsNew,
    managedBy: 'test',
    log: createLogger('silent'),
    signal: new AbortController().signal,
    getCache: () => cache,
  });
  return { children, cache, requests };
}

const labels = { app: 'x' };
const service = { selector: labels, ports: [{ name: 'sql', port: 5432 }] };
const statefulSet = {
  replicas: 0,
  serviceName: 'x',
  selector: { matchLabels: labels },
  template: {
    metadata: { labels, annotations: {} },
    spec: {
      tolerations: [],
      imagePullSecrets: [],
      nodeSelector: {},
      securityContext: {},
      hostNetwork: false,
      volumes: [
        { name: 'scratch', emptyDir: {} },
        { name: 'shm', emptyDir: { medium: 'Memory', sizeLimit: '1024Mi' } },
      ],
      containers: [
        {
          name: 'main',
          image: 'main:1',
          env: [
            { name: 'EMPTY', value: '' },
            { name: 'POD', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } },
          ],
          ports: [{ containerPort: 5432 }],
          volumeMounts: [{ name: 'scratch', mountPath: '/scratch', readOnly: false }],
          resources: { requests: { cpu: '1000m', memory: '2048Mi' }, limits: {} },
        },
      ],
    },
  },
  volumeClaimTemplates: [
    {
      metadata: { name: 'data' },
      spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1024Mi' } } },
    },
  ],
};
const deny = { podSelector: {}, policyTypes: ['Ingress'] };

test.each<[string, Resource<any>, object]>([
  ['a StatefulSet', StatefulSet, { spec: statefulSet }],
  ['a Service', Service, { spec: service }],
  ['a quota', ResourceQuota, { spec: { hard: { 'requests.cpu': '16000m', 'requests.memory': '65536Mi' } } }],
  ['a LimitRange', LimitRange, { spec: { limits: [{ type: 'Container', default: { cpu: '0.5' } }] } }],
  ['a NetworkPolicy', NetworkPolicy, { spec: { ...deny, ingress: [] } }],
  ['a budget', PodDisruptionBudget, { spec: { maxUnavailable: 1, selector: { matchLabels: labels } } }],
  ['a Secret', Secret, { stringData: { password: 'x', empty: '' } }],
  ['an empty ConfigMap', ConfigMap, { data: {} }],
  ['an empty Role', Role, { rules: [] }],
])('%s that the server defaults and normalises costs no request after a restart', async (_what, resource, body) => {
  const desired = { metadata: key('settled'), ...body };
  const first = await startController(resource);
  await first.children.apply(resource, desired, { exclusive: true });
  await first.children.apply(resource, desired, { exclusive: true });
  expect(first.requests).toEqual(['GET', 'PATCH']);

  const second = await startController(resource);
  await second.children.apply(resource, desired, { exclusive: true });
  expect(second.requests).toEqual([]);
});

const container = '/spec/template/spec/containers/0';
const set = (path: string, value: unknown) => [{ op: 'add', path, value }];
const unset = (path: string) => [{ op: 'remove', path }];

test.each<[string, Resource<any>, object, object, boolean?]>([
  ['changed-value', StatefulSet, { spec: statefulSet }, set(`${container}/resources/requests/cpu`, '3')],
  ['removed-field', StatefulSet, { spec: statefulSet }, unset(`${container}/resources/requests/cpu`)],
  ['removed-map', StatefulSet, { spec: statefulSet }, unset(`${container}/resources`)],
  ['removed-item', StatefulSet, { spec: statefulSet }, unset(`${container}/env/1`)],
  ['added-item', StatefulSet, { spec: statefulSet }, set(`${container}/env/-`, { name: 'X', value: 'y' })],
  ['changed-port', Service, { spec: service }, set('/spec/ports/0/port', 5433)],
  ['widened-selector', Service, { spec: service }, set('/spec/selector/more', 'x')],
  ['changed-secret', Secret, { stringData: { password: 'x' } }, set('/data/password', 'eQ==')],
  ['emptied-secret', Secret, { stringData: { password: 'x' } }, unset('/data')],
  ['removed-label', ConfigMap, { data: { a: '1' } }, unset('/metadata/labels')],
  [
    'removed-marks',
    ConfigMap,
    { data: { a: '1' } },
    [...unset('/metadata/annotations'), ...unset('/metadata/ownerReferences')],
  ],
  ['filled-empty-list', NetworkPolicy, { spec: { ...deny, ingress: [] } }, set('/spec/ingress', [{}])],
  ['narrowed-policy', NetworkPolicy, { spec: deny }, set('/spec/podSelector', { matchLabels: labels })],
  ['opened-policy', NetworkPolicy, { spec: deny }, set('/spec/ingress', [{}]), true],
  ['added-key', ConfigMap, { data: { a: '1' } }, set('/data/b', '2'), true],
  ['added-only-key', ConfigMap, { data: {} }, set('/data', { b: '2' }), true],
])('an edit is put right: %s', async (...[name, resource, body, edit, exclusive]) => {
  const essence = ({ spec, data, metadata }: any) => [
    spec,
    data,
    metadata.labels,
    metadata.annotations,
    metadata.ownerReferences,
  ];
  const desired = { metadata: key(name), ...body };
  const before = await (await startController(resource)).children.apply(resource, desired, { exclusive });
  expect(essence(await client.patch(resource, key(name), edit))).not.toEqual(essence(before));

  const { children, requests } = await startController(resource);
  // Kubernetes' own controllers write the status meanwhile. The queue would retry after such a conflict, too.
  const applyUntilUncontested = (): Promise<unknown> =>
    children
      .apply(resource, desired, { exclusive })
      .catch((error) => (isConflict(error) ? applyUntilUncontested() : Promise.reject(error)));
  await applyUntilUncontested();
  expect(essence(await client.get(resource, key(name)))).toEqual(essence(before));
  requests.length = 0;
  await children.apply(resource, desired, { exclusive });
  expect(requests).toEqual([]);
});

test('what others add beside our fields stays, and what we stop declaring goes', async () => {
  const first = await startController(ConfigMap);
  await first.children.apply(ConfigMap, { metadata: key('shared'), data: { a: '1', b: '2' } });
  await client.patch(ConfigMap, key('shared'), { metadata: { labels: { theirs: 'x' } }, data: { c: '3' } });
  const { children, requests } = await startController(ConfigMap);
  await children.apply(ConfigMap, { metadata: key('shared'), data: { a: '1', b: '2' } });
  expect(requests).toEqual([]);
  const stored = await children.apply(ConfigMap, { metadata: key('shared'), data: { a: '1' } });
  expect([stored.data, stored.metadata.labels?.theirs]).toEqual([{ a: '1', c: '3' }, 'x']);
});

test("a new owner's child costs one request, and a stranger's object of its name is still left alone", async () => {
  const { children, requests } = await startController(Secret, owner, true);
  await children.apply(Secret, { metadata: key('unread-applied'), stringData: { a: '1' } });
  await children.ensure(Secret, { metadata: key('unread-ensured') });
  expect(requests).toEqual(['PATCH', 'POST']);

  const theirs = await client.create(Secret, { metadata: key('unread-taken'), stringData: { a: '1' } });
  const desired = { metadata: key('unread-taken'), stringData: { a: '1' } };
  const refused = { reason: 'NameConflict' };
  await expect(children.apply(Secret, desired)).rejects.toMatchObject(refused);
  await expect(children.update(Secret, desired.metadata, () => desired)).rejects.toMatchObject(refused);
  await expect(children.ensure(Secret, desired)).rejects.toMatchObject(refused);
  expect(await client.get(Secret, desired.metadata)).toEqual(theirs);
});

test("a new owner's child that the cache lacks keeps what it holds", async () => {
  const build = (existing?: Secret) => ({
    metadata: key('unlabelled'),
    data: existing?.data ?? { a: btoa(`${Math.random()}`) },
  });
  const { data } = await (await startController(Secret)).children.update(Secret, key('unlabelled'), build);
  await client.patch(Secret, key('unlabelled'), { metadata: { labels: null } });
  const { children } = await startController(Secret, owner, true);
  expect((await children.update(Secret, key('unlabelled'), build)).data).toEqual(data);
});

describe('an object of that name', () => {
  test("is left alone when it is a stranger's, until it is adopted", async () => {
    const theirs = await client.create(Secret, { metadata: key('stranger'), stringData: { theirs: 'x' } });
    const { children } = await startController(Secret);
    const desired = { metadata: key('stranger'), stringData: { ours: 'y' } };
    await expect(children.apply(Secret, desired)).rejects.toMatchObject({ reason: 'NameConflict' });
    await expect(children.ensure(Secret, desired)).rejects.toMatchObject({ reason: 'NameConflict' });
    await children.remove(Secret, key('stranger'));
    expect(await client.get(Secret, key('stranger'))).toEqual(theirs);

    await children.apply(Secret, desired, { adopt: () => true });
    expect(Object.keys(children.get(Secret, key('stranger'))!.data!)).toEqual(['ours', 'theirs']);
  });

  test("is left alone when it is another owner's, and found again by its own owner's successor", async () => {
    const desired = { metadata: key('retained'), data: { a: '1' } };
    const kept = await (await startController(ConfigMap)).children.apply(ConfigMap, desired, { retain: true });
    expect(kept.metadata.ownerReferences).toBeUndefined();

    const other = await startController(ConfigMap, { ...owner, metadata: { ...owner.metadata, name: 'other' } });
    await expect(other.children.apply(ConfigMap, desired)).rejects.toThrow(
      `belongs to ServiceAccount/${namespace}/owner`,
    );
    await other.children.remove(ConfigMap, key('retained'));
    const successor = await startController(ConfigMap, { ...owner, metadata: { ...owner.metadata, uid: 'new' } });
    await successor.children.apply(ConfigMap, desired, { retain: true });
    expect(successor.requests).toEqual([]);
    expect(await client.get(ConfigMap, key('retained'))).toEqual(kept);
  });

  test('is left alone when it appears between the read and the write', async () => {
    const { children } = await startController(ConfigMap);
    const racing = children.update(ConfigMap, key('raced'), async () => {
      await client.create(ConfigMap, { metadata: key('raced'), data: { theirs: 'x' } });
      return { metadata: key('raced'), data: { ours: 'y' } };
    });
    expect(isConflict(await racing.catch((error) => error))).toBe(true);
    expect((await client.get(ConfigMap, key('raced')))?.data).toEqual({ theirs: 'x' });
  });
});

test('a child that is only ensured keeps what others write, and gets its label back', async () => {
  const initial = { metadata: key('record'), spec: { holderIdentity: 'initial' } };
  await (await startController(Lease)).children.ensure(Lease, initial, { retain: true });
  await client.patch(Lease, key('record'), { metadata: { labels: null }, spec: { holderIdentity: 'agent' } });
  const { children, requests } = await startController(Lease);
  await children.ensure(Lease, initial, { retain: true });
  const stored = await children.ensure(Lease, initial, { retain: true });
  expect([stored.spec?.holderIdentity, stored.metadata.labels]).toEqual([
    'agent',
    { 'app.kubernetes.io/managed-by': 'test' },
  ]);
  expect(requests).toEqual(['GET', 'PATCH']);
});

test.each([true, false])('a seed costs no write of its own, and is not kept so (new owner: %s)', async (isNew) => {
  const at = key(`seeded-${isNew}`);
  const desired = (port: number) => ({ metadata: at, spec: { ports: [{ name: 'sql', port }] } });
  const seed = (each: Service) => ({ ...each, spec: { ...each.spec, selector: { pod: 'none' } } });
  const first = await startController(Service, owner, isNew);
  expect((await first.children.apply(Service, desired(1), { seed })).spec?.selector).toEqual({ pod: 'none' });
  await first.children.apply(Service, desired(1), { seed });
  expect(first.requests).toEqual(isNew ? ['PATCH'] : ['GET', 'PATCH']);

  await client.patch(Service, at, { spec: { selector: { pod: 'db-0' } } });
  const { children, requests } = await startController(Service);
  await children.apply(Service, desired(1), { seed });
  expect(requests).toEqual([]);
  const { spec } = await children.apply(Service, desired(2), { seed });
  expect([spec?.ports?.map(({ port }) => port), spec?.selector]).toEqual([[2], { pod: 'db-0' }]);
});

describe('with a cache that lags', () => {
  test('a change and its reversal are both written', async () => {
    const version = (a: string) => ({ metadata: key('flipped'), data: { a } });
    await (await startController(ConfigMap)).children.apply(ConfigMap, version('1'));
    const { children, cache } = await startController(ConfigMap);
    const withValue = cache.index((object: ConfigMap) => (object.metadata.name === 'flipped' ? [object.data!.a!] : []));
    proxy().refuse();
    await children.apply(ConfigMap, version('2'));
    expect([withValue('1').length, withValue('2').length]).toEqual([0, 1]);
    await children.apply(ConfigMap, version('1'));
    expect((await client.get(ConfigMap, key('flipped')))?.data).toEqual({ a: '1' });
  });

  test('a password is generated once, even by two controllers', async () => {
    const [first, second] = [await startController(Secret), await startController(Secret)];
    proxy().refuse();
    let generated = 0;
    const build = (existing?: Secret) => ({
      metadata: key('password'),
      data: existing?.data ?? { password: btoa(`secret ${++generated}`) },
    });
    await first.children.update(Secret, key('password'), build);
    await second.children.update(Secret, key('password'), build);
    expect(generated).toBe(1);
    expect(second.requests).toEqual(['GET']);
  });

  test('a child that came and went unseen is reported gone, and comes back', async () => {
    const { children, cache } = await startController(ConfigMap);
    const deleted: string[] = [];
    cache.onChange(({ type, object }) => type === 'deleted' && deleted.push(object.metadata.name));
    proxy().refuse();
    await children.apply(ConfigMap, { metadata: key('unseen') });
    await client.delete(ConfigMap, key('unseen'));
    proxy().restore();
    await eventually(() => expect(deleted).toEqual(['unseen']));
    await children.apply(ConfigMap, { metadata: key('unseen') });
    expect(await client.get(ConfigMap, key('unseen'))).toBeDefined();
  });
});
