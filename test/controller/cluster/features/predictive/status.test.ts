import { buildPredictiveEvents } from '../../../../../controller/cluster/features/predictive/status';
import { isStorageFixed } from '../../../../../controller/cluster/features/predictive/volumes';
import type { PersistentVolumeClaim, Pod } from '../../../../../kube/resources';
import { findCondition } from '../../../../../lib/api/schema/conditions';
import type { ClusterStatus } from '../../../../../lib/api/v1/cluster/kind';
import type { InstanceReport } from '../../../../../lib/api/wire/instance-report';
import type { DiskShortage } from '../../../../../lib/api/wire/predictive';
import { clusterStatus, planCluster } from '../../decisions';
import { NOW, observed, pod, pvc, settings } from '../../fixtures';

const MIB = 2 ** 20;
const ago = (minutes: number): string => new Date(NOW.getTime() - minutes * 60_000).toISOString();

function computeStatus(pods: Pod[], poolers: Pod[] = []): ClusterStatus {
  const seen = { ...observed({ pods }), pooler: { ...observed({}).pooler, pods: poolers } };
  return clusterStatus(seen, planCluster(seen, settings), { failures: [] }, NOW);
}

const reporting = (...reports: Partial<InstanceReport>[]): Pod[] => [0, 1, 2].map((n) => pod(n, reports[n]));

function short(shortage: DiskShortage): Partial<InstanceReport> {
  const disk = { usedBytes: 1000 * MIB, capacityBytes: 1024 * MIB, claimedBytes: 1024 * MIB };
  return { predictive: { shortage, disk } };
}

function oomKilled(original: Pod, container: string, finishedAt: string): Pod {
  const lastState = { terminated: { reason: 'OOMKilled', exitCode: 137, finishedAt } };
  const status = { name: container, ready: true, restartCount: 1, image: '', imageID: '', lastState };
  return { ...original, status: { ...original.status, containerStatuses: [status] } };
}

test.each<[string, Partial<InstanceReport>[], string, string | undefined]>([
  ['all have room', [], 'PrimaryServing', undefined],
  ['the spec makes it read-only', [{ readOnly: true }], 'PrimaryReadOnly', undefined],
  ['the primary is nearly full', [short('WritesRefused')], 'WritesRefused', 'WritesRefused'],
  ['a standby is nearly full', [{}, short('WritesRefused')], 'PrimaryServing', 'NearlyFull'],
  ['a standby is full', [{}, short('Full')], 'PrimaryServing', 'NoSpaceLeft'],
])('the reasons of Ready and VolumeFull when %s', (_, reports, ready, full) => {
  const { conditions } = computeStatus(reporting(...reports));
  expect(findCondition(conditions, 'Ready')).toMatchObject({ status: 'True', reason: ready });
  expect(findCondition(conditions, 'Ready')?.message.includes('takes writes')).toBe(ready === 'PrimaryServing');
  expect(findCondition(conditions, 'VolumeFull')?.reason).toBe(full);
});

test('a volume that fills is a Warning event with its usage, and having room again is an event too', () => {
  const roomy = computeStatus(reporting());
  const full = computeStatus(reporting(short('WritesRefused')));
  const message = expect.stringContaining('db-0 is nearly full (1000Mi of 1024Mi), so writes are refused');
  expect(buildPredictiveEvents(roomy, full)).toContainEqual({ type: 'Warning', reason: 'VolumeFull', message });
  expect(buildPredictiveEvents(full, full)).toEqual([]);
  expect(buildPredictiveEvents(full, roomy)).toMatchObject([{ type: 'Normal', reason: 'VolumeHasRoom' }]);
});

test('each OOM kill of a database or a pooler is one warning, and is shown for an hour', () => {
  const pods = (minutes: number): Pod[] => [oomKilled(pod(0), 'postgresql', ago(minutes)), pod(1), pod(2)];
  const pooler = oomKilled({ metadata: { name: 'db-pooler-x' } }, 'pgbouncer', ago(1));
  const none = computeStatus(pods(61));
  const one = computeStatus(pods(5));
  const two = computeStatus(pods(5), [pooler]);
  const warning = (text: string) => [{ type: 'Warning', reason: 'OutOfMemory', message: expect.stringMatching(text) }];
  expect(findCondition(none.conditions, 'OutOfMemory')).toBeUndefined();
  expect(findCondition(one.conditions, 'OutOfMemory')).toMatchObject({ status: 'True', reason: 'OOMKilled' });
  expect(buildPredictiveEvents(none, one)).toEqual(warning('postgresql of db-0 ran out of memory.*OOMKilled'));
  expect(buildPredictiveEvents(one, two)).toEqual(warning('pgbouncer of db-pooler-x ran out of memory'));
  expect(buildPredictiveEvents(two, one)).toEqual([]);
});

test('a single process that the kernel has killed is named', () => {
  const killed = { at: ago(1), process: 'server process (PID 7)', outOfMemory: true };
  expect(findCondition(computeStatus(reporting({ predictive: { killed } })).conditions, 'OutOfMemory')).toMatchObject({
    reason: 'OOMKilled',
    message: expect.stringContaining("PostgreSQL's server process (PID 7) in db-0 was OOMKilled"),
  });
});

test.each<[string, PersistentVolumeClaim[], boolean]>([
  ['all are alike', [pvc(0), pvc(1), pvc(2)], false],
  [
    'one has not grown with the others',
    [pvc(0, '15Gi'), pvc(1, '15Gi'), pvc(2, '15Gi', { capacity: { storage: '10Gi' } })],
    true,
  ],
  ['the provider has rounded them up', [0, 1, 2].map((n) => pvc(n, '10Gi', { capacity: { storage: '20Gi' } })), true],
])("whether the PVCs' size is waived as a limit when %s", (_, pvcs, expected) => {
  const standard = { metadata: { name: 'standard' }, provisioner: 'any', allowVolumeExpansion: true };
  const seen = observed({ pvcs, storageClasses: new Map([['standard', standard]]) });
  expect(isStorageFixed(seen, planCluster(seen, settings))).toBe(expected);
});
