import { isIPv4 } from 'node:net';
import { isDeepStrictEqual } from 'node:util';
import { formatKey, type ObjectKey } from '../../kube/objects';
import { isolationTools } from '../network/namespaces';
import type { ContainerKey, Cut, NodeApi, Party } from './api';
import type { ContainerProcess } from './container-process';
import type { NodeContext } from './context';
import type { NetworkController } from './network-controller';
import type { PodManager } from './pod-manager';
import type { PodWorker } from './pod-worker';
import { emptyVolume } from './provisioner';
import { SerialQueue } from './sync-loop';

const listProcesses = (pods: readonly PodWorker[]): ContainerProcess[] =>
  pods.flatMap((pod) => pod.allContainers).flatMap((container) => container.process ?? []);

/** Whether a cut, in either direction, lies between this node and the API server. */
function cutsOffNode({ from, to }: Cut, node: string): boolean {
  const isNode = (party: Party): boolean => isDeepStrictEqual(party, { node });
  const isApi = (party: Party): boolean => party === 'api' || party === 'everything';
  return (isNode(from) && isApi(to)) || (isApi(from) && isNode(to));
}

/** Implements the `NodeApi`, through which tests kill, freeze and partition containers and nodes. */
export function createFaultApi(
  context: NodeContext,
  podManager: PodManager,
  networkController: NetworkController,
): NodeApi {
  const nodeChanges = new SerialQueue();

  function getProcess(key: ContainerKey): ContainerProcess {
    const pod = podManager.pod(key);
    const name = key.container ?? pod.containers[0]?.container.name;
    const process = pod.allContainers.find(({ container }) => container.name === name)?.process;
    if (!process) throw new Error(`No container ${name} is running in the pod ${formatKey(key)}.`);
    return process;
  }

  function validateParty(party: Party): void {
    if (typeof party === 'string') return;
    if ('node' in party) podManager.machine(party.node);
    else if (!('address' in party)) podManager.pod(party);
    else if (!isIPv4(party.address)) throw new Error(`${party.address} is not an IPv4 address.`);
  }

  async function setCuts(cuts: Cut[]): Promise<void> {
    networkController.cuts = cuts;
    for (const machine of podManager.machines) machine.cutOff = cuts.some((cut) => cutsOffNode(cut, machine.name));
    await networkController.syncLoop.run();
    podManager.sync();
  }

  async function killNode(name: string): Promise<void> {
    const machine = podManager.machine(name);
    machine.state = 'dead';
    // The node's packets are dropped first, or the kernel would tell the peers that the connections have closed.
    await networkController.syncLoop.run();
    await podManager.abandon(machine);
  }

  async function freezeNode(name: string): Promise<void> {
    const machine = podManager.machine(name);
    if (machine.state === 'running') machine.state = 'frozen';
    for (const process of listProcesses(podManager.listOnMachine(machine))) process.freeze();
    await networkController.syncLoop.run();
  }

  async function reviveNode(name: string): Promise<void> {
    const machine = podManager.machine(name);
    if (machine.state === 'running') return;
    machine.state = 'running';
    await networkController.syncLoop.run();
    for (const process of listProcesses(podManager.listOnMachine(machine))) process.thaw();
    podManager.removeOrphanedPodFolders();
    podManager.sync();
  }

  async function wipeVolume(pvc: ObjectKey): Promise<void> {
    const volume = context.pvcs.get(pvc)?.spec?.volumeName;
    if (!volume) throw new Error(`There is no bound claim ${formatKey(pvc)}.`);
    const mountingPods = podManager.list().filter(({ localPod }) => {
      const pvcs = localPod.spec.volumes?.map((each) => each.persistentVolumeClaim?.claimName);
      return localPod.namespace === pvc.namespace && pvcs?.includes(pvc.name);
    });
    await Promise.all(listProcesses(mountingPods).map((process) => process.kill()));
    emptyVolume(context.sandbox.layout, volume);
  }

  return {
    ping: () => undefined,
    pids: (key) => getProcess(key).pids(),
    killContainer: (key) => getProcess(key).kill(),
    freezeContainer: (key) => getProcess(key).freeze(),
    thawContainer: (key) => getProcess(key).thaw(),
    killNode: (name) => nodeChanges.enqueue(() => killNode(name)),
    freezeNode: (name) => nodeChanges.enqueue(() => freezeNode(name)),
    reviveNode: (name) => nodeChanges.enqueue(() => reviveNode(name)),
    wipeVolume,
    async cut(...cuts) {
      isolationTools(context.sandbox);
      for (const { from, to } of cuts) [from, to].forEach(validateParty);
      await setCuts([...networkController.cuts, ...cuts]);
    },
    heal: (...cuts) =>
      setCuts(
        networkController.cuts.filter((cut) => cuts.length > 0 && !cuts.some((each) => isDeepStrictEqual(each, cut))),
      ),
    async restoreAll() {
      await setCuts([]);
      for (const { name } of podManager.machines) await nodeChanges.enqueue(() => reviveNode(name));
      for (const process of listProcesses(podManager.list())) process.thaw();
    },
  };
}
