import { readFileSync } from 'node:fs';
import { credentialFiles, kubeconfigPath } from '../credentials';
import { guestAddresses } from '../network/addresses';
import type { Sandbox } from '../settings';

/** Only pods that tolerate this taint are scheduled on the guest. */
export const GUEST_TAINT = 'howdah.local/guest';

/** No pod tolerates this taint, so the scheduler picks the guest only for a pod that fits nowhere else. */
const LAST_CHOICE_TAINT = 'howdah.local/last-choice';

/** The address of NodeLocal DNSCache, which tenants' NetworkPolicies allow. The sandbox's hub holds this address. */
export const DNS_ADDRESS = '169.254.20.10';

const kubelet = {
  apiVersion: 'kubelet.config.k8s.io/v1beta1',
  kind: 'KubeletConfiguration',
  cgroupDriver: 'cgroupfs',
  containerRuntimeEndpoint: 'unix:///run/containerd/containerd.sock',
  runtimeRequestTimeout: '10m',
  tlsCertFile: '/etc/guest/tls.crt',
  tlsPrivateKeyFile: '/etc/guest/tls.key',
  // Only the API server has a certificate from this CA.
  authentication: { x509: { clientCAFile: '/etc/guest/ca.crt' }, webhook: { enabled: false } },
  authorization: { mode: 'AlwaysAllow' },
  clusterDomain: 'cluster.local',
  clusterDNS: [DNS_ADDRESS],
  resolvConf: '',
  registerWithTaints: [
    { key: GUEST_TAINT, effect: 'NoSchedule' },
    { key: LAST_CHOICE_TAINT, effect: 'PreferNoSchedule' },
  ],
};

/** Builds the configuration and credentials of the guest's kubelet, kube-proxy and CNI, by their path in /etc/guest. */
export function buildNodeFiles({ layout, addresses }: Sandbox): Record<string, string | Buffer> {
  const { podRange } = guestAddresses(addresses);
  const { ca, certificate, key } = credentialFiles(layout);
  const kubeProxy = {
    apiVersion: 'kubeproxy.config.k8s.io/v1alpha1',
    kind: 'KubeProxyConfiguration',
    mode: 'iptables',
    clientConnection: { kubeconfig: '/etc/guest/kubeconfig' },
    clusterCIDR: podRange,
    // This is GKE's setting, and the longest delay that Howdah allows for.
    iptables: { minSyncPeriod: '10s' },
  };
  const ipam = { type: 'host-local', subnet: podRange, routes: [{ dst: '0.0.0.0/0' }] };
  const podNetwork = {
    cniVersion: '1.0.0',
    name: 'pods',
    plugins: [{ type: 'bridge', bridge: 'cni0', isGateway: true, hairpinMode: true, ipam }],
  };
  return {
    'kubelet.json': JSON.stringify(kubelet),
    'kube-proxy.json': JSON.stringify(kubeProxy),
    'cni/pods.conflist': JSON.stringify(podNetwork),
    kubeconfig: readFileSync(kubeconfigPath(layout, 'node')),
    'ca.crt': readFileSync(ca),
    'tls.crt': readFileSync(certificate),
    'tls.key': readFileSync(key),
  };
}
