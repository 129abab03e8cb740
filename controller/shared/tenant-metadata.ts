import type { KubeObject, ObjectMeta } from '../../kube/objects';
import { DATABASE_GROUP, MANAGED_LABELS } from '../../lib/api/v1/names';
import { tenantKind } from '../../lib/api/v1/tenant/kind';
import { TENANT_LABEL } from '../../lib/api/v1/tenant/names';
import { findOwnerKey } from '../runtime';

export function buildTenantLabels(tenant: string): Record<string, string> {
  return { ...MANAGED_LABELS, [TENANT_LABEL]: tenant };
}

export function buildTenantChildMetadata(tenant: string, name: string): ObjectMeta {
  return { name, namespace: tenant, labels: buildTenantLabels(tenant) };
}

/** Either the label or the owner is enough, so that a namespace which has lost one of them gets it back. */
export function belongsToTenant(tenant: string, object: KubeObject): boolean {
  return object.metadata.labels?.[TENANT_LABEL] === tenant || findOwnerKey(object, tenantKind.kind)?.name === tenant;
}

/**
 * The quota counts requests. A quota on limits would refuse every pod without a limit, and databases have no CPU limit.
 */
export const QUOTA_KEYS = {
  cpu: 'requests.cpu',
  memory: 'requests.memory',
  storage: 'requests.storage',
  pods: 'pods',
  databases: `count/postgresqlclusters.${DATABASE_GROUP}`,
} as const;
