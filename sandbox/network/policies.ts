import { isIPv4 } from 'node:net';
import type { LabelSelector, NetworkPolicy, NetworkPolicyPeer, NetworkPolicyPort } from '../../kube/resources';
import { formatChain } from './ruleset';

type Labels = Readonly<Record<string, string>>;
type Direction = 'Ingress' | 'Egress';

/** The properties of a pod that a NetworkPolicy can select on. */
export interface PolicyPod {
  readonly address: string;
  readonly namespace: string;
  readonly labels: Labels;
  readonly namespaceLabels: Labels;
  readonly ports: readonly { name?: string; containerPort: number; protocol?: string }[];
  /** The pod's node. If `port` is set, the node shares its address with others, and only that port belongs to it. */
  readonly node?: { readonly address: string; readonly port?: number };
}

export interface PolicyNetwork {
  readonly policies: readonly NetworkPolicy[];
  readonly pods: readonly PolicyPod[];
  /** The ranges of pod addresses. Traffic is refused for an address in these ranges that is not in `pods`. */
  readonly podRanges: readonly string[];
  /** An address that may connect to any pod, as a port-forward can. */
  readonly clients: string;
}

export const POLICY_TABLE = 'policies';
/** The set that records each refused connection: source, destination, protocol and port. */
export const REFUSED_SET = 'refused';

const REFUSE = 'goto refuse';

/** For each direction, the address field of the pod that the policy selects, and that of its peer. */
const FIELDS = {
  Ingress: { own: 'daddr', peer: 'saddr' },
  Egress: { own: 'saddr', peer: 'daddr' },
} as const;

function matchesSelector({ matchLabels = {}, matchExpressions = [] }: LabelSelector, labels: Labels): boolean {
  return (
    Object.entries(matchLabels).every(([key, value]) => labels[key] === value) &&
    matchExpressions.every(({ key, operator, values = [] }) => {
      const value = Object.hasOwn(labels, key) ? labels[key] : undefined;
      if (operator === 'Exists' || operator === 'DoesNotExist')
        return (value !== undefined) === (operator === 'Exists');
      return (value !== undefined && values.includes(value)) === (operator === 'In');
    })
  );
}

// Each function below returns alternatives: a packet passes if it matches any. An empty string matches every packet,
// and an empty list matches none.

function buildSetMatch(field: string, elements: readonly string[]): string[] {
  return elements.length > 0 ? [`${field} { ${[...new Set(elements)].sort().join(', ')} }`] : [];
}

const listAddresses = (pods: readonly PolicyPod[]): string[] => pods.map(({ address }) => address);

function buildPeerMatches(
  field: string,
  peer: NetworkPolicyPeer,
  namespace: string,
  pods: readonly PolicyPod[],
): string[] {
  const { ipBlock, namespaceSelector, podSelector = {} } = peer;
  if (ipBlock) {
    if (!isIPv4(ipBlock.cidr.split('/')[0] ?? '')) return [];
    const exceptions = (ipBlock.except ?? []).map((range) => `ip ${field} != ${range}`);
    return [[`ip ${field} ${ipBlock.cidr}`, ...exceptions].join(' ')];
  }
  const selected = pods.filter(
    (pod) =>
      (namespaceSelector ? matchesSelector(namespaceSelector, pod.namespaceLabels) : pod.namespace === namespace) &&
      matchesSelector(podSelector, pod.labels),
  );
  return buildSetMatch(`ip ${field}`, listAddresses(selected));
}

/** A named port stands for the number that each destination pod declares under that name. */
function buildPortMatches(
  { protocol = 'TCP', port, endPort }: NetworkPolicyPort,
  targets: readonly PolicyPod[],
): string[] {
  const transport = `meta l4proto ${protocol.toLowerCase()}`;
  if (port === undefined) return [transport];
  if (typeof port === 'number')
    return [`${transport} th dport ${port}${endPort && endPort > port ? `-${endPort}` : ''}`];
  const named = targets.flatMap(({ address, ports }) =>
    ports
      .filter((declared) => declared.name === port && (declared.protocol ?? 'TCP') === protocol)
      .map(({ containerPort }) => `${address} . ${containerPort}`),
  );
  return buildSetMatch(`${transport} ip daddr . th dport`, named);
}

/** In a NetworkPolicy's rule, a list that is missing or empty restricts nothing. */
function buildAlternatives<T>(items: readonly T[] | undefined, matches: (item: T) => string[]): string[] {
  return items?.length ? items.flatMap(matches) : [''];
}

function buildRuleMatches(
  direction: Direction,
  { metadata, spec }: NetworkPolicy,
  selected: readonly PolicyPod[],
  pods: readonly PolicyPod[],
): string[] {
  const { own, peer: peerField } = FIELDS[direction];
  const rules =
    direction === 'Ingress'
      ? spec?.ingress?.map(({ from, ports }) => ({ peers: from, ports }))
      : spec?.egress?.map(({ to, ports }) => ({ peers: to, ports }));
  return buildSetMatch(`ip ${own}`, listAddresses(selected)).flatMap((subject) =>
    (rules ?? []).flatMap((rule) => {
      const peers = buildAlternatives(rule.peers, (peer) =>
        buildPeerMatches(peerField, peer, metadata.namespace ?? '', pods),
      );
      const ports = buildAlternatives(rule.ports, (port) =>
        buildPortMatches(port, direction === 'Ingress' ? selected : pods),
      );
      return peers.flatMap((peer) => ports.map((port) => [subject, peer, port].filter(Boolean).join(' ')));
    }),
  );
}

/**
 * No policy blocks traffic between a pod and itself, which can pass through a Service, or between a pod and its node.
 */
function buildExemptMatches(direction: Direction, pods: readonly PolicyPod[]): string[] {
  const { own, peer } = FIELDS[direction];
  const pairs = pods.map(({ address }) => `${address} . ${address}`);
  const kubelets: string[] = [];
  for (const { address, node } of pods) {
    if (node && node.port === undefined) pairs.push(`${address} . ${node.address}`);
    else if (node && direction === 'Egress') kubelets.push(`${address} . ${node.address} . ${node.port}`);
  }
  return [
    ...buildSetMatch(`ip ${own} . ip ${peer}`, pairs),
    ...buildSetMatch('ip saddr . ip daddr . tcp dport', kubelets),
  ];
}

/** The rules of a chain that returns if the pod at one end of a new connection allows it, and refuses it otherwise. */
function buildDirectionRules(direction: Direction, { policies, pods, podRanges }: PolicyNetwork): string[] {
  const field = `ip ${FIELDS[direction].own}`;
  const isolated = new Set<PolicyPod>();
  const allowed: string[] = [];
  for (const policy of policies) {
    const { metadata, spec } = policy;
    if (!spec?.policyTypes?.includes(direction)) continue;
    const selected = pods.filter(
      ({ namespace, labels }) => namespace === metadata.namespace && matchesSelector(spec.podSelector ?? {}, labels),
    );
    for (const pod of selected) isolated.add(pod);
    allowed.push(...buildRuleMatches(direction, policy, selected, pods));
  }
  const open = buildSetMatch(field, listAddresses(pods.filter((pod) => !isolated.has(pod))));
  const closed = [
    ...buildSetMatch(field, listAddresses([...isolated])),
    ...podRanges.map((range) => `${field} ${range}`),
  ];
  return [
    ...[...open, ...buildExemptMatches(direction, [...isolated]), ...allowed].map((match) => `${match} return`),
    ...closed.map((match) => `${match} ${REFUSE}`),
  ];
}

/**
 * Builds the hub's nftables rules that enforce NetworkPolicies, as one transaction. The rules see a packet after its
 * Service address has been translated. Replies pass, and so does a connection that was open before a policy changed.
 * Packets from the hub itself, such as probes and port-forwards, count as coming from the pod's node and are not
 * filtered.
 */
export function buildPolicyRuleset(network: PolicyNetwork): string {
  const replies = 'ct state established,related accept';
  const flow = 'ip saddr . ip daddr . meta l4proto . th dport';
  return [
    `add table ip ${POLICY_TABLE}`,
    `flush table ip ${POLICY_TABLE}`,
    `table ip ${POLICY_TABLE} {`,
    `  set ${REFUSED_SET} {`,
    '    type ipv4_addr . ipv4_addr . inet_proto . inet_service; flags dynamic, timeout; timeout 1h; size 65535;',
    '  }',
    ...formatChain('refuse', undefined, [`ct state new update @${REFUSED_SET} { ${flow} }`, 'drop']),
    ...formatChain('leaving', undefined, buildDirectionRules('Egress', network)),
    ...formatChain('entering', undefined, buildDirectionRules('Ingress', network)),
    ...formatChain('routed', 'filter hook forward priority 10', [
      replies,
      `ip saddr ${network.clients} accept`,
      'jump leaving',
      'jump entering',
    ]),
    ...formatChain('to_hub', 'filter hook input priority 10', [replies, 'jump leaving']),
    '}',
    '',
  ].join('\n');
}
