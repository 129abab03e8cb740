import type { KubeObject } from '../../kube/objects';
import type { Cluster } from '../../lib/api/v1/cluster/kind';
import { CLUSTER_LABEL } from '../../lib/api/v1/names';

/** What a namespace holds of databases. */
export interface Holdings {
  readonly databases: readonly Cluster[];
  readonly claims: readonly KubeObject[];
  readonly backupKeys: readonly KubeObject[];
}

/**
 * What would be lost with the namespace though nobody asked to delete it, as kubectl names it. Only a database that
 * itself says `Delete` gives up its volumes, and none gives up a backup key.
 */
export function retainedData({ databases, claims, backupKeys }: Holdings): string[] {
  const retainedDatabases = databases.filter(({ spec }) => spec.deletionPolicy !== 'Delete');
  const retainedClaims = claims.filter((claim) => isRetainedClaim(claim, databases));
  return [...names('pgcluster', retainedDatabases), ...names('pvc', retainedClaims), ...names('secret', backupKeys)];
}

export function isRetainedClaim({ metadata: { labels } }: KubeObject, databases: readonly Cluster[]): boolean {
  return !databases.some(
    ({ metadata, spec }) => spec.deletionPolicy === 'Delete' && metadata.name === labels?.[CLUSTER_LABEL],
  );
}

function names(kind: string, objects: readonly KubeObject[]): string[] {
  return objects.map(({ metadata }) => `${kind}/${metadata.name}`).sort();
}

const MOST_NAMED = 20;

export function describeRetainedData(tenant: string, retained: readonly string[]): string {
  const more = retained.length > MOST_NAMED ? ` and ${retained.length - MOST_NAMED} more` : '';
  return (
    `The namespace ${tenant} holds retained data: ${retained.slice(0, MOST_NAMED).join(' ')}${more}. ` +
    'Save what you need and delete these, or set spec.deletionPolicy to Retain to keep the namespace.'
  );
}
