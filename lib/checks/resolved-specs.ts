import { type Cluster, type ClusterSpec, resolveClusterSpec, type ResolvedClusterSpec } from '../api/v1/cluster/kind';
import type { Declared, Manifest } from './declared';

const resolved = new WeakMap<Manifest, ResolvedClusterSpec>();

/** Fills in the defaults once, for all the checks and all the rules of policies. The manifests must not change after. */
export function resolveSpecs(databases: readonly Declared<Cluster>[]): void {
  for (const { manifest } of databases) resolved.set(manifest, resolveClusterSpec(manifest.spec));
}

/** Any other manifest, as from the test of a policy's rule, is resolved afresh. */
export function resolvedSpecOf(database: Manifest): ResolvedClusterSpec {
  return resolved.get(database) ?? resolveClusterSpec(database.spec as ClusterSpec);
}
