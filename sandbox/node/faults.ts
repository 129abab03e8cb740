import { isIPv4 } from 'node:net';
import { isDeepStrictEqual } from 'node:util';
import { formatKey, type ObjectKey } from '../../kube/objects';
import { isolationTools } from '../network/namespaces';
import type { ContainerKey, Cut, NodeApi, Party } from './api';
import type { ContainerProcess } from './container-process';
import type { Context } from './context';
import type { Traffic } from './network-controller';
import type { Fleet } from './pod-manager';
import type { PodRunner } from './pod-worker';
import { emptyVolume } from './provisioner';
import { Turns } from './sync-loop';

const processesOf = (pods: readonly PodRunner[]): ContainerProcess[] =>
  pods.flatMap((pod) => pod.allContainers).flatMap((container) => container.process ?? []);

/** Whether a cut, in either direction, lies between this node and the API server. */
function separates({ from, to }: Cut, node: string): boolean {
  const isNode = (party: Party): boolean => isDeepStrictEqual(party, { node });
  const isApi = (party: Party): boolean => party === 'api' || party === 'everything';
  return (isNode(from) && isApi(to)) || (isApi(from) && isNode(to));
}

export function faultsOf(context: Context, fleet: Fleet, traffic: Traffic): NodeApi {
  const nodeChanges = new Turns();

  function processOf(key: ContainerKey): ContainerProcess {
    const pod = fleet.pod(key);
    const name = key.container ?? pod.containers[0]?.container.name;
    const process = pod.allContainers.find(({ container }) => container.name === name)?.process;
    if (!process) throw new Error(`No container ${name} is running in the pod ${formatKey(key)}.`);
    return process;
  }

  function check(party: Party): void {
    if (typeof party === 'string') return;
    if ('node' in party) fleet.machine(party.node);
    else if (!('address' in party)) fleet.pod(party);
    else if (!isIPv4(party.address)) throw new Error(`${party.address} is not an IPv4 address.`);
  }

  async function setCuts(cuts: Cut[]): Promise<void> {
    traffic.cuts = cuts;
    for (const machine of fleet.machines) machine.cutOff = cuts.some((cut) => separates(cut, machine.name));
    await traffic.updating.run();
    fleet.sync();
  }

  async function killNode(name: string): Promise<void> {
    const machine = fleet.machine(name);
    machine.state = 'dead';
    // Silence comes first, or the kernel would tell the peers that the connections have closed.
    await traffic.updating.run();
    await fleet.abandon(machine);
  }

  async function freezeNode(name: string): Promise<void> {
    const machine = fleet.machine(name);
    if (machine.state === 'running') machine.state = 'frozen';
    for (const process of processesOf(fleet.podsOn(machine))) process.freeze();
    await traffic.updating.run();
  }

  async function reviveNode(name: string): Promise<void> {
    const machine = fleet.machine(name);
    if (machine.state === 'running') return;
    machine.state = 'running';
    await traffic.updating.run();
    for (const process of processesOf(fleet.podsOn(machine))) process.thaw();
    fleet.sweep();
    fleet.sync();
  }

  async function wipeVolume(claim: ObjectKey): Promise<void> {
    const volume = context.claims.get(claim)?.spec?.volumeName;
    if (!volume) throw new Error(`There is no bound claim ${formatKey(claim)}.`);
    const users = fleet.list().filter(({ site }) => {
      const claims = site.spec.volumes?.map((each) => each.persistentVolumeClaim?.claimName);
      return site.namespace === claim.namespace && claims?.includes(claim.name);
    });
    await Promise.all(processesOf(users).map((process) => process.kill()));
    emptyVolume(context.sandbox.layout, volume);
  }

  return {
    ping: () => undefined,
    pids: (key) => processOf(key).pids(),
    killContainer: (key) => processOf(key).kill(),
    freezeContainer: (key) => processOf(key).freeze(),
    thawContainer: (key) => processOf(key).thaw(),
    killNode: (name) => nodeChanges.take(() => killNode(name)),
    freezeNode: (name) => nodeChanges.take(() => freezeNode(name)),
    reviveNode: (name) => nodeChanges.take(() => reviveNode(name)),
    wipeVolume,
    async cut(...cuts) {
      isolationTools(context.sandbox);
      for (const { from, to } of cuts) [from, to].forEach(check);
      await setCuts([...traffic.cuts, ...cuts]);
    },
    heal: (...cuts) =>
      setCuts(traffic.cuts.filter((cut) => cuts.length > 0 && !cuts.some((each) => isDeepStrictEqual(each, cut)))),
    async restoreAll() {
      await setCuts([]);
      for (const { name } of fleet.machines) await nodeChanges.take(() => reviveNode(name));
      for (const process of processesOf(fleet.list())) process.thaw();
    },
  };
}
