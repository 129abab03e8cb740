import {
  buildStorageFindings,
  listOutdatedUnboundPvcs,
  needsNewTemplate,
  planResizes,
  REQUESTED_ANNOTATION,
} from '../../../../controller/cluster/core/storage/resize';
import type { PersistentVolumeClaim } from '../../../../kube/resources';
import { planCluster } from '../decisions';
import { type Changes, observed, pvc, settings } from '../fixtures';

const sized = (size: string, storageClass?: string): Changes => ({ spec: { storage: { size, storageClass } } });
const fixed = new Map([['standard', { metadata: { name: 'standard' }, provisioner: 'p' }]]);

/** Builds a PVC that has 10Gi, and for which the controller has requested `size`. */
function growing(size: string, status: object = {}): PersistentVolumeClaim {
  const made = pvc(0, size, { capacity: { storage: '10Gi' }, ...status });
  return { ...made, metadata: { ...made.metadata, annotations: { [REQUESTED_ANNOTATION]: size } } };
}

test.each<[string, Changes, string[], boolean, string | undefined]>([
  ['the same size in other units', sized('10240Mi'), [], false, undefined],
  ['PVCs grow first', sized('20Gi'), ['20Gi'], false, 'GrowingVolumes'],
  ['growth is requested only once', { ...sized('20Gi'), pvcs: [growing('20Gi')] }, [], false, 'GrowingVolumes'],
  [
    'the template is updated once the PVCs have grown',
    { ...sized('20Gi'), pvcs: [pvc(0, '20Gi')] },
    [],
    true,
    'UpdatingClaimTemplate',
  ],
  ['a class that cannot expand', { ...sized('20Gi'), storageClasses: fixed }, [], false, 'StorageClassCannotExpand'],
  [
    'a size that the provider refuses',
    {
      ...sized('10Ti'),
      pvcs: [growing('10Ti', { allocatedResourceStatuses: { storage: 'ControllerResizeInfeasible' } })],
    },
    [],
    false,
    'VolumeResizeFailed',
  ],
  ['a mistyped size is corrected', { ...sized('20Gi'), pvcs: [growing('10Ti')] }, ['20Gi'], false, 'GrowingVolumes'],
  [
    'a mistyped size is reverted as far as Kubernetes allows',
    { pvcs: [growing('10Ti')] },
    ['10241Mi'],
    false,
    undefined,
  ],
  ['a size is reverted only once', { pvcs: [growing('10241Mi')] }, [], false, undefined],
  ["a person's own request stands", { pvcs: [pvc(0, '1Ti', { capacity: { storage: '10Gi' } })] }, [], false, undefined],
  [
    'the PVC of an instance that was removed by scaling down is left alone',
    { pvcs: [pvc(0), pvc(7, '1Gi')] },
    [],
    false,
    undefined,
  ],
  ['another class goes into the template', sized('10Gi', 'fast'), [], true, 'UpdatingClaimTemplate'],
])('resizing: %s', (_, changes, requests, remade, reason) => {
  const seen = observed({ pvcs: [pvc(0)], ...changes });
  const plan = planCluster(seen, settings);
  const { pending, underWay } = buildStorageFindings(seen, plan);
  expect(planResizes(seen, plan).map(({ size }) => size)).toEqual(requests);
  expect([needsNewTemplate(seen, plan), (pending ?? underWay)?.reason]).toEqual([remade, reason]);
});

test.each<[string, PersistentVolumeClaim['spec'], string, string, boolean]>([
  ['a mistyped size', { resources: { requests: { storage: '10Ti' } } }, 'Pending', '1', true],
  ['a mistyped class', { storageClassName: 'fsat' }, 'Pending', '1', true],
  ['a class that was corrected within the second', { storageClassName: 'fsat' }, 'Pending', '2', true],
  ['nothing wrong', {}, 'Pending', '1', false],
  ['a volume', { storageClassName: 'fsat' }, 'Bound', '1', false],
  ['a volume that is lost', { storageClassName: 'fsat' }, 'Lost', '1', false],
  ['a volume on its way', { storageClassName: 'fsat', volumeName: 'v' }, 'Pending', '1', false],
  [
    'a snapshot',
    { storageClassName: 'fsat', dataSourceRef: { kind: 'VolumeSnapshot', name: 's' } },
    'Pending',
    '1',
    false,
  ],
  ['what a webhook made of the latest template', { storageClassName: 'fsat' }, 'Pending', '3', false],
])('whether a PVC with %s is created again', (_, spec, phase, creationTimestamp, replaced) => {
  const made = pvc(0, '10Gi', { phase });
  const seen = observed({
    pvcs: [{ ...made, metadata: { ...made.metadata, creationTimestamp }, spec: { ...made.spec, ...spec } }],
  });
  const statefulSet = { ...seen.statefulSet, metadata: { name: 'db', creationTimestamp: '2' } };
  expect(listOutdatedUnboundPvcs({ ...seen, statefulSet }, planCluster(seen, settings))).toHaveLength(replaced ? 1 : 0);
});
