import { BlockList, isIPv6 } from 'node:net';
import type { LabelSelector, NetworkPolicy, NetworkPolicyPeer, NetworkPolicyPort } from '../../kube/resources';

/** One end of a connection: a pod or, if `namespace` is missing, an address outside the pod network. */
export interface Endpoint {
  readonly ip: string;
  readonly namespace?: string;
  readonly namespaceLabels?: Record<string, string>;
  readonly labels?: Record<string, string>;
  readonly namedPorts?: Record<string, number>;
}

export interface Flow {
  readonly from: Endpoint;
  readonly to: Endpoint;
  readonly port: number;
  readonly protocol?: string;
}

/** Whether Kubernetes' NetworkPolicy semantics let a connection out of its source and into its destination. */
export function permits(policies: readonly NetworkPolicy[], flow: Flow): boolean {
  return passes(policies, flow, 'Egress') && passes(policies, flow, 'Ingress');
}

function passes(policies: readonly NetworkPolicy[], flow: Flow, direction: 'Ingress' | 'Egress'): boolean {
  const [own, other] = direction === 'Egress' ? [flow.from, flow.to] : [flow.to, flow.from];
  const isolating = policies.filter(
    ({ metadata, spec }) =>
      metadata.namespace === own.namespace &&
      spec?.policyTypes?.includes(direction) &&
      selects(spec.podSelector ?? {}, own.labels),
  );
  const rules = isolating.flatMap(({ spec }) =>
    direction === 'Egress'
      ? (spec?.egress ?? []).map(({ to, ports }) => ({ peers: to, ports }))
      : (spec?.ingress ?? []).map(({ from, ports }) => ({ peers: from, ports })),
  );
  return (
    isolating.length === 0 ||
    rules.some(
      ({ peers, ports }) =>
        anyOrNone(peers, (peer) => isPeer(peer, other, own.namespace)) &&
        anyOrNone(ports, (port) => isPort(port, flow)),
    )
  );
}

/** A missing or empty list restricts nothing. */
function anyOrNone<T>(items: T[] | undefined, test: (item: T) => boolean): boolean {
  return !items?.length || items.some(test);
}

function isPeer(peer: NetworkPolicyPeer, endpoint: Endpoint, policyNamespace: string | undefined): boolean {
  const { ipBlock, namespaceSelector, podSelector = {} } = peer;
  if (ipBlock)
    return isInCidr(endpoint.ip, ipBlock.cidr) && !ipBlock.except?.some((cidr) => isInCidr(endpoint.ip, cidr));
  if (!endpoint.namespace) return false;
  const namespaceLabels = { ...endpoint.namespaceLabels, 'kubernetes.io/metadata.name': endpoint.namespace };
  const inNamespace = namespaceSelector
    ? selects(namespaceSelector, namespaceLabels)
    : endpoint.namespace === policyNamespace;
  return inNamespace && selects(podSelector, endpoint.labels);
}

function isPort({ port, endPort, protocol = 'TCP' }: NetworkPolicyPort, flow: Flow): boolean {
  if (protocol !== (flow.protocol ?? 'TCP')) return false;
  if (port === undefined) return true;
  if (typeof port === 'string') return flow.to.namedPorts?.[port] === flow.port;
  return flow.port >= port && flow.port <= (endPort ?? port);
}

function selects({ matchLabels = {}, matchExpressions = [] }: LabelSelector, labels: Endpoint['labels'] = {}): boolean {
  return (
    Object.entries(matchLabels).every(([key, value]) => labels[key] === value) &&
    matchExpressions.every(({ key, operator, values }) => {
      const value = labels[key];
      const found = value !== undefined && (values?.includes(value) ?? true);
      return operator === 'In' || operator === 'Exists' ? found : !found;
    })
  );
}

function isInCidr(ip: string, cidr: string): boolean {
  const [network = '', prefix] = cidr.split('/');
  const block = new BlockList();
  block.addSubnet(network, Number(prefix), isIPv6(network) ? 'ipv6' : 'ipv4');
  return block.check(ip, isIPv6(ip) ? 'ipv6' : 'ipv4');
}
