import path from 'node:path';
import type { Pod, PodSpec } from '../../kube/resources';
import { ipv6Address } from '../network/addresses';
import type { Data, ValueSources } from './container-environment';
import type { NodeContext } from './context';
import type { Machine } from './machine';

/** With the value `IPv6`, a pod of an isolated sandbox is known by an IPv6 address alone. */
export const IP_FAMILY_ANNOTATION = 'sandbox.howdah/ip-family';

function decodeData(binary: Record<string, string> = {}, text: Record<string, string> = {}): Data {
  return new Map([
    ...Object.entries(binary).map(([key, value]) => [key, Buffer.from(value, 'base64')] as const),
    ...Object.entries(text).map(([key, value]) => [key, Buffer.from(value)] as const),
  ]);
}

/** Returns a short ID. It must be short, because it is part of the paths of Unix sockets in the pod's volumes. */
export function podId({ metadata }: Pod): string {
  return (metadata.uid ?? '').replaceAll('-', '').slice(0, 10);
}

/** A pod as its node last saw it, with the address and the folder that the pod has on this machine. */
export class LocalPod implements ValueSources {
  readonly id: string;
  readonly folder: string;

  constructor(
    readonly context: NodeContext,
    readonly machine: Machine,
    readonly address: string,
    public pod: Pod,
  ) {
    this.id = podId(pod);
    this.folder = path.join(context.sandbox.layout.pods, this.id);
  }

  get spec(): PodSpec {
    return this.pod.spec ?? { containers: [] };
  }

  /** The address in the pod's status. An IPv6 pod uses `address` only for outgoing IPv4 connections, as on EKS. */
  get podIP(): string {
    const isolated = this.context.sandbox.network === 'isolated';
    const ipv6 = isolated && this.pod.metadata.annotations?.[IP_FAMILY_ANNOTATION] === 'IPv6';
    return ipv6 ? ipv6Address(this.address) : this.address;
  }

  get namespace(): string {
    return this.pod.metadata.namespace ?? '';
  }

  /** The path of a file that the stand-in keeps for a container. Volume names have no dot, so they cannot collide. */
  file(container: string, kind: string): string {
    return path.join(this.folder, `${container}.${kind}`);
  }

  secret(name: string): Data | undefined {
    const secret = this.context.secrets.get({ namespace: this.namespace, name });
    return secret && decodeData(secret.data);
  }

  configMap(name: string): Data | undefined {
    const configMap = this.context.configMaps.get({ namespace: this.namespace, name });
    return configMap && decodeData(configMap.binaryData, configMap.data);
  }

  field(fieldPath: string): string {
    return resolvePodField(this.pod, { pod: this.podIP, host: this.context.sandbox.addresses.controlPlane }, fieldPath);
  }
}

interface PodAddresses {
  readonly pod: string;
  readonly host: string;
}

function formatMap(map: Record<string, string> = {}): string {
  return Object.keys(map)
    .sort()
    .map((key) => `${key}=${JSON.stringify(map[key])}`)
    .join('\n');
}

/** The value of a `fieldRef`. */
function resolvePodField({ metadata, spec }: Pod, addresses: PodAddresses, fieldPath: string): string {
  const [, map, key] = /^metadata\.(labels|annotations)\['(.+)'\]$/.exec(fieldPath) ?? [];
  if (key) return metadata[map as 'labels' | 'annotations']?.[key] ?? '';
  const fields: Record<string, string | undefined> = {
    'metadata.name': metadata.name,
    'metadata.namespace': metadata.namespace,
    'metadata.uid': metadata.uid,
    'metadata.labels': formatMap(metadata.labels),
    'metadata.annotations': formatMap(metadata.annotations),
    'spec.nodeName': spec?.nodeName,
    'spec.serviceAccountName': spec?.serviceAccountName,
    'status.podIP': addresses.pod,
    'status.podIPs': addresses.pod,
    'status.hostIP': addresses.host,
    'status.hostIPs': addresses.host,
  };
  const value = fields[fieldPath];
  if (value === undefined) throw new Error(`The sandbox does not implement the field ${fieldPath}.`);
  return value;
}
