import type { KubeObject } from '../../kube/objects';
import type { PersistentVolumeClaim, Secret } from '../../kube/resources';
import { parseQuantity } from '../../lib/api/schema/quantity';
import { CLUSTER_LABEL } from '../../lib/api/v1/names';

export interface RetainedObject {
  readonly kind: string;
  readonly name: string;
  /** A claim's capacity, a Secret's data, or the capacity of all claims in a namespace. */
  readonly bytes?: number;
  readonly createdAt?: string;
}

export function clusterOf({ metadata }: KubeObject): string | undefined {
  return metadata.labels?.[CLUSTER_LABEL];
}

/** What has an owner goes with it. */
export function isRetained({ metadata }: KubeObject): boolean {
  return !metadata.ownerReferences?.length && !metadata.deletionTimestamp;
}

export function retainedFor<T extends KubeObject>(cluster: string, objects: readonly T[]): T[] {
  return objects.filter((object) => clusterOf(object) === cluster && isRetained(object));
}

/** A copy that a person has made of one may have its labels, but not its name. */
export function instanceClaimsOf(cluster: string, claims: readonly PersistentVolumeClaim[]): PersistentVolumeClaim[] {
  return retainedFor(cluster, claims).filter((claim) => claim.metadata.name === `data-${cluster}-${ordinalOf(claim)}`);
}

export function ordinalOf({ metadata }: PersistentVolumeClaim): number {
  return Number(/-(\d+)$/.exec(metadata.name)?.[1] ?? 0);
}

/** A claim that was never bound takes no room. */
export function capacityOf({ status }: PersistentVolumeClaim): number {
  return parseQuantity(status?.capacity?.storage ?? 0);
}

export function described({ kind = '', metadata }: KubeObject, bytes?: number): RetainedObject {
  return { kind, name: metadata.name, bytes, createdAt: metadata.creationTimestamp };
}

export function ofClaim(claim: PersistentVolumeClaim): RetainedObject {
  return described(claim, capacityOf(claim));
}

export function ofSecret(secret: Secret): RetainedObject {
  const sizes = Object.values(secret.data ?? {}).map((value) => Buffer.byteLength(value, 'base64'));
  return described(
    secret,
    sizes.reduce((sum, size) => sum + size, 0),
  );
}
