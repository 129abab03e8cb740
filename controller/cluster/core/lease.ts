import type { KubeObject } from '../../../kube/objects';
import { Lease, StatefulSet } from '../../../kube/resources';
import type { Cluster } from '../../../lib/api/v1/cluster/kind';
import { clusterChildNames } from '../../../lib/api/v1/names';
import { buildInitialRecord, type ClusterRecord, RECORD_ANNOTATION } from '../../../lib/api/wire/record';
import { again, type Outcome } from '../../runtime';
import { childMetadata, type ClusterKey } from '../model/names';
import { child, fetchOne, type Run } from '../model/run';
import { fetchClaims, isOwnClaim, refuseForeignClaims } from './storage/pvcs';

/** With no record, the agents rebuild it from the copies on their volumes. */
function buildLease(cluster: ClusterKey, record?: ClusterRecord): Lease {
  const annotations = record && { [RECORD_ANNOTATION]: JSON.stringify(record) };
  return { metadata: { ...childMetadata(cluster, cluster.name), annotations }, spec: {} };
}

/** What a new Lease may say: that the cluster is to be created, or that its record is lost. */
export type Origin = 'new' | 'existed' | 'claims-going';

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

/** The Lease is only ever created here. What it holds is the agents' from then on. */
export async function reconcileLease(run: Run, cluster: ClusterKey): Promise<Outcome | void> {
  const existing = child(run, Lease, cluster.name) ?? (await fetchOne(run, Lease, cluster.name));
  if (!existing) return createLease(run, cluster);
  await run.children.ensure(Lease, buildLease(cluster), { retain: true });
}

async function createLease(run: Run, cluster: ClusterKey): Promise<Outcome | void> {
  const statefulSet = await fetchOne(run, StatefulSet, clusterChildNames(cluster.name).statefulSet);
  const claims = await fetchClaims(run);
  const origin = originOf(run.object, claims, statefulSet);
  if (origin === 'claims-going') return again(1000);
  if (origin === 'new') {
    // A person may yet label such a claim as ours, and no permission to start empty must be left lying about then.
    refuseForeignClaims(cluster, run.object.spec.instances, claims);
    await run.children.ensure(Lease, buildLease(cluster, buildInitialRecord()), { retain: true });
    run.event('Normal', 'Bootstrapping', 'No volume holds data of this cluster, so its first instance creates it.');
  } else {
    await run.children.ensure(Lease, buildLease(cluster), { retain: true });
    run.event('Warning', 'RecordLost', 'The Lease was gone. The instances rebuild its record from their volumes.');
  }
}
