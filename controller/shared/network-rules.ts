// The building blocks of the network policies of a tenant and of its databases.
import type { NetworkPolicyEgressRule, NetworkPolicyPeer, NetworkPolicyPort } from '../../kube/resources';
import { type DnsPeer, toCidr } from '../../lib/api/v1/platform/network';
import { MONITORING_LABEL } from '../../lib/api/v1/tenant/names';

/** Selects namespaces by the only label that the API server sets itself. */
export function namespaces(...names: string[]): NetworkPolicyPeer {
  const values = [...new Set(names)];
  return { namespaceSelector: { matchExpressions: [{ key: 'kubernetes.io/metadata.name', operator: 'In', values }] } };
}

/** @param addresses A CIDR range or one IP address. */
export function range(addresses: string, except: string[] = []): NetworkPolicyPeer {
  return { ipBlock: { cidr: toCidr(addresses), ...(except.length > 0 && { except }) } };
}

/** Ports are always numbers, because OpenShift's network plugin drops a rule that names one. */
export function tcp(...ports: number[]): NetworkPolicyPort[] {
  return [...new Set(ports)].map((port) => ({ protocol: 'TCP', port }));
}

/** The namespaces whose pods may scrape metrics. */
export const SCRAPERS: NetworkPolicyPeer[] = [
  namespaces('monitoring'),
  { namespaceSelector: { matchLabels: { [MONITORING_LABEL]: 'true' } } },
];

const NODE_LOCAL_DNS = '169.254.20.10';
/** Cloud DNS for GKE answers at the metadata server's address, whose other ports must stay closed. */
const GKE_RESOLVER = '169.254.169.254';

function dnsRule(to: NetworkPolicyPeer[], port: number): NetworkPolicyEgressRule {
  return { to, ports: [{ protocol: 'UDP', port }, ...tcp(port)] };
}

/**
 * Allows the places where Kubernetes' common distributions answer DNS queries.
 *
 * @param serviceAddresses The addresses of the Service `kube-dns`. NodeLocal DNSCache also answers there, without NAT.
 */
export function usualDnsRules(serviceAddresses: readonly string[]): NetworkPolicyEgressRule[] {
  const clusterDns = {
    ...namespaces('kube-system'),
    podSelector: { matchExpressions: [{ key: 'k8s-app', operator: 'In', values: ['kube-dns', 'node-local-dns'] }] },
  };
  const openShiftDns = {
    ...namespaces('openshift-dns'),
    podSelector: { matchLabels: { 'dns.operator.openshift.io/daemonset-dns': 'default' } },
  };
  const addresses = [NODE_LOCAL_DNS, GKE_RESOLVER, ...serviceAddresses].map((address) => range(address));
  return [dnsRule([clusterDns, ...addresses], 53), dnsRule([openShiftDns], 5353)];
}

/** The rule for one of the platform's `dnsPeers`. */
export function dnsPeerRule({ namespace = '', labels = {}, address, port }: DnsPeer): NetworkPolicyEgressRule {
  const pods = Object.keys(labels).length > 0 && { podSelector: { matchLabels: labels } };
  return dnsRule([address === undefined ? { ...namespaces(namespace), ...pods } : range(address)], port);
}

/** The policy that denies by default. */
export const DEFAULT_POLICY_NAME = 'howdah-default';
