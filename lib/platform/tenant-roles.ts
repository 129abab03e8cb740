import { DATABASE_GROUP } from '../api/v1/names';
import { RBAC_GROUP, READ, type Rule } from './rbac';
import type { Manifest } from './tenant-admission';

/**
 * Adds databases to Kubernetes' own `admin`, `edit` and `view`, which tenants are bound to. `edit` already reads
 * Secrets and forwards ports, as the CLI does. No rule names a `status` subresource.
 */
export function tenantRoles(): Manifest[] {
  const resources = ['postgresqlclusters', 'postgresqlbackups'];
  return [
    aggregatedInto('view', [
      { apiGroups: [DATABASE_GROUP], resources, verbs: READ },
      // A database's Lease says which instance is its primary.
      { apiGroups: ['coordination.k8s.io'], resources: ['leases'], verbs: READ },
    ]),
    aggregatedInto('edit', [
      { apiGroups: [DATABASE_GROUP], resources, verbs: ['create', 'update', 'patch', 'delete', 'deletecollection'] },
    ]),
  ];
}

/** Kubernetes passes the rules of `view` on to `edit`, and those of `edit` to `admin`. */
function aggregatedInto(role: 'view' | 'edit', rules: Rule[]): Manifest {
  return {
    apiVersion: `${RBAC_GROUP}/v1`,
    kind: 'ClusterRole',
    metadata: { name: `howdah:databases-${role}`, labels: { [`${RBAC_GROUP}/aggregate-to-${role}`]: 'true' } },
    rules,
  };
}
