import type { KubeObject } from '../../../kube/objects';
import type { Cluster } from '../../../lib/api/v1/cluster/kind';
import { CLUSTER_LABEL, MANAGED_BY, MANAGED_BY_LABEL } from '../../../lib/api/v1/names';
import { claimOrdinal } from '../names';

/** What a new Lease may say: that the cluster is to be created, or that its record is lost. */
export type Origin = 'new' | 'existed' | 'claims-going';

export function isOwnClaim(cluster: string, { metadata: { name, labels } }: KubeObject): boolean {
  const labelled = labels?.[CLUSTER_LABEL] === cluster && labels[MANAGED_BY_LABEL] === MANAGED_BY;
  return labelled && claimOrdinal(cluster, name) !== undefined;
}

/** The claims that the first `pods` instances would mount, although they were not made for this cluster. */
export function foreignClaims<T extends KubeObject>(cluster: string, pods: number, claims: readonly T[]): T[] {
  return claims.filter(
    (claim) => (claimOrdinal(cluster, claim.metadata.name) ?? pods) < pods && !isOwnClaim(cluster, claim),
  );
}

/**
 * Permission to create a cluster is given once. Given again, it would let an empty instance replace one with data.
 * Retained Secrets are no sign of data: they hold none, and stay when a person deletes the claims to start afresh.
 *
 * @param claims Every claim that has one of the cluster's names, from the API server and not from a cache, like `statefulSet`.
 */
export function originOf(cluster: Cluster, claims: readonly KubeObject[], statefulSet: KubeObject | undefined): Origin {
  const { metadata, status } = cluster;
  const started = statefulSet?.metadata.ownerReferences?.some(({ uid }) => uid === metadata.uid);
  if (started || status?.version !== undefined || status?.primary !== undefined) return 'existed';
  const own = claims.filter((claim) => isOwnClaim(metadata.name, claim));
  if (own.length === 0) return 'new';
  return own.every((claim) => claim.metadata.deletionTimestamp) ? 'claims-going' : 'existed';
}
