// The parts that the network policies of a tenant and of its databases are made of.
import type { NetworkPolicyPeer, NetworkPolicyPort } from '../../kube/resources';
import { asRange } from '../../lib/api/v1/platform/network';
import { MONITORING_LABEL } from '../../lib/api/v1/tenant/names';

/** By the one label that the API server sets itself. */
export function namespaces(...names: string[]): NetworkPolicyPeer {
  const values = [...new Set(names)];
  return { namespaceSelector: { matchExpressions: [{ key: 'kubernetes.io/metadata.name', operator: 'In', values }] } };
}

/** @param addresses is a CIDR range or one IP address. */
export function range(addresses: string, except: string[] = []): NetworkPolicyPeer {
  return { ipBlock: { cidr: asRange(addresses), ...(except.length > 0 && { except }) } };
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
