import { buildCopy } from '../../../../../cli/commands/restore';
import {
  GROWN_ANNOTATION,
  needsNewTemplate,
  planResizes,
  REQUESTED_ANNOTATION,
} from '../../../../../controller/cluster/core/storage/resize';
import { planGrowth } from '../../../../../controller/cluster/features/predictive/volumes';
import { buildVerificationPvc } from '../../../../../controller/cluster/features/verification/pod';
import { listClusterChanges } from '../../../../../lib/api/derive/changes';
import { clusterKind } from '../../../../../lib/api/v1/cluster/kind';
import type { DiskReport } from '../../../../../lib/api/wire/predictive';
import { clusterStatus, planCluster } from '../../decisions';
import { type Changes, NOW, observed, pod, pvc, settings } from '../../fixtures';

const GIB = 2 ** 30;
const upTo = (maxSize: string, size = '10Gi'): Changes => ({ spec: { storage: { size, autoGrow: { maxSize } } } });
const pvcs = (...sizes: string[]): Changes => ({ pvcs: sizes.map((size, ordinal) => pvc(ordinal, size)) });
const quota = (hard: string): Changes => ({
  quota: {
    metadata: { name: 'tenant' },
    status: { hard: { 'requests.storage': hard }, used: { 'requests.storage': '30Gi' } },
  },
});

/** Builds a PVC that has 10Gi, and for which the controller has requested 15Gi. */
function asking(status: object = {}, why: object = { [GROWN_ANNOTATION]: 'true' }) {
  const made = pvc(0, '15Gi', { capacity: { storage: '10Gi' }, ...status });
  return { ...made, metadata: { ...made.metadata, annotations: { [REQUESTED_ANNOTATION]: '15Gi', ...why } } };
}

function disk(usedGiB: number, hoursLeft?: number, capacityGiB = 10): DiskReport {
  const pace = hoursLeft && {
    steadySeconds: 7200,
    bytesPerSecond: Math.round(((capacityGiB - usedGiB) * GIB) / hoursLeft / 3600),
    fullAt: new Date(NOW.getTime() + hoursLeft * 3600_000).toISOString(),
  };
  return { usedBytes: usedGiB * GIB, capacityBytes: capacityGiB * GIB, claimedBytes: 10 * GIB, ...pace };
}

const fixedClass = { storageClasses: new Map([['standard', { metadata: { name: 'standard' }, provisioner: 'p' }]]) };
const infeasible = asking({ allocatedResourceStatuses: { storage: 'ControllerResizeInfeasible' } });
const mistyped = asking(infeasible.status, {});
const lasted = (steadySeconds: number, diskReport: DiskReport): DiskReport => ({ ...diskReport, steadySeconds });
const restoring = (sizeGiB: number): DiskReport => ({ ...disk(0), restoringBytes: sizeGiB * GIB });
const all = (size: string): string[] => [size, size, size];

test.each<[string, DiskReport, Changes, string | undefined, string[]]>([
  ['there is room', disk(7), {}, undefined, []],
  ['there is time', disk(7, 13), {}, undefined, []],
  ['a burst meets a volume that is half empty', disk(2, 1), {}, undefined, []],
  ['a volume is four fifths full', disk(8), {}, 'Growing', all('15Gi')],
  ['a volume will be full in six hours', disk(6, 6), {}, 'Growing', all('18Gi')],
  ['a volume will be full in minutes', disk(2, 0.1), {}, 'Growing', all('30Gi')],
  ['a load of one minute would fill a volume in an hour', lasted(60, disk(6, 1)), {}, undefined, []],
  ['a load of five minutes would fill a volume in an hour', lasted(300, disk(6, 1)), {}, 'Growing', all('30Gi')],
  ['a load of one minute would fill a volume in six minutes', lasted(60, disk(2, 0.1)), {}, 'Growing', all('30Gi')],
  ['a backup that fits is restored', restoring(7), {}, undefined, []],
  ["a backup of five times the volume's size is restored", restoring(50), {}, 'Growing', all('75Gi')],
  ['a backup that is near the maximum size is restored', restoring(90), {}, 'Growing', all('100Gi')],
  ['the maximum is near', disk(8), upTo('10.25Gi'), 'Growing', all('10496Mi')],
  ['the maximum is reached', disk(8), upTo('10Gi'), 'MaxSizeReached', []],
  ['the quota allows a part', disk(8), quota('37Gi'), 'Growing', all('12Gi')],
  ['the quota allows nothing for each', disk(8), quota('32Gi'), 'QuotaExceeded', []],
  ['the class cannot expand', disk(8), fixedClass, 'StorageClassCannotExpand', []],
  ['autoGrow is not set', disk(8), { spec: {} }, 'AutoGrowOff', []],
  ['the cluster is paused', disk(8), { pausedByCommand: true }, 'Paused', []],
  ['the file system has not followed', disk(6, undefined, 6.5), {}, 'FileSystemSmaller', []],
  [
    'growth has been requested for one PVC',
    disk(9, 0.1),
    { pvcs: [asking(), pvc(1), pvc(2)] },
    'Growing',
    ['15Gi', '15Gi'],
  ],
  ['one PVC has grown', disk(9, 0.1), pvcs('15Gi', '10Gi', '10Gi'), 'Growing', ['15Gi', '15Gi']],
  ['all PVCs have grown, and the report is from before', disk(9, 0.1), pvcs(...all('15Gi')), undefined, []],
  ['the provider refuses', disk(9), { pvcs: [infeasible] }, 'VolumeResizeFailed', []],
  [
    'the provider refuses, and the maximum is lowered',
    disk(9),
    { pvcs: [infeasible], ...upTo('12Gi') },
    'VolumeResizeFailed',
    ['10241Mi'],
  ],
  ['a size in Git that the provider refused is reverted', disk(1), { pvcs: [mistyped] }, undefined, ['10241Mi']],
  ['a new replica has the size from before', disk(9), pvcs('15Gi', '15Gi', '10Gi'), 'Growing', ['15Gi']],
])('the growth of the volumes when %s', (_, diskReport, changes, reason, requests) => {
  const pods = [pod(0), pod(1, { predictive: { disk: diskReport } }), pod(2)];
  const seen = observed({ pods, ...upTo('100Gi'), ...changes });
  const plan = planCluster(seen, settings);
  const growth = planGrowth(seen, plan, NOW);
  expect([growth?.reason, planResizes(seen, plan, growth?.size).map(({ size }) => size)]).toEqual([reason, requests]);
});

const GROWN: Changes = { ...pvcs(...all('15Gi')), status: { storageSize: '10Gi', grownSize: '15Gi' } };
const sized = (size: string): Changes => ({ spec: { storage: { size } } });
const source = { sourceCluster: observed(GROWN).cluster, pvcs: [] };

test.each<[string, Changes, string, string | undefined, string | undefined]>([
  [
    'the volumes have just grown',
    { ...GROWN, ...upTo('20Gi'), status: { storageSize: '10Gi' } },
    '15Gi',
    '10Gi',
    '15Gi',
  ],
  ['autoGrow is removed', GROWN, '15Gi', '10Gi', '15Gi'],
  ['the maximum is lowered', { ...GROWN, ...upTo('12Gi') }, '15Gi', '10Gi', '15Gi'],
  ['the size is raised to less than the grown size', { ...GROWN, ...sized('12Gi') }, '15Gi', '10Gi', '15Gi'],
  ['the size is raised to more than the grown size', { ...GROWN, ...sized('20Gi') }, '20Gi', '10Gi', '15Gi'],
  ['the raised size is reached', { ...GROWN, ...sized('20Gi'), ...pvcs(...all('20Gi')) }, '20Gi', '20Gi', undefined],
  ['every PVC is lost', { ...GROWN, pvcs: [] }, '15Gi', '10Gi', '15Gi'],
  ['retained volumes are adopted', { ...GROWN, ...upTo('20Gi'), status: undefined }, '15Gi', '10Gi', '15Gi'],
  ['the cluster is a copy of a cluster that has grown', { ...source, ...upTo('20Gi') }, '15Gi', undefined, undefined],
  ['the copy has a lower maximum', { ...source, ...upTo('12Gi') }, '12Gi', undefined, undefined],
  ['the copy has no autoGrow', source, '10Gi', undefined, undefined],
])('the size of new volumes, and the status, when %s', (_, changes, size, storageSize, grownSize) => {
  const seen = observed(changes);
  const plan = planCluster(seen, settings);
  const status = clusterStatus(seen, plan, { failures: [] }, NOW);
  expect(buildVerificationPvc(plan).spec?.resources?.requests?.storage).toBe(size);
  expect([status.storageSize, status.grownSize]).toEqual([storageSize, grownSize]);
  expect(planResizes(seen, plan).filter((resize) => resize.size !== size)).toEqual([]);
});

test('the PVC template is updated once every volume has grown', () => {
  const renewed = (...sizes: string[]) => {
    const seen = observed({ ...upTo('20Gi'), ...pvcs(...sizes) });
    return needsNewTemplate(seen, planCluster(seen, settings));
  };
  expect([renewed('15Gi', '15Gi', '10Gi'), renewed(...all('15Gi'))]).toEqual([false, true]);
});

test('howdah restore declares the grown size', () => {
  const backup = { destination: 's3://backups/db', earliestRecoverableTime: NOW.toISOString() };
  const status = { ...GROWN.status, backup };
  const { spec } = buildCopy(observed({ ...upTo('12Gi'), status }).cluster, { as: 'copy' });
  expect(spec.storage).toEqual({ size: '15Gi', autoGrow: { maxSize: '15Gi' } });
});

test('a maximum below the size is an error that names the field', () => {
  expect(clusterKind.validate(observed(upTo('10240Mi')).cluster)).toEqual([]);
  expect(clusterKind.validate(observed(upTo('9Gi')).cluster)).toMatchObject([
    { field: 'spec.storage.autoGrow.maxSize' },
  ]);
});

test('a plan shows that no change of autoGrow restarts or refuses anything', () => {
  const effects = (from: Changes, to: Changes) =>
    listClusterChanges(observed(from).cluster.spec, observed(to).cluster.spec).map(({ effect }) => effect);
  expect([effects({}, upTo('1Ti')), effects(upTo('1Ti'), upTo('1024Gi')), effects(upTo('1Ti'), {})]).toEqual([
    ['Reload'],
    [],
    ['Nothing'],
  ]);
});
