import type { Pod } from '../../../../kube/resources';
import { findCondition } from '../../../../lib/api/schema/conditions';
import type { ClusterStatus } from '../../../../lib/api/v1/cluster/kind';
import { buildInitialRecord } from '../../../../lib/api/wire/record';
import { clusterStatus, type GivenFindings, planCluster, transitions } from '../decisions';
import { destination, working } from '../features/backup/fixtures';
import { type Changes, NOW, observed, pod, pvc, settings } from '../fixtures';

function computeStatus(
  changes: Changes = {},
  findings: Partial<GivenFindings> = {},
  platform = settings,
): ClusterStatus {
  const seen = observed(changes);
  return clusterStatus(seen, planCluster(seen, platform), { failures: [], ...findings }, NOW);
}

const condition = (status: ClusterStatus, type: string) => findCondition(status.conditions, type);
const warnings = (before: ClusterStatus | undefined, after: ClusterStatus) =>
  transitions(before, after).filter(({ type }) => type === 'Warning');
const primarySays = (reported: Parameters<typeof pod>[1]): Pod[] => [pod(0, reported), pod(1), pod(2)];
const archiving = (reason: string): Changes => ({
  spec: { backup: { destination } },
  pods: primarySays({ backup: { ...working, archiving: { ok: false, reason, message: 'Said.' } } }),
});
const refusing = { pods: primarySays({ configurationError: 'invalid value for work_mem' }) };

describe('a database that serves', () => {
  const failedBackup = { ...working, backupFailure: { ok: false, reason: 'AccessDenied', message: 'Denied.' } };
  const blocked = { concern: 'upgrade', reason: 'UpgradeBlocked', message: 'No room.' };

  test.each<[string, string, Changes, Partial<GivenFindings>?]>([
    ['Healthy', 'False', {}, {}],
    ['ArchivingFailed', 'True', archiving('StoreUnreachable'), {}],
    ['ArchivingAwaitsRestart', 'False', archiving('RestartRequired'), {}],
    ['BackupFailed', 'True', { spec: { backup: { destination } }, pods: primarySays({ backup: failedBackup }) }, {}],
    ['NoBackupDestination', 'True', { spec: { backup: {} } }, {}],
    ['ConfigurationRefused', 'True', refusing, {}],
    ['UpgradeBlocked', 'True', archiving('StoreUnreachable'), { failures: [blocked] }],
    ['ApiServerUnreachable', 'True', {}, { cutOff: ['db-1'] }],
    // Argo CD ignores a failed backup, so a failed backup must not hide any other problem.
    [
      'ApiServerUnreachable',
      'True',
      { spec: { backup: { destination } }, pods: primarySays({ backup: failedBackup }) },
      { cutOff: ['db-1'] },
    ],
    ['Paused', 'False', { pausedByCommand: true }, {}],
    ['ScalingUp', 'False', { spec: { instances: 4 } }, {}],
  ])('has the health %s, and Degraded is %s', (health, degraded, changes, findings) => {
    const status = computeStatus(changes, findings);
    expect(status).toMatchObject({ phase: 'Running', health, version: '16.4' });
    expect(condition(status, 'Degraded')?.status).toBe(degraded);
  });
});

test.each([
  ['RestoreFailed', 'BackupNotRestorable', 'True'],
  ['PodFailed', 'BackupNotVerified', 'False'],
])('a verification that ends with %s has the health %s, and Degraded is %s', (reason, health, degraded) => {
  const verification = { result: 'Failed' as const, reason, destination, finishedAt: NOW.toISOString() };
  const status = computeStatus({ spec: { backup: { destination } }, status: { verification } });
  expect([status.health, condition(status, 'Degraded')?.status]).toEqual([health, degraded]);
});

test('a refused parameter is one Warning event, even while another failure is reported', () => {
  const failures = [{ concern: 'access', reason: 'Forbidden', message: 'No.' }];
  const refused = computeStatus(refusing, { failures });
  expect(warnings(computeStatus(), refused)).toEqual([
    { type: 'Warning', reason: 'ConfigurationRefused', message: expect.stringContaining('work_mem') },
  ]);
  expect(warnings(refused, computeStatus(refusing))).toEqual([]);
});

test('a refused pod of the pooler is the reason of PoolerReady, and one Warning event', () => {
  const poolerWith = (...conditions: { type: string; status: string; message: string }[]) => {
    const deployment = { metadata: { name: 'db-pooler' }, status: { conditions } };
    return computeStatus({ spec: { pooler: {} }, pooler: { deployment, pods: [] } });
  };
  const refused = poolerWith({ type: 'ReplicaFailure', status: 'True', message: 'exceeded quota: tight' });
  const message = expect.stringContaining('exceeded quota: tight');
  expect(condition(refused, 'PoolerReady')).toMatchObject({ status: 'False', reason: 'PodRefused', message });
  expect(warnings(poolerWith(), refused)).toEqual([{ type: 'Warning', reason: 'PoolerPodRefused', message }]);
  expect(warnings(refused, refused)).toEqual([]);
});

describe('a failure to reconcile', () => {
  const failing = (concern: string, reason: string, message: string) =>
    computeStatus({}, { failures: [{ concern, reason, message }] });
  const forbidden = failing('access', 'Forbidden', 'No.');

  test.each<[string, ClusterStatus, string]>([
    ['VersionBelowData', computeStatus({ spec: { version: '15' } }), 'Set spec.version to "16"'],
    ['FormatTooNew', failing('formats', 'FormatTooNew', 'The record has format 2.'), 'The record has format 2.'],
  ])('with the reason %s is one Warning event, also after another failure', (reason, status, cause) => {
    const event = { type: 'Warning', reason, message: expect.stringContaining(cause) };
    expect(warnings(computeStatus(), status)).toEqual([event]);
    expect(warnings(forbidden, status)).toEqual([event]);
    expect(warnings(status, status)).toEqual([]);
  });

  test('that a concern has thrown gets no second event, since the runtime records one', () => {
    expect(warnings(computeStatus(), forbidden)).toEqual([]);
  });
});

describe('provisioning', () => {
  const unscheduled = { conditions: [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable' }] };
  const waitingOn = (storageClassName: string | undefined): Changes => ({
    spec: { instances: 1, storage: { size: '10Gi', storageClass: storageClassName } },
    replicas: 1,
    record: buildInitialRecord(),
    pods: [pod(0, null, unscheduled)],
    pvcs: [{ ...pvc(0), spec: { ...pvc(0).spec, storageClassName }, status: { phase: 'Pending' } }],
  });
  const refusal = (creationFailure: string) => computeStatus({ pods: [] }, { creationFailure });

  test.each<[string, ClusterStatus, RegExp]>([
    ['StorageClassNotFound', computeStatus(waitingOn('gold')), /"gold" does not exist.*standard/],
    ['NoDefaultStorageClass', computeStatus(waitingOn(undefined)), /No storage class is the default.*standard/],
    ['QuotaExceeded', refusal('exceeded quota: tight, requested: pods=1'), /exceeded quota: tight/],
    ['PodRefused', refusal('the image is not allowed'), /the image is not allowed/],
  ])('%s is named in the conditions, and in one Warning event', (reason, status, cause) => {
    const message = expect.stringMatching(cause);
    expect(status).toMatchObject({ phase: 'Pending', health: reason });
    expect(condition(status, 'ProvisioningBlocked')).toMatchObject({ status: 'True', reason, message });
    expect(condition(status, 'Ready')).toMatchObject({ message });
    expect(warnings(undefined, status)).toEqual([{ type: 'Warning', reason, message }]);
    expect(warnings(status, status)).toEqual([]);
  });

  test.each<[string, ClusterStatus]>([
    ['a PVC of a class that exists', computeStatus(waitingOn('standard'))],
    ['a quota that is not counted yet', refusal('status unknown for quota: howdah-tenant')],
    [
      'volumes that were made by hand',
      computeStatus({ spec: { storage: { size: '10Gi', storageClass: 'standard' } }, storageClasses: new Map() }),
    ],
  ])('is not blocked by %s', (_, status) => expect(condition(status, 'ProvisioningBlocked')).toBeUndefined());

  test('a database that serves reports a mistyped storage class before any volume needs it', () => {
    const status = computeStatus({ spec: { storage: { size: '10Gi', storageClass: 'gold' } } });
    expect(status).toMatchObject({ phase: 'Running', health: 'StorageClassNotFound' });
  });
});

describe('instances that share a node', () => {
  const on = (...nodes: (string | undefined)[]) =>
    computeStatus({ pods: nodes.map((nodeName, n) => ({ ...pod(n), spec: { ...pod(n).spec!, nodeName } })) });

  test.each<[(string | undefined)[], string | undefined]>([
    [['node-0', 'node-1', 'node-2'], undefined],
    [['node-0', undefined, undefined], undefined],
    [['node-0', 'node-0', 'node-1'], 'SomeShareNode'],
    [['node-0', 'node-0', 'node-0'], 'AllOnOneNode'],
  ])('on the nodes %j give the reason %s', (nodes, reason) =>
    expect(condition(on(...nodes), 'InstancesColocated')?.reason).toBe(reason),
  );

  test('cause a warning if all are on one node, but the cluster is not Degraded', () => {
    const status = on('node-1', 'node-1', 'node-1');
    expect([status.health, condition(status, 'Degraded')?.status]).toEqual(['AllOnOneNode', 'False']);
    expect(warnings(computeStatus(), status)).toMatchObject([{ message: expect.stringContaining('node-1') }]);
  });
});

describe('a declared database', () => {
  const spec = { databases: [{ name: 'shop' }] };
  const reporting = (oid: number, major: number, status?: ClusterStatus) => {
    const access = { logins: [], problems: [], databases: [{ name: 'shop', oid, major }] };
    return computeStatus({ spec, status, pods: primarySays({ access }) });
  };
  const first = reporting(16400, 16);

  test('that comes back with another OID is a Warning event, even after a time with no primary', () => {
    const silent = computeStatus({ spec, status: first, pods: [] });
    expect(warnings(silent, reporting(16500, 16, silent))).toMatchObject([
      { reason: 'DatabaseRecreated', message: expect.stringContaining('shop') },
    ]);
  });

  test('causes no warning when it is first created, stays, is upgraded, or was removed from the spec meanwhile', () => {
    const removed = computeStatus({ status: first });
    expect(warnings(computeStatus({ spec }), first)).toEqual([]);
    expect(warnings(first, reporting(16400, 16, first))).toEqual([]);
    expect(warnings(first, reporting(16500, 17, first))).toEqual([]);
    expect(warnings(removed, reporting(16500, 16, removed))).toEqual([]);
  });
});

test('another clusterName moves the default destination, which is a Warning event', () => {
  const platform = {
    ...settings,
    backup: { destination: 's3://all', auth: 'Secret', credentialsSecret: 'keys', onExistingArchive: 'Wait' },
  } as const;
  const changes = {
    spec: { backup: {} },
    pods: primarySays({ backup: { ...working, destination: 's3://all/prod/team/db' } }),
  };
  const before = computeStatus(changes, {}, platform);
  const after = computeStatus({ ...changes, status: before }, {}, { ...platform, clusterName: 'live' });
  expect(warnings(before, after)).toMatchObject([
    {
      reason: 'BackupDestinationChanged',
      message: expect.stringMatching(/s3:\/\/all\/live\/team\/db.*s3:\/\/all\/prod\/team\/db.*clusterName/),
    },
  ]);
  expect(warnings(after, after)).toEqual([]);
});

test("an agent's failed feature shows in ReconciliationFailed, with one warning, while the database serves", () => {
  const failing = computeStatus({ pods: primarySays({ failedFeatures: [{ name: 'advisor', message: 'No room.' }] }) });
  const message = 'The feature advisor of db-0 failed, and is started again: No room.';
  expect(condition(failing, 'ReconciliationFailed')).toMatchObject({
    status: 'True',
    reason: 'FeatureFailed',
    message: `agent: ${message}`,
  });
  expect(failing.phase).toBe('Running');
  expect(warnings(computeStatus(), failing)).toEqual([{ type: 'Warning', reason: 'FeatureFailed', message }]);
  expect(warnings(failing, failing)).toEqual([]);
});
