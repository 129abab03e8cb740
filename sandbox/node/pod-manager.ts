import { readdirSync, rmSync } from 'node:fs';
import { isIPv4 } from 'node:net';
import path from 'node:path';
import { formatKey, type ObjectKey } from '../../kube/objects';
import type { Pod } from '../../kube/resources';
import { POD_ADDRESS_COUNT, podAddress } from '../network/addresses';
import type { Context } from './context';
import { podId, PodSite } from './local-pod';
import { Machine } from './machine';
import { PodRunner } from './pod-worker';

const NODE_COUNT = 3;

/** The three nodes, and the pods that run on them. */
export class Fleet {
  readonly machines = Array.from({ length: NODE_COUNT }, (_, index) => new Machine(index));
  private readonly runners = new Map<string, PodRunner>();
  private nextAddress = 0;

  constructor(
    private readonly context: Context,
    private readonly updateNetwork: () => Promise<void>,
  ) {}

  list(): PodRunner[] {
    return [...this.runners.values()];
  }

  podsOn(machine: Machine): PodRunner[] {
    return this.list().filter(({ site }) => site.machine === machine);
  }

  /** The newest pod of that name. */
  pod(key: ObjectKey): PodRunner {
    const runner = this.list().findLast(({ site }) => formatKey(site.pod.metadata) === formatKey(key));
    if (!runner) throw new Error(`No node runs the pod ${formatKey(key)}.`);
    return runner;
  }

  machine(name: string): Machine {
    const machine = this.machines.find((each) => each.name === name);
    if (!machine) throw new Error(`There is no node ${name}. Try ${this.machines.map((m) => m.name).join(', ')}.`);
    return machine;
  }

  /** Brings each node that can reach the API server in line with the pods that are bound to it. */
  sync(): void {
    const pods = new Map(this.context.pods.list().map((pod) => [podId(pod), pod]));
    for (const [id, runner] of this.runners) {
      if (runner.site.machine.connected) runner.update(pods.get(id));
    }
    for (const [id, pod] of pods) {
      const machine = this.machines.find(({ name }) => name === pod.spec?.nodeName);
      if (machine?.connected && !this.runners.has(id)) this.admit(machine, pod);
    }
  }

  /** Kills a node's pods. Those still bound to it start afresh when it is back. */
  async abandon(machine: Machine): Promise<void> {
    const runners = this.podsOn(machine);
    await Promise.all(runners.map((runner) => runner.abandon().finally(() => this.runners.delete(runner.site.id))));
  }

  /** Removes the files of pods that were deleted while their node was down. */
  sweep(): void {
    const { pods, sandbox } = this.context;
    const known = new Set([...pods.list().map(podId), ...this.runners.keys()]);
    for (const id of readdirSync(sandbox.layout.pods)) {
      if (!known.has(id)) rmSync(path.join(sandbox.layout.pods, id), { recursive: true, force: true });
    }
  }

  private admit(machine: Machine, pod: Pod): void {
    // After a forced deletion, the pod's predecessor may still be ending, on the same volume.
    if (this.podsOn(machine).some(({ site }) => formatKey(site.pod.metadata) === formatKey(pod.metadata))) return;
    const known = pod.status?.podIP ?? '';
    const site = new PodSite(this.context, machine, isIPv4(known) ? known : this.freeAddress(), pod);
    const runner = new PodRunner(site, this.updateNetwork, () => {
      if (this.runners.delete(site.id)) this.sync();
    });
    this.runners.set(site.id, runner);
    runner.update(pod);
  }

  /** Addresses are taken in turn, so that a new pod does not get the connections meant for one that just went. */
  private freeAddress(): string {
    const { pods, sandbox } = this.context;
    const used = new Set([...pods.list().map((pod) => pod.status?.podIP), ...this.list().map((r) => r.site.address)]);
    for (;;) {
      const address = podAddress(sandbox.addresses, this.nextAddress++ % POD_ADDRESS_COUNT);
      if (!used.has(address)) return address;
    }
  }
}
