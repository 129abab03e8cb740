import { formatKey } from '../../kube/objects';
import { Forwarders } from '../network/forwarders';
import { HUB, isolationTools, onHost } from '../network/namespaces';
import { buildPolicyRuleset } from '../network/policies';
import { buildServiceRuleset, type Drop, type Route, type Side } from '../network/ruleset';
import { run } from '../process/run';
import type { Cut, Party } from './api';
import { Chore } from './chore';
import type { Context } from './context';
import { warn } from './events';
import type { Fleet } from './fleet';
import { HostNames } from './host-names';
import { observePolicyNetwork } from './policy-network';
import { buildRoutes, clusterAddress } from './service-routes';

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
