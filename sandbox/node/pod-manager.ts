import { readdirSync, rmSync } from 'node:fs';
import { isIPv4 } from 'node:net';
import path from 'node:path';
import { formatKey, type ObjectKey } from '../../kube/objects';
import type { Pod } from '../../kube/resources';
import { POD_ADDRESS_COUNT, podAddress } from '../network/addresses';
import type { NodeContext } from './context';
import { LocalPod, podId } from './local-pod';
import { Machine } from './machine';
import { PodWorker } from './pod-worker';

const NODE_COUNT = 3;

/** Holds the three stand-in nodes, and a pod worker for each pod that runs on them. */
export class PodManager {
  readonly machines = Array.from({ length: NODE_COUNT }, (_, index) => new Machine(index));
  private readonly workers = new Map<string, PodWorker>();
  private nextAddress = 0;

  constructor(
    private readonly context: NodeContext,
    private readonly updateNetwork: () => Promise<void>,
  ) {}

  list(): PodWorker[] {
    return [...this.workers.values()];
  }

  listOnMachine(machine: Machine): PodWorker[] {
    return this.list().filter(({ localPod }) => localPod.machine === machine);
  }

  /** Returns the worker of the newest pod with that name. */
  pod(key: ObjectKey): PodWorker {
    const worker = this.list().findLast(({ localPod }) => formatKey(localPod.pod.metadata) === formatKey(key));
    if (!worker) throw new Error(`No node runs the pod ${formatKey(key)}.`);
    return worker;
  }

  machine(name: string): Machine {
    const machine = this.machines.find((each) => each.name === name);
    if (!machine)
      throw new Error(`There is no node ${name}. Try ${this.machines.map((each) => each.name).join(', ')}.`);
    return machine;
  }

  /** Starts and updates the pod workers of each node that can reach the API server. */
  sync(): void {
    const pods = new Map(this.context.pods.list().map((pod) => [podId(pod), pod]));
    for (const [id, worker] of this.workers) {
      if (worker.localPod.machine.connected) worker.update(pods.get(id));
    }
    for (const [id, pod] of pods) {
      const machine = this.machines.find(({ name }) => name === pod.spec?.nodeName);
      if (machine?.connected && !this.workers.has(id)) this.admit(machine, pod);
    }
  }

  /** Kills a node's pods. The pods that are still bound to the node start again when it is back. */
  async abandon(machine: Machine): Promise<void> {
    const workers = this.listOnMachine(machine);
    await Promise.all(workers.map((worker) => worker.abandon().finally(() => this.workers.delete(worker.localPod.id))));
  }

  /** Removes the files of pods that were deleted while their node was down. */
  removeOrphanedPodFolders(): void {
    const { pods, sandbox } = this.context;
    const knownIds = new Set([...pods.list().map(podId), ...this.workers.keys()]);
    for (const id of readdirSync(sandbox.layout.pods)) {
      if (!knownIds.has(id)) rmSync(path.join(sandbox.layout.pods, id), { recursive: true, force: true });
    }
  }

  private admit(machine: Machine, pod: Pod): void {
    // After a forced deletion, the previous pod of this name may still be terminating on the same volume.
    const key = formatKey(pod.metadata);
    if (this.listOnMachine(machine).some(({ localPod }) => formatKey(localPod.pod.metadata) === key)) return;
    const reportedIP = pod.status?.podIP ?? '';
    const localPod = new LocalPod(this.context, machine, isIPv4(reportedIP) ? reportedIP : this.allocateAddress(), pod);
    const worker = new PodWorker(localPod, this.updateNetwork, () => {
      if (this.workers.delete(localPod.id)) this.sync();
    });
    this.workers.set(localPod.id, worker);
    worker.update(pod);
  }

  /**
   * Addresses are allocated round-robin, so that a new pod does not get connections meant for a pod that was just
   * deleted.
   */
  private allocateAddress(): string {
    const { pods, sandbox } = this.context;
    const used = new Set([
      ...pods.list().map((pod) => pod.status?.podIP),
      ...this.list().map((worker) => worker.localPod.address),
    ]);
    for (;;) {
      const address = podAddress(sandbox.addresses, this.nextAddress++ % POD_ADDRESS_COUNT);
      if (!used.has(address)) return address;
    }
  }
}
