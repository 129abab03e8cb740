import { isIPv4 } from 'node:net';
import { formatKey } from '../../kube/objects';
import type { Pod } from '../../kube/resources';
import { guestAddresses, podRange } from '../network/addresses';
import { Forwarders } from '../network/forwarders';
import { HUB, isolationTools, onHost } from '../network/namespaces';
import { buildPolicyRuleset, type PolicyNetwork, type PolicyPod } from '../network/policies';
import { buildServiceRuleset, type Drop, type Route, type Side } from '../network/ruleset';
import { run } from '../process/run';
import type { Cut, Party } from './api';
import type { NodeContext } from './context';
import { recordWarning } from './events';
import { HostsFiles } from './hosts-files';
import type { PodManager } from './pod-manager';
import { isTerminal } from './pod-status';
import { buildRoutes, getClusterIp } from './service-routes';
import { SyncLoop } from './sync-loop';

/** Does the work of kube-proxy, cluster DNS and a NetworkPolicy engine, and cuts links. */
export class NetworkController {
  cuts: Cut[] = [];
  readonly syncLoop = new SyncLoop('Network', () => this.update());
  private readonly hostsFiles: HostsFiles;
  private readonly forwarders = new Forwarders((route, error) => this.reportUnserved(route, error));
  private appliedTables: string[] = [];

  constructor(
    private readonly context: NodeContext,
    private readonly podManager: PodManager,
  ) {
    this.hostsFiles = new HostsFiles(context.sandbox.layout);
  }

  private async update(): Promise<void> {
    const { sandbox } = this.context;
    const services = this.context.services.list();
    const pods = this.context.pods.list();
    const routes = services.flatMap((service) => buildRoutes(service, pods));
    this.hostsFiles.update(services, pods);
    if (sandbox.network === 'loopback') return this.forwarders.update(routes);

    const tables = [
      buildServiceRuleset(sandbox.addresses, routes, this.buildDrops()),
      buildPolicyRuleset(observePolicyNetwork(this.context, this.podManager)),
    ];
    const rules = tables.filter((table) => !this.appliedTables.includes(table)).join('');
    if (rules === '') return;
    // Node.js gives a child a socket as standard input, which nft cannot read, so `cat` turns it into a pipe.
    await run(onHost(sandbox, HUB, ['sh', '-c', 'cat | "$0" -f -', isolationTools(sandbox).nft]), { input: rules });
    this.appliedTables = tables;
  }

  private buildDrops(): Drop[] {
    const down = this.podManager.machines.filter(({ state }) => state !== 'running');
    const nodeCuts = down.flatMap(({ name: node }): Cut[] => [
      { from: { node }, to: 'everything' },
      { from: 'everything', to: { node } },
    ]);
    return [...this.cuts, ...nodeCuts].map(({ from, to }) => ({
      from: this.resolveSide(from),
      to: this.resolveSide(to),
    }));
  }

  /**
   * Addresses are resolved at each update, so that a cut also applies to a pod that is recreated under the same name.
   */
  private resolveSide(party: Party): Side {
    if (party === 'clients') return [this.context.sandbox.addresses.clients];
    if (typeof party === 'string') return party;
    if ('address' in party) return [party.address];
    return this.podManager
      .list()
      .filter(({ localPod }) =>
        'node' in party ? localPod.machine.name === party.node : formatKey(localPod.pod.metadata) === formatKey(party),
      )
      .map(({ localPod }) => localPod.address);
  }

  private reportUnserved({ host, port }: Route, error: Error): void {
    const service = this.context.services.list().find((each) => getClusterIp(each) === host);
    const advice = 'A port below 1024 needs root, and no other program may listen on it on every address.';
    if (service)
      recordWarning(this.context.client, service, 'PortUnavailable', `Port ${port}: ${error.message}. ${advice}`);
  }
}

/**
 * Indexes every pod by its address. The API server knows the pods of all nodes, including a real kubelet's. The pod
 * manager adds pods whose address is not yet reported, and pods that still run after a forced deletion.
 */
function indexPodsByAddress({ pods }: NodeContext, podManager: PodManager): Map<string, Pod> {
  const found = new Map<string, Pod>();
  for (const pod of pods.list()) {
    const address = pod.status?.podIP ?? '';
    if (isIPv4(address) && !pod.spec?.hostNetwork && !isTerminal(pod)) found.set(address, pod);
  }
  for (const { localPod } of podManager.list()) {
    const stored = pods.get(localPod.pod.metadata);
    found.set(localPod.address, stored && stored.metadata.uid === localPod.pod.metadata.uid ? stored : localPod.pod);
  }
  return found;
}

/** The stand-in's nodes share their address with the API server and the store, which policies must still guard. */
function findPodNode({ nodes, sandbox }: NodeContext, { spec }: Pod): PolicyPod['node'] {
  const status = nodes.get({ name: spec?.nodeName ?? '' })?.status;
  const address = status?.addresses?.find((each) => each.type === 'InternalIP' && isIPv4(each.address))?.address;
  if (address !== sandbox.addresses.controlPlane) return address ? { address } : undefined;
  return { address, port: status?.daemonEndpoints?.kubeletEndpoint?.Port ?? 0 };
}

/** Collects the NetworkPolicies, and the pods and addresses that they apply to. */
function observePolicyNetwork(context: NodeContext, podManager: PodManager): PolicyNetwork {
  const { namespaces, networkPolicies, sandbox } = context;
  const pods = [...indexPodsByAddress(context, podManager)].flatMap(([address, pod]): PolicyPod[] => {
    const { namespace = '', labels = {} } = pod.metadata;
    // Policies cannot be evaluated without the namespace's labels, so such a pod is left out and its traffic is
    // refused.
    const namespaceLabels = namespaces.get({ name: namespace })?.metadata.labels;
    const ports = pod.spec?.containers.flatMap((container) => container.ports ?? []) ?? [];
    return namespaceLabels
      ? [{ address, namespace, labels, namespaceLabels, ports, node: findPodNode(context, pod) }]
      : [];
  });
  return {
    policies: networkPolicies.list(),
    pods,
    podRanges: [podRange(sandbox.addresses), guestAddresses(sandbox.addresses).podRange],
    clients: sandbox.addresses.clients,
  };
}
