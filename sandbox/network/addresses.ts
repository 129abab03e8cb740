import { once } from 'node:events';
import net from 'node:net';

export const ports = {
  apiServer: 16443,
  etcd: 12379,
  etcdPeer: 12380,
  /** The port of the first node's kubelet. The other nodes use the ports that follow. */
  kubelet: 20250,
  git: 19418,
  store: 19000,
  syslog: 16514,
  redis: 16379,
  repoServer: 18081,
  repoServerMetrics: 18084,
} as const;

/** One sandbox's share of the address space: a /16. */
export interface Addresses {
  /** The first two bytes of every address. */
  readonly prefix: string;
  /** The control plane, the nodes and Argo CD listen here. */
  readonly controlPlane: string;
  /** In an isolated network, commands and tests connect from this address. */
  readonly clients: string;
  readonly serviceRange: string;
}

function buildAddresses(prefix: string): Addresses {
  return { prefix, controlPlane: `${prefix}.0.1`, clients: `${prefix}.0.2`, serviceRange: `${prefix}.128.0/17` };
}

/** No route leaves an isolated network, so all isolated sandboxes can use the same addresses. */
export const isolatedAddresses = buildAddresses('10.96');

export const POD_ADDRESS_COUNT = 126 * 250;

export function podAddress({ prefix }: Addresses, index: number): string {
  return `${prefix}.${1 + Math.floor(index / 250)}.${1 + (index % 250)}`;
}

/** The IPv6 address that goes with an address of an isolated network, written as short as it can be. */
export function ipv6Address(address: string): string {
  const [, , high, low] = address.split('.');
  return high === '0' ? `fd96::${low}` : `fd96::${high}:${low}`;
}

/** The address that the API server gives to its own Service, `kubernetes`: the first of the range. */
export function apiServiceAddress({ prefix }: Addresses): string {
  return `${prefix}.128.1`;
}

/** The address of the emulated machine that has a real kubelet, and the range of its pods. */
export function guestAddresses({ prefix }: Addresses): { node: string; podRange: string } {
  return { node: `${prefix}.0.3`, podRange: `${prefix}.127.0/24` };
}

/** Every address that `podAddress` can return, as nftables writes a range. */
export function podRange(addresses: Addresses): string {
  return `${podAddress(addresses, 0)}-${podAddress(addresses, POD_ADDRESS_COUNT - 1)}`;
}

export function apiServerUrl({ controlPlane }: Addresses): string {
  return `https://${controlPlane}:${ports.apiServer}`;
}

async function isFree(host: string, port: number): Promise<boolean> {
  const server = net.createServer().listen(port, host);
  try {
    await once(server, 'listening');
    await once(server.close(), 'close');
    return true;
  } catch {
    return false;
  }
}

/** Finds a /16 of 127.0.0.0/8 in which no other sandbox listens. The sandbox's ID decides where the search starts. */
export async function findFreeLoopbackAddresses(sandboxId: string): Promise<Addresses> {
  const first = 64;
  const count = 128;
  for (let step = 0; step < count; step++) {
    const addresses = buildAddresses(`127.${first + ((parseInt(sandboxId, 16) + step) % count)}`);
    if (await isFree(addresses.controlPlane, ports.etcd)) return addresses;
  }
  throw new Error(`Port ${ports.etcd} is taken on every loopback address. Stop the program that listens on it.`);
}
