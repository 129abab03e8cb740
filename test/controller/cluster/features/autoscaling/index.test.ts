import { countAllowedDisruptions } from '../../../../../controller/cluster/core/disruption-budget';
import { buildInstanceConfigMap } from '../../../../../controller/cluster/core/instance-config';
import { planRolloutStep } from '../../../../../controller/cluster/core/rollout/decide';
import { listDeletablePvcs } from '../../../../../controller/cluster/core/storage/pvcs';
import { listMismarkedPvcs } from '../../../../../controller/cluster/features/autoscaling';
import { buildScalingPolicy } from '../../../../../controller/cluster/features/autoscaling/policy';
import type { Pressure } from '../../../../../controller/cluster/features/autoscaling/pressure';
import type { Observed } from '../../../../../controller/cluster/model/observed';
import type { ResourceQuota } from '../../../../../kube/resources';
import { listClusterChanges } from '../../../../../lib/api/derive/changes';
import { findCondition } from '../../../../../lib/api/schema/conditions';
import { clusterKind, type ClusterStatus, resolveClusterSpec } from '../../../../../lib/api/v1/cluster/kind';
import { buildInstanceConfig, clusterStatus, planCluster, transitions } from '../../decisions';
import { type Changes, NOW, observed, pod, pvc, record, settings } from '../../fixtures';
import { buildTrend, HIGH, LOW, STEADY, times } from './fixtures';

// Tests how autoscaling affects the other decisions about a cluster.

const autoscaling = { maxInstances: 5 };
const ago = (minutes: number): string => new Date(NOW.getTime() - minutes * 60_000).toISOString();
const DAMAGED = { predictive: { damage: { since: ago(5), message: 'Block 1 is damaged.' } } };
const makePlan = (seen: Observed) => planCluster(seen, settings);

function marked(ordinal: number) {
  const { metadata, ...rest } = pvc(ordinal);
  return { ...rest, metadata: { ...metadata, annotations: { 'database.company.com/autoscaled': 'true' } } };
}

/** Builds a cluster with three declared instances, and the replica db-3 that autoscaling has added. */
function scaled({ spec, ...changes }: Changes = {}): Observed {
  return observed({
    spec: { autoscaling, ...spec },
    status: { autoscaling: { instances: 4, lastScaleTime: ago(60) } },
    replicas: 4,
    record: record({ quorum: record().quorum }, [0, 1, 2, 3]),
    pods: [0, 1, 2, 3].map((ordinal) => pod(ordinal)),
    pvcs: [pvc(0), pvc(1), pvc(2), marked(3)],
    ...changes,
  });
}

function computeStatus(seen: Observed, pressures: Pressure[] = [], quotas: ResourceQuota[] = []): ClusterStatus {
  const samples = { trend: buildTrend(pressures), quotas, now: 0 };
  return clusterStatus(seen, makePlan(seen), { failures: [], samples }, NOW);
}

const getCondition = (status: ClusterStatus, type = 'Autoscaling') => findCondition(status.conditions, type);

describe('the spec', () => {
  const spec = { instances: 3, version: '16', storage: { size: '1Gi' } };

  test('a maximum below instances is refused', () => {
    const listErrors = (maxInstances: number) =>
      clusterKind.validate({ metadata: { name: 'db' }, spec: { ...spec, autoscaling: { maxInstances } } });
    expect(listErrors(3)).toEqual([]);
    expect(listErrors(2)).toMatchObject([{ field: 'spec.autoscaling.maxInstances' }]);
  });

  test.each([
    ['100m', 2],
    ['2', 8],
  ])('%s of CPU has a target of %i active connections', (cpu, activeConnections) => {
    const resolved = resolveClusterSpec({ ...spec, autoscaling, resources: { requests: { cpu } } });
    expect(buildScalingPolicy(resolved, resolved.autoscaling!)).toMatchObject({
      activeConnections,
      intervalMs: 10_000,
    });
  });

  test('a plan says which replicas may be added or removed', () => {
    const on = { ...spec, autoscaling };
    expect(listClusterChanges(spec, on)).toMatchObject([
      { effect: 'Reload', reason: expect.stringMatching(/up to 5/) },
    ]);
    expect(listClusterChanges(on, spec)).toMatchObject([
      { effect: 'Reload', reason: expect.stringMatching(/beyond 3/) },
    ]);
  });
});

describe('the number of instances', () => {
  const told = buildInstanceConfigMap(makePlan(scaled()), buildInstanceConfig(makePlan(scaled())));

  test.each<[string, Changes, number]>([
    ['is the one in status', {}, 4],
    ['is what the agents were told, when status is lost', { status: undefined, configMap: told, record: record() }, 4],
    ['is that of the record, when the ConfigMap is lost too', { status: undefined }, 4],
    ['is that of the StatefulSet, when the record is lost too', { status: undefined, record: undefined }, 4],
    ['rises with instances', { spec: { instances: 5 } }, 5],
    ['falls with the maximum', { spec: { autoscaling: { maxInstances: 3 } } }, 3],
    ['is that of the spec without autoscaling', { spec: { autoscaling: undefined } }, 3],
  ])('%s', (_, changes, instances) => {
    expect(makePlan(scaled(changes)).instances).toBe(instances);
  });

  test('a pod stays until it has left the record', () => {
    expect(makePlan(scaled({ status: { autoscaling: { instances: 3 } } }))).toMatchObject({ instances: 3, pods: 4 });
  });

  test.each([
    [3, { synchronous: true, autoFailover: true }],
    [2, { synchronous: false, autoFailover: true }],
    [1, { synchronous: false, autoFailover: false }],
  ])('the replication settings are those of %i declared instances', (instances, expected) => {
    const config = buildInstanceConfig(makePlan(scaled({ spec: { instances } })));
    expect(config).toMatchObject({ instances: 4, declaredInstances: instances, ...expected });
  });

  test.each([
    ['an added replica does not take over while it leaves', marked(1), false],
    ['a declared standby may take over', pvc(1), true],
  ])('with one instance and no autoscaling left in the spec, %s', (_, second, autoFailover) => {
    const seen = observed({ spec: { instances: 1 }, record: record({}, [0, 1]), pvcs: [pvc(0), second] });
    expect(buildInstanceConfig(makePlan(seen))).toMatchObject({ instances: 1, pods: 2, autoFailover });
  });
});

describe('the status', () => {
  test.each([
    [times(7, HIGH), 5, 'AddingReplica', 'Adding db-4: much.'],
    [times(61, LOW), 3, 'RemovingReplica', 'Removing db-3: little.'],
  ])('holds a scaling decision, which is also an event', (pressures, instances, reason, message) => {
    const before = computeStatus(scaled(), [STEADY]);
    const after = computeStatus(scaled(), pressures);
    expect(after.autoscaling).toMatchObject({ instances, lastScaleMessage: message });
    expect(transitions(before, after)).toEqual([{ type: 'Normal', reason, message }]);
  });

  test('stays the same under a new controller, which has no samples', () => {
    const status = computeStatus(scaled(), [STEADY]);
    expect(computeStatus(scaled({ status }))).toEqual(status);
  });

  const quota = (key: string, hard: string, used?: string, more: object = {}): ResourceQuota => ({
    metadata: { name: 'q' },
    spec: { hard: { [key]: hard }, ...more },
    status: { used: used === undefined ? {} : { [key]: used } },
  });

  test.each([
    ['pods', '5', '4', '5'],
    ['requests.cpu', '1200m', '700m', '701m'],
    ['requests.memory', '5Gi', '4Gi', '4097Mi'],
    ['limits.memory', '5Gi', '4Gi', '4097Mi'],
    ['requests.storage', '50Gi', '40Gi', '41Gi'],
    ['standard.storageclass.storage.k8s.io/persistentvolumeclaims', '5', '4', '5'],
    ['count/pods', '5', '0', undefined],
  ])('a quota on %s of %s has room beside %s, and not beside %s', (key, hard, fits, full) => {
    const decide = (used?: string) => computeStatus(scaled(), times(7, HIGH), [quota(key, hard, used)]);
    expect(decide(fits).autoscaling?.instances).toBe(5);
    expect(decide(full).autoscaling?.instances).toBe(4);
    expect(transitions(computeStatus(scaled(), [STEADY]), decide(full))).toEqual([
      { type: 'Warning', reason: 'AutoscalingHeld', message: expect.stringContaining(`${key} in q is`) },
    ]);
  });

  test.each<[string, Changes, ResourceQuota, number]>([
    ['a volume is as large as its peers', { pvcs: [pvc(0, '20Gi')] }, quota('requests.storage', '99Gi', '80Gi'), 4],
    ['a volume that is there is not counted again', { pvcs: [pvc(4)] }, quota('requests.storage', '1', '1'), 5],
    [
      'the growth that an existing volume needs is counted',
      { pvcs: [pvc(4, '4Gi')] },
      quota('requests.storage', '49Gi', '44Gi'),
      4,
    ],
    [
      'no more than that growth is counted for an existing volume',
      { pvcs: [pvc(4, '4Gi')] },
      quota('requests.storage', '50Gi', '44Gi'),
      5,
    ],
    ['a limit for another scope does not apply', {}, quota('pods', '0', '0', { scopes: ['BestEffort'] }), 5],
  ])('in a quota, %s', (_, changes, limit, instances) => {
    expect(computeStatus(scaled(changes), times(7, HIGH), [limit]).autoscaling?.instances).toBe(instances);
  });

  test.each<[Changes, string]>([
    [{ pausedByCommand: true }, 'Paused'],
    [{ spec: { hibernated: true } }, 'Hibernated'],
    [{ revision: 'two' }, 'RolloutUnderWay'],
    [{ spec: { version: '17' } }, 'UpgradeUnderWay'],
  ])('shows that %j stops scaling', (changes, reason) => {
    const status = computeStatus(scaled(changes), times(61, LOW));
    expect(getCondition(status)).toMatchObject({ status: 'False', reason });
    expect(status.autoscaling?.instances).toBe(4);
  });

  test.each([
    ['damage', DAMAGED, 4],
    ['slowness', { predictive: { syncMs: 900 } }, 3],
  ])('shows the right number of instances with %s of a declared instance', (_, reported, instances) => {
    const seen = scaled({ pods: [pod(0, reported), pod(1), pod(2), pod(3)] });
    expect(computeStatus(seen, times(61, LOW)).autoscaling?.instances).toBe(instances);
  });

  test('shows that a rollout which waits for its window does not stop scaling', () => {
    const waiting = scaled({ revision: 'two', spec: { maintenance: { window: 'Sun:03:00-Sun:04:00' } } });
    expect(computeStatus(waiting, times(7, HIGH)).autoscaling?.instances).toBe(5);
  });
});

describe('an added replica that is down', () => {
  function down(minutes: number, changes: Changes = {}): Observed {
    const conditions = [{ type: 'Ready', status: 'False', lastTransitionTime: ago(minutes) }];
    const copying = pod(3, { ready: false, state: 'Copying', stuck: true, generation: 0 }, { conditions });
    return scaled({ pods: [pod(0), pod(1, { lagBytes: 0 }), pod(2, { lagBytes: 0 }), copying], ...changes });
  }

  test('leaves the cluster settled', () => {
    const status = computeStatus(down(1));
    expect(getCondition(status, 'Progressing')).toMatchObject({ status: 'False' });
    expect(getCondition(status)).toMatchObject({ status: 'True', reason: 'AddingReplica' });
    expect(getCondition(computeStatus(down(11)))).toMatchObject({ status: 'False', reason: 'ReplicaNotReady' });
  });

  test('does not make an election look like a failure', () => {
    expect(computeStatus(down(1, { record: record({ term: 3 }) })).phase).toBe('Pending');
  });

  test('delays a rollout for ten minutes', () => {
    const step = (seen: Observed) => planRolloutStep(seen, makePlan(seen), NOW);
    expect(step(down(9, { revision: 'two' }))).toMatchObject({ kind: 'wait', instance: 'db-3' });
    expect(step(down(11, { revision: 'two' }))).toMatchObject({ kind: 'replace', instance: 'db-1' });
  });

  test('blocks neither a rollout nor a drain for ever if its pod is refused', () => {
    const absent = scaled({ revision: 'two', pods: down(0).pods.slice(0, 3) });
    const status = clusterStatus(absent, makePlan(absent), { failures: [], creationFailure: 'forbidden' }, NOW);
    const refused = { ...absent, cluster: { ...absent.cluster, status } };
    expect([absent, refused].map((seen) => planRolloutStep(seen, makePlan(seen), NOW).kind)).toEqual([
      'wait',
      'replace',
    ]);
    expect([absent, refused].map((seen) => countAllowedDisruptions(seen, 4, NOW))).toEqual([1, 2]);
  });
});

test('a rollout does not wait for an added replica to confirm commits', () => {
  const pair = scaled({
    spec: { instances: 2, highAvailability: { synchronousReplication: true } },
    record: record({ quorum: { k: 1, standbys: ['db-1/v'] } }, [0, 1, 2, 3]),
    pods: [0, 1, 2, 3].map((ordinal) => pod(ordinal, { lagBytes: 0 })),
    revision: 'two',
  });
  expect(planRolloutStep(pair, makePlan(pair), NOW)).toMatchObject({ kind: 'replace' });
});

describe('PVCs', () => {
  const names = (pvcs: { metadata: { name: string } }[]) => pvcs.map(({ metadata }) => metadata.name);

  test.each<[string, Changes, string[]]>([
    ['only the PVC of an added replica is marked', { pvcs: [pvc(2), pvc(3), pvc(4)] }, ['data-db-3']],
    ['a PVC is marked only once', {}, []],
    ['a PVC loses the mark when the spec declares its instance', { spec: { instances: 4 } }, ['data-db-3']],
  ])('%s', (_, changes, expected) => {
    expect(names(listMismarkedPvcs(scaled(changes), makePlan(scaled(changes))))).toEqual(expected);
  });

  test.each<[string, Changes, string[]]>([
    ['is deleted with its replica, while an unmarked PVC is retained', {}, ['data-db-3']],
    ['stays while the replica is wanted', { status: { autoscaling: { instances: 4 } } }, []],
    ['stays while the record names it', { record: record({}, [0, 1, 2, 3]) }, []],
    ['stays while an instance is damaged', { pods: [pod(0, DAMAGED), pod(1), pod(2)] }, []],
    ['stays while the record is lost', { record: undefined }, []],
    ['stays once instances covers it', { spec: { instances: 4 } }, []],
    ['stays while there is no primary', { record: record({ term: 3 }) }, []],
  ])('a PVC that is marked as autoscaled %s', (_, changes, expected) => {
    const removed = observed({ spec: { autoscaling }, pvcs: [pvc(2), marked(3), pvc(4)], ...changes });
    expect(names(listDeletablePvcs(removed))).toEqual(expected);
  });
});
