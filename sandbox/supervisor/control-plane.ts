import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { credentialFiles, kubeconfigPath } from '../credentials';
import { ports } from '../network/addresses';
import type { Sandbox } from '../settings';
import { type DaemonSpec, formatFlags } from './daemon';

const auditPolicy = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  omitStages: ['RequestReceived'],
  rules: [
    // Access and token reviews change nothing, although they are sent as POST.
    { level: 'None', resources: [{ group: 'authorization.k8s.io' }, { group: 'authentication.k8s.io' }] },
    { level: 'Metadata', verbs: ['create', 'update', 'patch', 'delete', 'deletecollection'] },
  ],
};

const disabledControllers = [
  // This controller needs a heartbeat from each node, and an idle sandbox should write nothing.
  'node-lifecycle-controller',
  // The stand-in evaluates the selectors of Services itself.
  'endpoints-controller',
  'endpointslice-mirroring-controller',
];

/**
 * In an isolated network the API server has no route to Services, so it calls a webhook at a pod address from an
 * EndpointSlice. On loopback it can reach Services, and it refuses the pods' loopback addresses as endpoints.
 */
const usesEndpointSlices = ({ network }: Sandbox): boolean => network === 'isolated';

/** Memory is cheaper than the processor time that Go's collector takes at its default. */
const env = { GOGC: '200' };

const etcdUrl = ({ addresses }: Sandbox): string => `https://${addresses.controlPlane}:${ports.etcd}`;

type EtcdMember = Record<'data-dir' | 'initial-advertise-peer-urls' | 'initial-cluster', string>;

/** The options on which etcd and the tool that creates its data must agree. */
export function etcdMember({ layout, addresses }: Sandbox): EtcdMember {
  const peerUrl = `https://${addresses.controlPlane}:${ports.etcdPeer}`;
  return {
    'data-dir': path.join(layout.private, 'etcd'),
    'initial-advertise-peer-urls': peerUrl,
    'initial-cluster': `default=${peerUrl}`,
  };
}

export function etcdDaemon(sandbox: Sandbox): DaemonSpec {
  const { layout, tools } = sandbox;
  const { ca, certificate, key } = credentialFiles(layout);
  const member = etcdMember(sandbox);
  const options = formatFlags({
    ...member,
    'unsafe-no-fsync': true,
    'listen-client-urls': etcdUrl(sandbox),
    'advertise-client-urls': etcdUrl(sandbox),
    'listen-peer-urls': member['initial-advertise-peer-urls'],
    // Every user of the machine can reach a loopback address.
    'client-cert-auth': true,
    'trusted-ca-file': ca,
    'cert-file': certificate,
    'key-file': key,
    'peer-client-cert-auth': true,
    'peer-trusted-ca-file': ca,
    'peer-cert-file': certificate,
    'peer-key-file': key,
  });
  return { name: 'etcd', command: [tools.etcd, ...options], env };
}

export function apiServerDaemon(sandbox: Sandbox): DaemonSpec {
  const { layout, addresses, tools } = sandbox;
  const { ca, certificate, key, serviceAccountKey, tokens } = credentialFiles(layout);
  const policyFile = path.join(layout.private, 'audit-policy.json');
  writeFileSync(policyFile, JSON.stringify(auditPolicy));
  const options = formatFlags({
    'bind-address': addresses.controlPlane,
    'advertise-address': addresses.controlPlane,
    'secure-port': ports.apiServer,
    'tls-cert-file': certificate,
    'tls-private-key-file': key,
    'etcd-servers': etcdUrl(sandbox),
    'etcd-cafile': ca,
    'etcd-certfile': certificate,
    'etcd-keyfile': key,
    'kubelet-certificate-authority': ca,
    'kubelet-client-certificate': certificate,
    'kubelet-client-key': key,
    'kubelet-preferred-address-types': 'InternalIP',
    'token-auth-file': tokens,
    'authorization-mode': 'RBAC',
    'service-account-issuer': 'https://kubernetes.default.svc',
    'service-account-key-file': serviceAccountKey,
    'service-account-signing-key-file': serviceAccountKey,
    'service-cluster-ip-range': addresses.serviceRange,
    'enable-aggregator-routing': usesEndpointSlices(sandbox),
    'endpoint-reconciler-type': 'none',
    'enable-admission-plugins': 'OwnerReferencesPermissionEnforcement',
    // This plugin taints each new node, and only the node lifecycle controller would remove the taint.
    'disable-admission-plugins': 'TaintNodesByCondition',
    // SizeBasedListCostEstimate needs a newer etcd than Debian's. APIServerIdentity renews a Lease every ten seconds.
    'feature-gates': 'SizeBasedListCostEstimate=false,APIServerIdentity=false',
    'audit-policy-file': policyFile,
    'audit-log-path': layout.auditLog,
    profiling: false,
  });
  return { name: 'api-server', command: [tools.apiServer, ...options], env };
}

const singleInstanceOptions = { 'leader-elect': false, 'secure-port': 0, 'kube-api-qps': 200, 'kube-api-burst': 400 };

function controllerManagerDaemon(sandbox: Sandbox): DaemonSpec {
  const { layout, tools } = sandbox;
  const disabled = [...disabledControllers, ...(usesEndpointSlices(sandbox) ? [] : ['endpointslice-controller'])];
  const { ca, serviceAccountKey } = credentialFiles(layout);
  const options = formatFlags({
    ...singleInstanceOptions,
    kubeconfig: kubeconfigPath(layout, 'controller-manager'),
    controllers: ['*', ...disabled.map((name) => `-${name}`)].join(','),
    'root-ca-file': ca,
    'service-account-private-key-file': serviceAccountKey,
    'flex-volume-plugin-dir': path.join(layout.private, 'flex-volumes'),
  });
  return { name: 'controller-manager', command: [tools.controllerManager, ...options], env };
}

function schedulerDaemon({ layout, tools }: Sandbox): DaemonSpec {
  const options = formatFlags({ ...singleInstanceOptions, kubeconfig: kubeconfigPath(layout, 'scheduler') });
  return { name: 'scheduler', command: [tools.scheduler, ...options], env };
}

function nodeDaemon({ layout, tools }: Sandbox): DaemonSpec {
  return { name: 'node', command: [tools.node, path.join(layout.programs, 'node.js'), layout.folder] };
}

export function controlPlaneDaemons(sandbox: Sandbox): DaemonSpec[] {
  return [etcdDaemon, apiServerDaemon, controllerManagerDaemon, schedulerDaemon, nodeDaemon].map((daemon) =>
    daemon(sandbox),
  );
}
