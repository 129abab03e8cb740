import path from 'node:path';
import { applyObjects } from '../kubectl';
import { guestAddresses, ports } from '../network/addresses';
import { HUB, isolationTools, onHost } from '../network/namespaces';
import { ProcessRecords } from '../process/records';
import { run } from '../process/run';
import type { Sandbox } from '../settings';
import { formatFlags } from '../supervisor/daemon';
import { ensureTool } from '../tools/install';
import { MAC_ADDRESS } from './emulator';
import { startInHub } from './hub';
import { DNS_ADDRESS } from './node-files';

/** The hub's end of the link to the guest. */
export const TAP = 'guest';

const DNS = 'guest-dns';

/** Installs dnsmasq if needed, and returns its path. */
export async function ensureDnsServer(): Promise<string> {
  return path.join(await ensureTool({ name: 'dnsmasq', files: ['dnsmasq'], debian: ['dnsmasq-base'] }), 'dnsmasq');
}

/** The device outlives QEMU, so packets to a guest that has lost power vanish without an answer. */
async function addLink(sandbox: Sandbox): Promise<void> {
  const { controlPlane } = sandbox.addresses;
  const { node, podRange } = guestAddresses(sandbox.addresses);
  const { ip } = isolationTools(sandbox);
  if ((await run(onHost(sandbox, HUB, [ip, '-oneline', 'link']))).includes(` ${TAP}:`)) return;
  const lines = [
    `tuntap add ${TAP} mode tap`,
    `link set ${TAP} up`,
    // The entry is permanent, because with ARP the hub would tell senders that a dead guest is unreachable.
    `neighbour add ${node} lladdr ${MAC_ADDRESS} dev ${TAP} nud permanent`,
    `route add ${node}/32 dev ${TAP} src ${controlPlane}`,
    `route add ${podRange} via ${node} dev ${TAP} onlink src ${controlPlane}`,
    `address add ${DNS_ADDRESS}/32 dev lo`,
  ];
  await run(onHost(sandbox, HUB, [ip, '-batch', '-']), { input: `${lines.join('\n')}\n` });
}

/** Starts dnsmasq, which answers from the hosts files of the stand-in nodes and asks no other server. */
async function startDns(sandbox: Sandbox): Promise<void> {
  if (new ProcessRecords(sandbox.layout.processes).findPid(DNS) !== undefined) return;
  const options = formatFlags({
    'conf-file': '/dev/null',
    hostsdir: sandbox.layout.hosts,
    'listen-address': DNS_ADDRESS,
    local: '/#/',
  });
  const switches = ['--no-daemon', '--no-resolv', '--no-hosts', '--bind-interfaces'];
  startInHub(sandbox, DNS, [await ensureDnsServer(), ...options, ...switches]);
}

/** A real kubelet points its pods at the Service `kubernetes`, whose endpoint the sandbox's API server leaves unset. */
function publishApiServer(sandbox: Sandbox): Promise<void> {
  const slice = {
    apiVersion: 'discovery.k8s.io/v1',
    kind: 'EndpointSlice',
    metadata: { namespace: 'default', name: 'kubernetes', labels: { 'kubernetes.io/service-name': 'kubernetes' } },
    addressType: 'IPv4',
    endpoints: [{ addresses: [sandbox.addresses.controlPlane], conditions: { ready: true } }],
    ports: [{ name: 'https', port: ports.apiServer, protocol: 'TCP' }],
  };
  return applyObjects(sandbox, [slice]);
}

/** Gives the guest and its pods a link to the hub, cluster DNS and a route to the API server. This is idempotent. */
export async function connectGuest(sandbox: Sandbox): Promise<void> {
  await addLink(sandbox);
  await startDns(sandbox);
  await publishApiServer(sandbox);
}
