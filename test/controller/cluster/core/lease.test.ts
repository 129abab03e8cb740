import { determineOrigin, type Origin } from '../../../../controller/cluster/core/lease';
import { listForeignPvcs } from '../../../../controller/cluster/core/storage/pvcs';
import type { KubeObject } from '../../../../kube/objects';
import type { ClusterStatus } from '../../../../lib/api/v1/cluster/kind';
import { observed, pvc } from '../fixtures';

const unlabelled = (name: string): KubeObject => ({ metadata: { name } });
const going = { metadata: { ...pvc(0).metadata, deletionTimestamp: '2026-01-01T00:00:00Z' } };
const ownedBy = (uid: string): KubeObject => ({
  metadata: { name: 'db', ownerReferences: [{ apiVersion: '', kind: '', name: 'db', uid }] },
});

test.each<[string, ClusterStatus, KubeObject[], KubeObject | undefined, Origin]>([
  ['nothing exists', { phase: 'Pending' }, [], undefined, 'new'],
  ["only another cluster's PVCs exist", {}, [unlabelled('data-db-1-0')], undefined, 'new'],
  ["a former owner's StatefulSet is being collected", {}, [], ownedBy('former'), 'new'],
  ['a PVC exists, even of an instance that was removed by scaling down', {}, [pvc(7)], undefined, 'existed'],
  ['its StatefulSet may be creating PVCs', {}, [], ownedBy('uid'), 'existed'],
  ['it has run, and all its PVCs are gone', { version: '16.4' }, [], undefined, 'existed'],
  ['one PVC is being deleted, and one stays', {}, [going, pvc(1)], undefined, 'existed'],
  ['the PVCs were deleted to start afresh', {}, [going], undefined, 'claims-going'],
])("the cluster's origin when %s", (_, status, pvcs, statefulSet, origin) => {
  expect(determineOrigin(observed({ status }).cluster, pvcs, statefulSet)).toBe(origin);
});

test("a PVC is foreign if a pod would mount it and it lacks Howdah's labels", () => {
  const pvcs = [pvc(0), ...['data-db-1', 'data-db-3', 'data-db-01', 'data-db-1-0'].map(unlabelled)];
  expect(listForeignPvcs('db', 3, pvcs)).toEqual([unlabelled('data-db-1')]);
});
