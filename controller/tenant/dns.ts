import type { NetworkPolicyEgressRule, NetworkPolicyPeer } from '../../kube/resources';
import type { DnsPeer } from '../../lib/api/v1/platform/network';
import { namespaces, range, tcp } from './network-rules';

const NODE_LOCAL_DNS = '169.254.20.10';
/** Cloud DNS for GKE answers at the metadata server's address, whose other ports must stay closed. */
const GKE_RESOLVER = '169.254.169.254';

function dnsRule(to: NetworkPolicyPeer[], port: number): NetworkPolicyEgressRule {
  return { to, ports: [{ protocol: 'UDP', port }, ...tcp(port)] };
}

/**
 * The places where Kubernetes' common distributions answer DNS queries.
 *
 * @param serviceAddresses are those of the Service `kube-dns`. NodeLocal DNSCache answers there too, untranslated.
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
