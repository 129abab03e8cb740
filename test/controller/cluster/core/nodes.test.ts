import { countAllowedDisruptions } from '../../../../controller/cluster/core/disruption-budget';
import { mayBecomeStuck } from '../../../../controller/cluster/core/status/lost-nodes';
import { buildPoolerTemplate } from '../../../../controller/cluster/features/pooler/pod-template';
import { buildPreflightPod } from '../../../../controller/cluster/features/upgrade/manifests';
import { buildVerificationPod } from '../../../../controller/cluster/features/verification/pod';
import { findVolumeNode, readNodeState, trimNode } from '../../../../controller/cluster/model/nodes';
import type { Node, PersistentVolume, Pod } from '../../../../kube/resources';
import { findCondition } from '../../../../lib/api/schema/conditions';
import type { ClusterStatus } from '../../../../lib/api/v1/cluster/kind';
import { buildInstanceTemplate, buildStatefulSet, clusterStatus, planCluster, transitions } from '../decisions';
import { type Changes, nodes, NOW, observed, pod, pvc, record, settings } from '../fixtures';

const minutesAgo = (minutes: number): string => new Date(NOW.getTime() - minutes * 60_000).toISOString();

describe('a drain', () => {
  const tainted = (key: string): Node['spec'] => ({ taints: [{ key, effect: 'NoSchedule' }] });

  test.each<[Node['spec'], boolean]>([
    [{}, false],
    [{ unschedulable: true }, true],
    [tainted('karpenter.sh/disrupted'), true],
    [tainted('karpenter.sh/disruption'), true],
    [tainted('ToBeDeletedByClusterAutoscaler'), true],
    [tainted('cloud.google.com/impending-node-termination'), true],
    [tainted('aws-node-termination-handler/spot-itn'), true],
    [tainted('DeletionCandidateOfClusterAutoscaler'), false],
    [tainted('karpenter.sh/unregistered'), false],
    [tainted('dedicated'), false],
  ])('of a node with %j is announced: %s', (spec, draining) => {
    expect(readNodeState(trimNode({ metadata: { name: 'n' }, spec })).draining).toBe(draining);
  });

  test('keeps a primary from handing over to a standby that is terminating', () => {
    const ending = (n: number): Pod => ({
      ...pod(n),
      metadata: { ...pod(n).metadata, deletionTimestamp: minutesAgo(0) },
    });
    expect(planCluster(observed({ pods: [ending(0), ending(1), pod(2)] }), settings).draining).toEqual(['db-1']);
  });

  test('is announced by the deletion of a node that a finalizer holds', () => {
    expect(readNodeState(trimNode({ metadata: { name: 'n', deletionTimestamp: minutesAgo(0) } })).draining).toBe(true);
  });
});

describe('the cluster autoscaler', () => {
  const SAFE = 'cluster-autoscaler.kubernetes.io/safe-to-evict';
  const plan = planCluster(observed({ spec: { monitoring: { enabled: true, exporterImage: 'e:1' } } }), settings);
  const imagePair = { id: 'u', from: 16, to: 17, fromImage: 'old', image: 'new' };
  const upgrading = { ...plan, upgrade: { target: imagePair, step: 'prepared' as const, imagePair } };
  const instance = buildStatefulSet(upgrading, settings).spec!.template;

  test.each([
    ['an instance', instance],
    ['a pooler', buildPoolerTemplate(plan, buildInstanceTemplate(plan, settings), 'image')],
  ])(
    'is told that every emptyDir of %s is disposable, and still respects the disruption budget',
    (_, { metadata, spec }) => {
      const emptyDirs = spec!.volumes!.filter(({ emptyDir }) => emptyDir).map(({ name }) => name);
      expect(emptyDirs).toContain('agent');
      expect(metadata!.annotations![`${SAFE}-local-volumes`]!.split(',')).toEqual(emptyDirs);
      expect(metadata!.annotations).not.toHaveProperty([SAFE]);
    },
  );

  test('may evict a temporary pod, unless the spec forbids it', () => {
    expect(
      buildVerificationPod(plan, buildInstanceTemplate(plan, settings), undefined).metadata.annotations![SAFE],
    ).toBe('true');
    expect(buildPreflightPod(plan, instance, imagePair).metadata.annotations![SAFE]).toBe('true');
    const pinned = planCluster(observed({ spec: { podMetadata: { annotations: { [SAFE]: 'false' } } } }), settings);
    expect(
      buildVerificationPod(pinned, buildInstanceTemplate(pinned, settings), undefined).metadata.annotations![SAFE],
    ).toBe('false');
  });
});

function volumeWith(name: string, key: string, ...values: string[]): PersistentVolume {
  const nodeSelectorTerms = [{ matchExpressions: [{ key, operator: 'In', values }] }];
  return { metadata: { name }, spec: { nodeAffinity: { required: { nodeSelectorTerms } } } };
}

test.each<[string, PersistentVolume, string | undefined]>([
  ['a local volume', volumeWith('v', 'kubernetes.io/hostname', 'host-a'), 'host-a'],
  ["a volume with its driver's own label", volumeWith('v', 'topology.topolvm.io/node', 'node-a'), 'node-a'],
  ['a zonal disk', volumeWith('v', 'topology.kubernetes.io/zone', 'zone-a'), undefined],
  ['a volume that two nodes share', volumeWith('v', 'kubernetes.io/hostname', 'node-a', 'node-b'), undefined],
  ['a network volume', { metadata: { name: 'v' } }, undefined],
])('finds the node, if any, of %s', (_, volume, node) => expect(findVolumeNode(volume, 'node-a')).toBe(node));

describe('a node that is gone', () => {
  const ordinals = [0, 1, 2];
  const local: Changes = {
    pvcs: ordinals.map((n) => ({ ...pvc(n), spec: { ...pvc(n).spec, volumeName: `v${n}` } })),
    volumes: new Map(ordinals.map((n) => [`v${n}`, volumeWith(`v${n}`, 'kubernetes.io/hostname', `node-${n}`)])),
  };
  const down = (minutes: number, ...lost: number[]): Changes => ({
    nodes: nodes(Object.fromEntries(lost.map((n) => [`node-${n}`, { notReadySince: minutesAgo(minutes) }]))),
  });
  const ending = (ordinal: number, minutes: number, finalizers?: string[]): Pod => ({
    ...pod(ordinal),
    metadata: { ...pod(ordinal).metadata, deletionTimestamp: minutesAgo(minutes), finalizers },
  });
  const unscheduled = (ordinal: number): Pod => ({ ...pod(ordinal, null), spec: { containers: [] } });
  const waiting = (ordinal: number, state: string): Pod => pod(ordinal, { ready: false, role: 'none', state, term: 3 });
  const computeStatus = (changes: Changes): ClusterStatus => {
    const seen = observed(changes);
    return clusterStatus(seen, planCluster(seen, settings), { failures: [] }, NOW);
  };
  const KEEP = /delete pod db-\d -n team --force --grace-period=0.*keep its claim/;
  const REPLACE = /db-\d has the data.*delete pvc data-db-\d -n team --wait=false.*--force/;
  const ONLY_COPY = /may hold the only copy of some commits, so do not delete the claim/;
  const electing = record({ term: 3 });

  test.each<[string, number, Changes, string, RegExp]>([
    ['it has been gone for a minute', 2, down(1, 2), 'NodeNotReady', /node-2 has not been Ready since/],
    ['it has been gone for long, and the pod tolerates that', 2, down(6, 2), 'NodeLost', KEEP],
    ['its pod is terminating', 2, { ...down(1, 2), pods: [pod(0), pod(1), ending(2, -4)] }, 'NodeLost', KEEP],
    ["it has a standby's local volume", 2, { ...down(6, 2), ...local }, 'NodeLost', REPLACE],
    [
      'it was deleted, and had a local volume',
      2,
      { ...local, nodes: nodes({ 'node-2': null }), pods: [pod(0), pod(1), unscheduled(2)] },
      'NodeLost',
      /node-2, which no longer exists.*delete pvc/,
    ],
    ['it has the only instance', 0, { ...down(6, 0), ...local, replicas: 1, pods: [pod(0)] }, 'NodeLost', ONLY_COPY],
    [
      "the primary's node is gone too, although its report says that it serves",
      2,
      { ...down(6, 0, 2), ...local },
      'NodeLost',
      ONLY_COPY,
    ],
    [
      'a second node is gone too, so that the survivor may lack commits',
      1,
      { ...down(6, 0, 1), ...local, record: electing, pods: [pod(0), pod(1), waiting(2, 'WaitingForStandbys')] },
      'NodeLost',
      ONLY_COPY,
    ],
    [
      'it has the primary of a synchronous pair',
      0,
      {
        ...down(6, 0),
        ...local,
        record: record({ term: 3 }, [0, 1]),
        pods: [pod(0), waiting(1, 'WaitingForStandbys')],
      },
      'NodeLost',
      REPLACE,
    ],
    [
      'it is in fact there, and the pod terminates in time',
      2,
      { pods: [pod(0), pod(1), ending(2, 0)] },
      'Terminating',
      /being deleted/,
    ],
    [
      'it looks Ready, but the pod does not terminate',
      2,
      { pods: [pod(0), pod(1), ending(2, 2)] },
      'StuckTerminating',
      /--force/,
    ],
    [
      'it is in fact there, but a finalizer holds the pod',
      2,
      { pods: [pod(0), pod(1), ending(2, 2, ['example.com/hold'])] },
      'StuckTerminating',
      /finalizer example.com\/hold/,
    ],
  ])("is explained in the instance's state when %s", (_, ordinal, changes, state, message) => {
    const instance = computeStatus(changes).instances![ordinal]!;
    expect(instance).toMatchObject({ ready: false, state, message: expect.stringMatching(message) });
    if (message === ONLY_COPY) expect(instance.message).not.toContain('kubectl delete');
    expect(mayBecomeStuck(observed(changes))).toBe(true);
  });

  test.each<[string, Changes]>([
    ['a rollout', { revision: 'two' }],
    ['scaling down', { spec: { instances: 2 }, replicas: 2 }],
    ['hibernation', { spec: { hibernated: true }, replicas: 0, pods: [ending(2, 1)] }],
  ])('is named as the cause that blocks %s', (_, changes) => {
    const { conditions } = computeStatus({ ...down(6, 2), pods: [pod(0), pod(1), ending(2, 1)], ...changes });
    const expected = { status: 'True', reason: 'NodeLost', message: expect.stringMatching(KEEP) };
    expect(findCondition(conditions, 'Progressing')).toMatchObject(expected);
  });

  test('is reported in one Warning event, and makes the cluster Failed if it stops the primary', () => {
    const lost = computeStatus(down(6, 2));
    expect(transitions(computeStatus(down(1, 2)), lost)).toMatchObject([{ type: 'Warning', reason: 'NodeLost' }]);
    expect(transitions(lost, lost)).toEqual([]);
    expect([lost.phase, computeStatus(down(6, 0)).phase]).toEqual(['Running', 'Failed']);
    expect(mayBecomeStuck(observed())).toBe(false);
  });

  test("does not block other nodes' drains for ever", () => {
    const allowed = (minutes: number): number =>
      countAllowedDisruptions(observed({ pods: [pod(0), pod(1), ending(2, minutes)] }), 3, NOW);
    expect([allowed(5), allowed(31)]).toEqual([1, 2]);
  });
});
