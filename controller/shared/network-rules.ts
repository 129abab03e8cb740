// The building blocks of the network policies of a tenant and of its databases.
import type { NetworkPolicyEgressRule, NetworkPolicyPeer, NetworkPolicyPort } from '../../kube/resources';
import { type DnsPeer, toCidr } from '../../lib/api/v1/platform/network';
import { MONITORING_LABEL } from '../../lib/api/v1/tenant/names';

/** Selects namespaces by the only label that the API server sets itself. */
export function buildNamespacePeer(...names: string[]): NetworkPolicyPeer {
  const values = [...new Set(names)];
  return { namespaceSelector: { matchExpressions: [{ key: 'kubernetes.io/metadata.name', operator: 'In', values }] } };
}

/** @param addresses A CIDR range or one IP address. */
export function buildCidrPeer(addresses: string, except: string[] = []): NetworkPolicyPeer {
  return { ipBlock: { cidr: toCidr(addresses), ...(except.length > 0 && { except }) } };
}

/** Ports are always numbers, because OpenShift's network plugin drops a rule that names one. */
export function buildTcpPorts(...ports: number[]): NetworkPolicyPort[] {
  return [...new Set(ports)].map((port) => ({ protocol: 'TCP', port }));
}

/** The namespaces whose pods may scrape metrics. */
export const SCRAPER_PEERS: NetworkPolicyPeer[] = [
  buildNamespacePeer('monitoring'),
  { namespaceSelector: { matchLabels: { [MONITORING_LABEL]: 'true' } } },
];

const NODE_LOCAL_DNS = '169.254.20.10';
/** Cloud DNS for GKE answers at the metadata server's address, whose other ports must stay closed. */
const GKE_RESOLVER = '169.254.169.254';

function buildDnsRule(to: NetworkPolicyPeer[], port: number): NetworkPolicyEgressRule {
  return { to, ports: [{ protocol: 'UDP', port }, ...buildTcpPorts(port)] };
}

/**
 * Allows the places where Kubernetes' common distributions answer DNS queries.
 *
 * @param serviceAddresses The addresses of the Service `kube-dns`. NodeLocal DNSCache also answers there, without NAT.
 */
export function buildDefaultDnsRules(serviceAddresses: readonly string[]): NetworkPolicyEgressRule[] {
  const clusterDns = {
    ...buildNamespacePeer('kube-system'),
    podSelector: { matchExpressions: [{ key: 'k8s-app', operator: 'In', values: ['kube-dns', 'node-local-dns'] }] },
  };
  const openShiftDns = {
    ...buildNamespacePeer('openshift-dns'),
    podSelector: { matchLabels: { 'dns.operator.openshift.io/daemonset-dns': 'default' } },
  };
  const addresses = [NODE_LOCAL_DNS, GKE_RESOLVER, ...serviceAddresses].map((address) => buildCidrPeer(address));
  return [buildDnsRule([clusterDns, ...addresses], 53), buildDnsRule([openShiftDns], 5353)];
}

/** The rule for one of the platform's `dnsPeers`. */
export function buildDnsPeerRule({ namespace = '', labels = {}, address, port }: DnsPeer): NetworkPolicyEgressRule {
  const pods = Object.keys(labels).length > 0 && { podSelector: { matchLabels: labels } };
  return buildDnsRule(
    [address === undefined ? { ...buildNamespacePeer(namespace), ...pods } : buildCidrPeer(address)],
    port,
  );
}

/** The policy that denies by default. */
export const DEFAULT_POLICY_NAME = 'howdah-default';
