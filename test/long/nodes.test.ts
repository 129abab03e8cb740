import { chmodSync, mkdirSync, rmSync } from 'node:fs';
import { Node, PersistentVolume, PersistentVolumeClaim, Pod } from '../../kube/resources';
import { clusterKind } from '../../lib/api/v1/cluster/kind';
import { CLUSTER_LABEL, MANAGED_LABELS } from '../../lib/api/v1/names';
import { verificationName } from '../../lib/api/wire/verification';
import { volumeFolder } from '../../sandbox/node/provisioner';
import { startWorkload, type Workload } from '../chaos/workload';
import { client } from '../support/client';
import { expectNoCommitLost } from '../support/commits';
import { Database } from '../support/database';
import { listEventMessages } from '../support/events';
import { eventually } from '../support/eventually';
import { faults } from '../support/faults';
import { howdah, runHowdah } from '../support/howdah';
import { Instance, untilHealthy, untilPrimaryReplaced } from '../support/instances';
import { kubectl } from '../support/kubectl';
import { uniqueName, useNamespace } from '../support/namespaces';
import { untilPoolerSettled } from '../support/pooler';
import { sandboxUnderTest } from '../support/sandbox';
import { describeSandboxOnly } from '../support/sandbox-only';

const PATIENT = { timeoutMs: 120_000 };

function evict({ name, namespace }: { name: string; namespace?: string }): Promise<unknown> {
  const body = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name, namespace } };
  return client.request({ method: 'POST', path: `/api/v1/namespaces/${namespace}/pods/${name}/eviction`, body });
}

describeSandboxOnly('a node that an autoscaler removes', () => {
  const db = new Database(useNamespace('scale-down'), 'db');

  beforeAll(() => db.create({ instances: 3, pooler: {}, deletionPolicy: 'Delete' }));
  afterAll(() => db.remove());

  test.each(['karpenter.sh/disrupted', 'ToBeDeletedByClusterAutoscaler'])(
    'loses the primary at the taint %s, and then gives up its pod within the budget',
    async (taint) => {
      const { primary } = await untilHealthy(db);
      const node = await primary.node();
      const failovers = await listEventMessages(db, 'FailoverDone');
      const workload = await startWorkload(db);
      try {
        await kubectl(['taint', 'node', node, `${taint}=1:NoSchedule`]);
        try {
          const successor = await untilPrimaryReplaced(primary);
          await untilHealthy(db);
          await eventually(() => evict(primary.key));
          // The evicted pod cannot return while its node is tainted, so the budget is used up.
          await expect(evict(successor.key)).rejects.toThrow(/disruption budget/);
        } finally {
          await kubectl(['taint', 'node', node, `${taint}-`]);
        }
        await expectNoCommitLost(workload);
      } finally {
        await workload.stop();
      }
      expect(await listEventMessages(db, 'FailoverDone')).toEqual(failovers);
    },
  );

  test("gives up the pooler's pods one at a time", async () => {
    const [first, second] = await untilPoolerSettled(db);
    await eventually(() => evict(first!.metadata));
    await expect(evict(second!.metadata)).rejects.toThrow(/disruption budget/);
    await eventually(() => evict(second!.metadata));
  });
});

describeSandboxOnly('a node that never returns', () => {
  const namespace = useNamespace('lost-node');
  const [trio, pair, movable, lone] = ['trio', 'pair', 'movable', 'lone'].map(
    (name) => new Database(namespace, name),
  ) as [Database, Database, Database, Database];
  const volumeName = `pvc-${uniqueName('m')}`;
  const lost = new Map<Database, Instance>();
  const workloads = new Map<Database, Workload>();
  let node: string;

  /** Creates a volume that, like a cloud disk, is tied to no node. */
  async function createMovableVolume(): Promise<void> {
    const path = volumeFolder(sandboxUnderTest().layout, volumeName);
    mkdirSync(path);
    chmodSync(path, 0o777);
    await client.create(PersistentVolume, {
      metadata: { name: volumeName },
      spec: {
        accessModes: ['ReadWriteOnce'],
        capacity: { storage: '1Gi' },
        storageClassName: volumeName,
        hostPath: { path },
      },
    });
  }

  function setReady(status: 'True' | 'Unknown'): Promise<Node> {
    const conditions = [{ type: 'Ready', status, lastTransitionTime: new Date(Date.now() - 300_000).toISOString() }];
    return client.patchStatus(Node, { name: node }, { status: { conditions } });
  }

  /** The sandbox runs no node lifecycle controller, so this does what that does after five minutes. */
  async function loseNode(): Promise<void> {
    await faults().killNode(node);
    await setReady('Unknown');
    await kubectl(['taint', 'node', node, 'node.kubernetes.io/unreachable:NoSchedule', '--overwrite']);
    for (const { key } of lost.values()) {
      await client.patchStatus(Pod, key, { status: { conditions: [{ type: 'Ready', status: 'False' }] } });
      await client.delete(Pod, key);
    }
  }

  const verificationPod = { name: verificationName(lone.name), namespace };

  /** Leaves behind the pod of a verification that was running on the node. */
  async function strandVerificationPod(): Promise<void> {
    const { uid = '' } = (await lone.get()).metadata;
    const owner = { apiVersion: clusterKind.apiVersion, kind: clusterKind.kind, name: lone.name, uid };
    const labels = { [CLUSTER_LABEL]: lone.name, ...MANAGED_LABELS };
    await client.create(Pod, {
      metadata: { ...verificationPod, labels, ownerReferences: [owner] },
      spec: { nodeName: node, terminationGracePeriodSeconds: 1, containers: [{ name: 'verify', image: 'busybox' }] },
    });
  }

  /** Waits until the status calls the instance stuck with this advice, and returns the commands in it. */
  async function commandsFor(db: Database, advice: RegExp): Promise<string[][]> {
    const message = await eventually(async () => {
      const instance = (await db.get()).status?.instances?.find(({ name }) => name === lost.get(db)!.name);
      expect(instance).toMatchObject({ state: 'NodeLost', message: expect.stringMatching(advice) });
      return instance!.message!;
    }, PATIENT);
    return [...message.matchAll(/`kubectl ([^`]+)`/g)].map(([, command]) => command!.split(' '));
  }

  beforeAll(async () => {
    const deletionPolicy = 'Delete';
    await Promise.all([
      trio.create({ instances: 3, deletionPolicy }),
      pair.create({ instances: 2, highAvailability: { synchronousReplication: true }, deletionPolicy }),
      createMovableVolume(),
    ]);
    node = await (await untilHealthy(pair)).primary.node();
    const scheduling = { nodeSelector: { 'kubernetes.io/hostname': node } };
    const onNode = (await trio.pods()).find(({ spec }) => spec?.nodeName === node)!.metadata.name;
    await Promise.all([
      movable.create({ scheduling, storage: { size: '1Gi', storageClass: volumeName }, deletionPolicy }),
      lone.create({ scheduling, deletionPolicy }),
      (await untilHealthy(trio)).primary.name === onNode || howdah('switchover', trio, '--to', onNode),
    ]);
    for (const db of [trio, pair, movable, lone]) lost.set(db, (await untilHealthy(db)).primary);
    for (const db of [trio, pair, movable]) workloads.set(db, await startWorkload(db));
    await loseNode();
    await strandVerificationPod();
  }, 300_000);

  // Each hook runs even if the one before it fails.
  afterAll(async () => {
    for (const workload of workloads.values()) await workload.stop();
    await faults().restoreAll();
    await setReady('True');
    await kubectl(['taint', 'node', node, 'node.kubernetes.io/unreachable-']);
  });
  afterAll(() => Promise.all([trio, pair, movable, lone].map((db) => db.remove())));
  afterAll(async () => {
    await client.delete(PersistentVolume, { name: volumeName });
    rmSync(volumeFolder(sandboxUnderTest().layout, volumeName), { recursive: true, force: true });
  });

  test('holds up a rollout, which ends once the local volume is replaced', async () => {
    await trio.change({ parameters: { max_connections: 120 } });
    const commands = await commandsFor(trio, /has the data/);
    await trio.condition('Progressing', { status: 'True', reason: 'NodeLost' });
    await eventually(async () => expect(await listEventMessages(trio, 'NodeLost')).not.toEqual([]));
    const { stdout } = await runHowdah(['status', trio.name, '-n', namespace]);
    expect(stdout).toMatch(/NodeLost[^]*The pod is stuck.*kubectl delete pvc/);

    for (const command of commands) await kubectl(command);
    await trio.settled({ timeoutMs: 200_000 });
    expect(await trio.query('show max_connections')).toEqual([{ max_connections: '120' }]);
    await expectNoCommitLost(workloads.get(trio)!);
  });

  test('stops a synchronous pair, which goes on with every commit once the volume is replaced', async () => {
    for (const command of await commandsFor(pair, /has the data/)) await kubectl(command);
    await pair.settled();
    await expectNoCommitLost(workloads.get(pair)!);
  });

  test('lets a single instance take a volume that can move to another node', async () => {
    await movable.change({ scheduling: null });
    const commands = await commandsFor(movable, /keep its claim/);
    expect(commands.map((command) => command.slice(0, 2))).toEqual([['delete', 'pod']]);
    await kubectl(commands[0]!);
    await movable.settled();
    expect(await lost.get(movable)!.node()).not.toBe(node);
    await expectNoCommitLost(workloads.get(movable)!);
  });

  test('never gets the only copy of the data deleted, even after its pod is', async () => {
    expect(await commandsFor(lone, /Its node .* do not delete the claim/)).toEqual([]);
    expect((await lone.get()).status?.phase).toBe('Failed');
    const { key, pvcKey } = lost.get(lone)!;
    await client.delete(Pod, key, { gracePeriodSeconds: 0 });
    expect(await commandsFor(lone, /Its volume is on the node .* do not delete the claim/)).toEqual([]);
    const kept = await client.get(PersistentVolumeClaim, pvcKey);
    expect([kept?.status?.phase, kept?.metadata.deletionTimestamp]).toEqual(['Bound', undefined]);
  });

  test("does not keep a verification's pod, which would block every later verification", async () => {
    await eventually(async () => expect(await client.get(Pod, verificationPod)).toBeUndefined(), PATIENT);
  });
});
