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
import type { Context } from './context';
import { warn } from './events';
import { HostNames } from './hosts-files';
import type { Fleet } from './pod-manager';
import { isTerminal } from './pod-status';
import { buildRoutes, clusterAddress } from './service-routes';
import { Chore } from './sync-loop';

/** Does the work of kube-proxy, cluster DNS and a NetworkPolicy engine, and cuts links. */
export class Traffic {
  cuts: Cut[] = [];
  readonly updating = new Chore('Network', () => this.update());
  private readonly names: HostNames;
  private readonly forwarders = new Forwarders((route, error) => this.reportUnserved(route, error));
  private appliedTables: string[] = [];

  constructor(
    private readonly context: Context,
    private readonly fleet: Fleet,
  ) {
    this.names = new HostNames(context.sandbox.layout);
  }

  private async update(): Promise<void> {
    const { sandbox } = this.context;
    const [services, pods] = [this.context.services.list(), this.context.pods.list()];
    const routes = services.flatMap((service) => buildRoutes(service, pods));
    this.names.update(services, pods);
    if (sandbox.network === 'loopback') return this.forwarders.update(routes);

    const tables = [
      buildServiceRuleset(sandbox.addresses, routes, this.drops()),
      buildPolicyRuleset(observePolicyNetwork(this.context, this.fleet)),
    ];
    const rules = tables.filter((table) => !this.appliedTables.includes(table)).join('');
    if (rules === '') return;
    // nft cannot read from the socket that a child of Node.js has for its input.
    await run(onHost(sandbox, HUB, ['sh', '-c', 'cat | "$0" -f -', isolationTools(sandbox).nft]), { input: rules });
    this.appliedTables = tables;
  }

  private drops(): Drop[] {
    const down = this.fleet.machines.filter(({ state }) => state !== 'running');
    const silences = down.flatMap(({ name: node }): Cut[] => [
      { from: { node }, to: 'everything' },
      { from: 'everything', to: { node } },
    ]);
    return [...this.cuts, ...silences].map(({ from, to }) => ({ from: this.sideOf(from), to: this.sideOf(to) }));
  }

  /** Looked up at each update, so that a cut also holds for a pod that is created again under its name. */
  private sideOf(party: Party): Side {
    if (party === 'clients') return [this.context.sandbox.addresses.clients];
    if (typeof party === 'string') return party;
    if ('address' in party) return [party.address];
    return this.fleet
      .list()
      .filter(({ site }) =>
        'node' in party ? site.machine.name === party.node : formatKey(site.pod.metadata) === formatKey(party),
      )
      .map(({ site }) => site.address);
  }

  private reportUnserved({ host, port }: Route, error: Error): void {
    const service = this.context.services.list().find((each) => clusterAddress(each) === host);
    const advice = 'A port below 1024 needs root, and no other program may listen on it on every address.';
    if (service) warn(this.context.client, service, 'PortUnavailable', `Port ${port}: ${error.message}. ${advice}`);
  }
}

/**
 * Every pod by its address. The API has those of all nodes, a real kubelet's too. The stand-in also knows the address
 * of a pod that it has not yet reported, and of one that still runs after a forced deletion.
 */
function podsByAddress({ pods }: Context, fleet: Fleet): Map<string, Pod> {
  const found = new Map<string, Pod>();
  for (const pod of pods.list()) {
    const address = pod.status?.podIP ?? '';
    if (isIPv4(address) && !pod.spec?.hostNetwork && !isTerminal(pod)) found.set(address, pod);
  }
  for (const { site } of fleet.list()) {
    const stored = pods.get(site.pod.metadata);
    found.set(site.address, stored && stored.metadata.uid === site.pod.metadata.uid ? stored : site.pod);
  }
  return found;
}

/** The stand-in's nodes share their address with the API server and the store, which policies must still guard. */
function ownNode({ nodes, sandbox }: Context, { spec }: Pod): PolicyPod['node'] {
  const status = nodes.get({ name: spec?.nodeName ?? '' })?.status;
  const address = status?.addresses?.find((each) => each.type === 'InternalIP' && isIPv4(each.address))?.address;
  if (address !== sandbox.addresses.controlPlane) return address ? { address } : undefined;
  return { address, port: status?.daemonEndpoints?.kubeletEndpoint?.Port ?? 0 };
}

/** Gathers what the stored NetworkPolicies are applied to. */
export function observePolicyNetwork(context: Context, fleet: Fleet): PolicyNetwork {
  const { namespaces, networkPolicies, sandbox } = context;
  const pods = [...podsByAddress(context, fleet)].flatMap(([address, pod]): PolicyPod[] => {
    const { namespace = '', labels = {} } = pod.metadata;
    // Without its namespace's labels a pod cannot be judged, so it stays closed.
    const namespaceLabels = namespaces.get({ name: namespace })?.metadata.labels;
    const ports = pod.spec?.containers.flatMap((container) => container.ports ?? []) ?? [];
    return namespaceLabels ? [{ address, namespace, labels, namespaceLabels, ports, node: ownNode(context, pod) }] : [];
  });
  return {
    policies: networkPolicies.list(),
    pods,
    podRanges: [podRange(sandbox.addresses), guestAddresses(sandbox.addresses).podRange],
    clients: sandbox.addresses.clients,
  };
}
