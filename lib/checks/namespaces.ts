import type { Advice } from '../api/schema/rules';
import { clusterKind } from '../api/v1/cluster/kind';
import { tenantKind } from '../api/v1/tenant/kind';
import { isNeverRemoved, NEVER_REMOVED, SYNC_OPTIONS } from '../gitops/annotations';
import { type Declared, type Finding, isOfKind, type Manifest } from './declared';

/**
 * Finds the plain Namespace objects that belong to a tenant, or whose removal from Git would delete a database's
 * volumes.
 */
export function findUnsafeNamespaces(declared: readonly Declared[]): Finding[] {
  const ofKind = (kind: Pick<Manifest, 'apiVersion' | 'kind'>): Declared[] =>
    declared.filter(({ manifest }) => isOfKind(manifest, kind));
  const tenants = new Map(ofKind(tenantKind).map((tenant) => [tenant.manifest.metadata.name, tenant]));
  const databases = new Map(ofKind(clusterKind).map((database) => [database.manifest.metadata.namespace, database]));
  return ofKind({ apiVersion: 'v1', kind: 'Namespace' }).flatMap((at): Finding[] => {
    const { name } = at.manifest.metadata;
    const advice = checkNamespace(at.manifest, tenants.get(name), databases.get(name));
    return advice ? [{ severity: 'error', at, field: 'metadata.name', value: name, ...advice }] : [];
  });
}

function checkNamespace(namespace: Manifest, tenant?: Declared, database?: Declared): Advice | undefined {
  if (tenant) {
    return {
      problem: `is the namespace of the tenant at ${tenant.source}, which only the controller may write`,
      fix: `Remove this Namespace. If it is deployed, first sync it with the annotation ${SYNC_OPTIONS}: ${NEVER_REMOVED}.`,
    };
  }
  if (!database || isNeverRemoved(namespace)) return undefined;
  return {
    problem: `holds the database at ${database.source}, whose volumes Argo CD would delete along with this Namespace`,
    fix: `Give it the annotation ${SYNC_OPTIONS}: ${NEVER_REMOVED}.`,
  };
}
