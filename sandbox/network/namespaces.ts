import { existsSync, readdirSync } from 'node:fs';
import { type Command, run } from '../process/run';
import type { Sandbox } from '../settings';
import { ipv6Address } from './addresses';

const NAMESPACES = '/run/netns';

/** The network namespace that routes between all the others, and in which the control plane runs. */
export const HUB = 'hub';
/** The network namespace in which commands and tests run. */
export const CLIENTS = 'clients';

const namespaceName = ({ id }: Sandbox, host: string): string => `howdah-${id}-${host}`;

/** Wraps `command` so that it runs on one host of the sandbox's network. On loopback, every host is this machine. */
export function onHost(sandbox: Sandbox, host: string, command: Command): Command {
  if (sandbox.network === 'loopback') return command;
  return ['nsenter', `--net=${NAMESPACES}/${namespaceName(sandbox, host)}`, '--', ...command];
}

export function isolationTools({ tools }: Sandbox): { ip: string; nft: string } {
  if (!tools.isolation) throw new Error('This needs an isolated network. Start the sandbox with `up --isolated`.');
  return tools.isolation;
}

async function runIpBatch(sandbox: Sandbox, host: string, lines: string[]): Promise<void> {
  await run(onHost(sandbox, host, [isolationTools(sandbox).ip, '-batch', '-']), { input: `${lines.join('\n')}\n` });
}

/** The hub's end of the link to an address. */
const linkName = (address: string): string => `v${address.split('.').slice(2).join('-')}`;

/** Creates a network namespace with one address, and one link: to the hub. */
export async function addHost(sandbox: Sandbox, host: string, address: string): Promise<void> {
  const name = namespaceName(sandbox, host);
  const gateway = sandbox.addresses.controlPlane;
  const link = linkName(address);
  await removeHost(sandbox, host, address);
  await run([isolationTools(sandbox).ip, 'netns', 'add', name]);
  await runIpBatch(sandbox, HUB, [
    `link add ${link} type veth peer name eth0 netns ${name}`,
    `link set ${link} up`,
    `route add ${address}/32 dev ${link} src ${gateway}`,
  ]);
  await runIpBatch(sandbox, host, [
    'link set lo up',
    `address add ${address}/32 dev eth0`,
    'link set eth0 up',
    `route add default via ${gateway} dev eth0 onlink`,
  ]);
}

/**
 * Gives IPv6 addresses to a host, the hub and the clients. This is a separate step, so that everything else works on a
 * machine without IPv6.
 */
export async function addIpv6(sandbox: Sandbox, host: string, address: string): Promise<void> {
  const { controlPlane, clients } = sandbox.addresses;
  const hub = ipv6Address(controlPlane);
  const hosts = { [CLIENTS]: clients, [host]: address };
  await run(onHost(sandbox, HUB, ['sh', '-ec', 'echo 1 >/proc/sys/net/ipv6/conf/all/forwarding']));
  for (const [name, own] of Object.entries(hosts)) {
    await runIpBatch(sandbox, HUB, [
      `address replace ${hub}/128 dev lo nodad`,
      `address replace fe80::1/64 dev ${linkName(own)} nodad`,
      `route replace ${ipv6Address(own)}/128 dev ${linkName(own)}`,
    ]);
    await runIpBatch(sandbox, name, [
      `address replace ${ipv6Address(own)}/128 dev eth0 nodad`,
      'route replace ::/0 via fe80::1 dev eth0',
    ]);
  }
}

export async function removeHost(sandbox: Sandbox, host: string, address: string): Promise<void> {
  const name = namespaceName(sandbox, host);
  if (!existsSync(`${NAMESPACES}/${name}`)) return;
  // The kernel would remove the link with the namespace, but only later. The link may never have been created.
  await runIpBatch(sandbox, HUB, [`link delete ${linkName(address)}`]).catch(() => undefined);
  await run([isolationTools(sandbox).ip, 'netns', 'delete', name]);
}

export async function createNetwork(sandbox: Sandbox): Promise<void> {
  const { controlPlane, clients, prefix } = sandbox.addresses;
  await run([isolationTools(sandbox).ip, 'netns', 'add', namespaceName(sandbox, HUB)]);
  await runIpBatch(sandbox, HUB, [
    'link set lo up',
    `address add ${controlPlane}/32 dev lo`,
    // Packets to a pod that is gone vanish, as they do on most real pod networks.
    `route add blackhole ${prefix}.0.0/16`,
  ]);
  // These sysctls are per namespace, but some of them start as copies of the machine's values.
  const settings = 'cd /proc/sys/net/ipv4; echo 1 >ip_forward; echo 0 | tee conf/*/arp_ignore conf/*/rp_filter';
  await run(onHost(sandbox, HUB, ['sh', '-ec', settings]));
  await addHost(sandbox, CLIENTS, clients);
}

export async function removeNetwork(sandbox: Sandbox): Promise<void> {
  if (sandbox.network === 'loopback' || !existsSync(NAMESPACES)) return;
  for (const name of readdirSync(NAMESPACES)) {
    if (name.startsWith(namespaceName(sandbox, ''))) await run([isolationTools(sandbox).ip, 'netns', 'delete', name]);
  }
}
