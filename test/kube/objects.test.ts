import { collectionPath, formatKey, microTime, objectPath, parseKey, timestamp } from '../../kube/objects';
import { ClusterRole, Node, Pod, StatefulSet } from '../../kube/resources';

test.each([
  ['2026-03-04T05:06:07.000Z', '2026-03-04T05:06:07.000000Z'],
  ['2026-03-04T05:06:07.890Z', '2026-03-04T05:06:07.890000Z'],
])('%s has six fractional digits as a micro-time, and none as a timestamp', (date, expected) => {
  expect(microTime(new Date(date))).toBe(expected);
  expect(timestamp(new Date(date))).toBe('2026-03-04T05:06:07Z');
});

test.each([
  ['billing/db', { namespace: 'billing', name: 'db' }],
  ['billing', { name: 'billing' }],
])('the key %s is formatted and parsed', (text, key) => {
  expect(formatKey(key)).toBe(text);
  expect(parseKey(text)).toEqual(key);
});

test.each([
  [collectionPath(Pod), '/api/v1/pods'],
  [collectionPath(StatefulSet, 'a'), '/apis/apps/v1/namespaces/a/statefulsets'],
  [objectPath(Pod, { namespace: 'a', name: 'b' }, 'status'), '/api/v1/namespaces/a/pods/b/status'],
  [objectPath(Node, { namespace: 'ignored', name: 'b' }), '/api/v1/nodes/b'],
  [objectPath(ClusterRole, { name: 'a/../b?c' }), '/apis/rbac.authorization.k8s.io/v1/clusterroles/a%2F..%2Fb%3Fc'],
])('builds the path %s', (path, expected) => {
  expect(path).toBe(expected);
});

test.each([
  [{ name: 'b' }, 'Pod "b" needs a namespace.'],
  [{ namespace: 'a', name: '' }, '"" is not a valid Pod name.'],
  [{ namespace: 'a', name: '..' }, '".." is not a valid Pod name.'],
  [{ namespace: '.', name: 'b' }, '"." is not a valid namespace.'],
])('%j would mean another object or the entire collection, and is refused', (key, message) => {
  expect(() => objectPath(Pod, key)).toThrow(message);
});
