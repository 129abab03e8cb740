import { type Addresses, ports } from './addresses';

export interface Endpoint {
  readonly host: string;
  readonly port: number;
}

/** One port of a Service, and where its new connections go. */
export interface Route extends Endpoint {
  readonly endpoints: readonly Endpoint[];
}

/** One end of a cut link: a list of hosts, the API server, or everything. */
export type Side = readonly string[] | 'api' | 'everything';

/** Packets from one side to the other are dropped. Packets in the other direction pass. */
export interface Drop {
  readonly from: Side;
  readonly to: Side;
}

/** The match for a side's hosts, or undefined if it has none. */
function buildHostMatch(field: 'saddr' | 'daddr', side: Side): string | undefined {
  if (side === 'everything') return '';
  return side === 'api' || side.length === 0 ? undefined : `ip ${field} { ${side.join(', ')} }`;
}

/** Only the API server's port is cut in the hub, so probes, which a node sends to its own pods, always pass. */
function buildApiMatch(field: 'sport' | 'dport', side: Side): string | undefined {
  return side === 'api' || side === 'everything' ? `tcp ${field} ${ports.apiServer}` : undefined;
}

function buildDropRule(...matches: (string | undefined)[]): string[] {
  return matches.includes(undefined) ? [] : [[...matches, 'drop'].join(' ').trim()];
}

function buildDnatRule({ host, port, endpoints }: Route): string {
  const choices = endpoints.map((endpoint, index) => `${index} : ${endpoint.host} . ${endpoint.port}`);
  const choice = `numgen inc mod ${choices.length} map { ${choices.join(', ')} }`;
  return `ip daddr ${host} tcp dport ${port} dnat ip addr . port to ${choice}`;
}

/** A chain with no hook runs only when another one jumps to it. */
export function formatChain(name: string, hook: string | undefined, rules: readonly string[]): string[] {
  const lines = hook ? [`type ${hook};`, ...rules] : rules;
  return [`  chain ${name} {`, ...lines.map((line) => `    ${line}`), '  }'];
}

/**
 * Builds the hub's nftables rules for Services and cut links, as one transaction. An open connection keeps its
 * endpoint, because the kernel tracks connections independently of the rules.
 */
export function buildServiceRuleset(
  { serviceRange }: Addresses,
  routes: readonly Route[],
  drops: readonly Drop[],
): string {
  const served = routes.filter(({ endpoints }) => endpoints.length > 0);
  const backends = new Set(served.flatMap(({ endpoints }) => endpoints.map(({ host }) => host)));
  // A pod that reaches itself through a Service would otherwise answer itself directly.
  const hairpins = [...backends].map((host) => `ip saddr ${host} ip daddr ${host} masquerade`);
  const between = drops.flatMap(({ from, to }) =>
    buildDropRule(buildHostMatch('saddr', from), buildHostMatch('daddr', to)),
  );
  const toApi = drops.flatMap(({ from, to }) =>
    buildDropRule(buildHostMatch('saddr', from), buildApiMatch('dport', to)),
  );
  const fromApi = drops.flatMap(({ from, to }) =>
    buildDropRule(buildApiMatch('sport', from), buildHostMatch('daddr', to)),
  );
  // Matching on `ct state` also keeps connection tracking on while no Service has an endpoint.
  const refusal = `ip daddr ${serviceRange} ct state new meta l4proto tcp reject with tcp reset`;
  return [
    'add table ip sandbox',
    'flush table ip sandbox',
    'table ip sandbox {',
    ...formatChain('services', 'nat hook prerouting priority -100', served.map(buildDnatRule)),
    ...formatChain('unserved', 'filter hook prerouting priority 0', [refusal]),
    ...formatChain('hairpins', 'nat hook postrouting priority 100', hairpins),
    ...formatChain('between', 'filter hook forward priority 0', between),
    ...formatChain('to_api', 'filter hook input priority 0', toApi),
    ...formatChain('from_api', 'filter hook output priority 0', fromApi),
    '}',
    '',
  ].join('\n');
}
