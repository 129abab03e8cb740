import type { RoleBinding, ServiceAccount, Subject } from '../../kube/resources';
import type { ResolvedTenantSpec } from '../../lib/api/v1/tenant/kind';
import { TENANT_CHILD_NAME, type TenantRole } from '../../lib/api/v1/tenant/names';
import { buildTenantChildMetadata } from '../shared/tenant-metadata';

const RBAC = 'rbac.authorization.k8s.io';

type Grant = ResolvedTenantSpec['access'][number];

/**
 * The name of a role's RoleBinding. It has a colon, so that it can never be the name of a database's own RoleBinding.
 */
export function bindingName(role: TenantRole): string {
  return `howdah:${role}`;
}

/** Builds the RoleBinding for a role. Returns `undefined` if nobody has the role. */
export function buildBinding(tenant: string, role: TenantRole, access: readonly Grant[]): RoleBinding | undefined {
  const subjects = access.filter((grant) => grant.role === role).flatMap((grant) => buildSubjects(tenant, grant));
  if (subjects.length === 0) return undefined;
  return {
    metadata: buildTenantChildMetadata(tenant, bindingName(role)),
    roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: role },
    subjects: [...new Map(subjects.map((subject) => [JSON.stringify(subject), subject])).values()],
  };
}

function buildSubjects(tenant: string, { group, user, serviceAccount }: Grant): Subject[] {
  if (group) return [{ kind: 'Group', apiGroup: RBAC, name: group }];
  if (user) return [{ kind: 'User', apiGroup: RBAC, name: user }];
  if (!serviceAccount) return [];
  const slash = serviceAccount.indexOf('/');
  const namespace = slash < 0 ? tenant : serviceAccount.slice(0, slash);
  return [{ kind: 'ServiceAccount', namespace, name: serviceAccount.slice(slash + 1) }];
}

/** Builds the ServiceAccount for the team's workloads. It has no rights until `access` names it. */
export function buildServiceAccount(tenant: string): ServiceAccount {
  return { metadata: buildTenantChildMetadata(tenant, TENANT_CHILD_NAME) };
}
