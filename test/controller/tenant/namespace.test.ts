import { buildNamespace, decideNamespace } from '../../../controller/tenant/namespace';
import type { ObjectMeta } from '../../../kube/objects';
import { tenantKind, type TenantSpec } from '../../../lib/api/v1/tenant/kind';

const build = (spec: TenantSpec) => buildNamespace('billing', tenantKind.withDefaults(spec), 'standard').metadata;

test.each<[TenantSpec, object | undefined]>([
  [{}, undefined],
  [{ allowed: { registries: [] } }, { 'platform.example.com/allowed-registries': '' }],
  [
    { allowed: { storageClasses: ['a', 'b'] } },
    { 'platform.example.com/allowed-storage-classes': 'a,b', 'platform.example.com/default-storage-class': 'standard' },
  ],
])('the annotations for %j', (spec, annotations) => {
  expect(build(spec).annotations).toEqual(annotations);
});

test("a spec's labels never override Howdah's", () => {
  const labels = { 'pod-security.kubernetes.io/enforce': 'privileged', 'platform.example.com/tenant': 'other' };
  expect(build({ labels }).labels).toEqual(build({}).labels);
});

test("Istio's injection label is left out if a revision label is given", () => {
  expect(build({ mesh: 'istio' }).labels).toHaveProperty('istio-injection', 'enabled');
  expect(build({ mesh: 'istio', labels: { 'istio.io/rev': 'canary' } }).labels).not.toHaveProperty('istio-injection');
});

const adopt = { labels: { 'platform.example.com/adopt': 'true' } };
const ours = { labels: { 'platform.example.com/tenant': 'billing' } };
const reserved = { kind: 'refuse', reason: 'ReservedNamespace' };
const foreign = { kind: 'refuse', reason: 'NamespaceNotAdoptable' };

function decide(name: string, metadata?: Partial<ObjectMeta>, holdsArgoCd = false) {
  const namespace = metadata && { metadata: { name, ...metadata } };
  return decideNamespace({ name, platformNamespace: 'platform', namespace, holdsArgoCd });
}

test.each<[string, Partial<ObjectMeta> | undefined, object]>([
  ['missing', undefined, { kind: 'create' }],
  ['ours', ours, { kind: 'keep' }],
  [
    'ours by its annotation',
    { annotations: { 'platform.example.com/owner': 'TenantNamespace/billing' } },
    { kind: 'keep' },
  ],
  ['ours and terminating', { ...ours, deletionTimestamp: '2026-01-01T00:00:00Z' }, { kind: 'wait' }],
  ['labelled for adoption', adopt, { kind: 'adopt' }],
  ['unlabelled', {}, foreign],
  ['labelled not to be adopted', { labels: { 'platform.example.com/adopt': 'false' } }, foreign],
  ['only labelled as managed by Howdah', { labels: { 'app.kubernetes.io/managed-by': 'howdah' } }, foreign],
  ["labelled as another tenant's", { labels: { 'platform.example.com/tenant': 'other' } }, foreign],
])('the decision on a namespace that is %s', (_, metadata, expected) => {
  expect(decide('billing', metadata)).toMatchObject(expected);
});

test.each(['kube-system', 'kube-node-lease', 'kube-new', 'default', 'argocd', 'howdah-system', 'platform'])(
  '%s is reserved, whether missing or labelled',
  (name) => {
    expect(decide(name)).toMatchObject(reserved);
    expect(decide(name, adopt)).toMatchObject(reserved);
    expect(decide(name, { labels: { 'platform.example.com/tenant': name } })).toMatchObject(reserved);
  },
);

test('a namespace that holds Argo CD is reserved', () => {
  expect(decide('gitops', adopt, true)).toMatchObject(reserved);
});
