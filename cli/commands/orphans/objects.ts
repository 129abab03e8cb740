import type { KubeObject } from '../../../kube/objects';
import type { PersistentVolumeClaim, Secret } from '../../../kube/resources';
import { parseQuantity } from '../../../lib/api/schema/quantity';
import { CLUSTER_LABEL } from '../../../lib/api/v1/names';

export interface RetainedObject {
  readonly kind: string;
  readonly name: string;
  /** A claim's capacity, a Secret's data, or the capacity of all claims in a namespace. */
  readonly bytes?: number;
  readonly createdAt?: string;
}

export function getClusterName({ metadata }: KubeObject): string | undefined {
  return metadata.labels?.[CLUSTER_LABEL];
}

/** What has an owner goes with it. */
export function isRetained({ metadata }: KubeObject): boolean {
  return !metadata.ownerReferences?.length && !metadata.deletionTimestamp;
}

export function filterRetained<T extends KubeObject>(cluster: string, objects: readonly T[]): T[] {
  return objects.filter((object) => getClusterName(object) === cluster && isRetained(object));
}

/** A copy that a person has made of one may have its labels, but not its name. */
export function findInstancePvcs(cluster: string, pvcs: readonly PersistentVolumeClaim[]): PersistentVolumeClaim[] {
  return filterRetained(cluster, pvcs).filter((pvc) => pvc.metadata.name === `data-${cluster}-${parsePvcOrdinal(pvc)}`);
}

export function parsePvcOrdinal({ metadata }: PersistentVolumeClaim): number {
  return Number(/-(\d+)$/.exec(metadata.name)?.[1] ?? 0);
}

/** A claim that was never bound takes no room. */
export function getCapacity({ status }: PersistentVolumeClaim): number {
  return parseQuantity(status?.capacity?.storage ?? 0);
}

export function describeObject({ kind = '', metadata }: KubeObject, bytes?: number): RetainedObject {
  return { kind, name: metadata.name, bytes, createdAt: metadata.creationTimestamp };
}

export function describePvc(pvc: PersistentVolumeClaim): RetainedObject {
  return describeObject(pvc, getCapacity(pvc));
}

export function describeSecret(secret: Secret): RetainedObject {
  const sizes = Object.values(secret.data ?? {}).map((value) => Buffer.byteLength(value, 'base64'));
  return describeObject(
    secret,
    sizes.reduce((sum, size) => sum + size, 0),
  );
}
