import { belongsToOwner, findOwnerKey, OWNER_ANNOTATION, withOwner } from '../../../controller/runtime/ownership';
import type { ObjectMeta } from '../../../kube/objects';

const tracking = {
  labels: { 'app.kubernetes.io/instance': 'x' },
  annotations: { 'argocd.argoproj.io/tracking-id': 'x' },
};
const owner = { apiVersion: 'x/v1', kind: 'Widget', metadata: { namespace: 'a', name: 'w', uid: '1', ...tracking } };
const clusterOwner = { ...owner, metadata: { name: 'w', uid: '1' } };
const child = (namespace: string) => ({ metadata: { namespace, name: 'child' } as ObjectMeta });

test("a child carries our label and annotation, and none of its owner's labels or annotations", () => {
  const marked = withOwner(child('a'), owner, 'howdah', false);
  expect(marked.metadata.labels).toEqual({ 'app.kubernetes.io/managed-by': 'howdah' });
  expect(marked.metadata.annotations).toEqual({ [OWNER_ANNOTATION]: 'Widget/a/w' });
  expect([findOwnerKey(marked, 'Widget'), findOwnerKey(marked, 'Wid')]).toEqual([
    { namespace: 'a', name: 'w' },
    undefined,
  ]);
});

test.each([
  ['in its namespace', owner, 'a', false, true],
  ['of a cluster-scoped owner', clusterOwner, 'b', false, true],
  ['that is retained', owner, 'a', true, false],
  ['in another namespace', owner, 'b', false, false],
])('whether an owner reference is set on a child %s', (_name, parent, namespace, retain, referenced) => {
  expect(withOwner(child(namespace), parent, 'howdah', retain).metadata.ownerReferences !== undefined).toBe(referenced);
});

const controlledBy = (name: string) => ({
  ownerReferences: [{ apiVersion: 'x/v1', kind: 'Widget', name, uid: '0', controller: true }],
});
const markedFor = (mark: string) => ({ annotations: { [OWNER_ANNOTATION]: mark } });
const appliedBy = (manager: string) => ({ managedFields: [{ manager, operation: 'Apply' }] });

test.each<[string, Partial<ObjectMeta>, boolean]>([
  ['nothing', {}, false],
  ['only our label', { labels: { 'app.kubernetes.io/managed-by': 'howdah' } }, false],
  ['our annotation', markedFor('Widget/a/w'), true],
  ["another owner's annotation, though we applied it", { ...markedFor('Widget/b/w'), ...appliedBy('us') }, false],
  ['a reference to an earlier owner of this name', controlledBy('w'), true],
  ['our annotation, but another controller', { ...markedFor('Widget/a/w'), ...controlledBy('other') }, false],
  ['no annotation left, but our fields', appliedBy('us'), true],
  ["somebody else's fields", appliedBy('them'), false],
])('whether the owner has an object with %s', (_name, metadata, ours) => {
  expect(belongsToOwner({ metadata: { ...child('a').metadata, ...metadata } }, owner, 'us')).toBe(ours);
});
