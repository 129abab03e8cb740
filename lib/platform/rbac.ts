import { ApiObject } from 'cdk8s';
import type { Construct } from 'constructs';

export const RBAC_GROUP = 'rbac.authorization.k8s.io';

/** A rule of a Role or a ClusterRole. */
export interface Rule {
  readonly apiGroups: string[];
  readonly resources: string[];
  readonly verbs: string[];
  readonly resourceNames?: string[];
}

export const READ = ['get', 'list', 'watch'];
/** The verbs for a server-side apply. An apply is a patch, which also needs `create` the first time. */
export const APPLY = [...READ, 'create', 'patch'];

const eventRules = [{ apiGroups: [''], resources: ['events'], verbs: ['create', 'patch'] }];

interface ControllerAccess {
  readonly name: string;
  readonly namespace: string;
  /** The name of the Lease for the controller's leader election. */
  readonly leaseName: string;
  readonly clusterRules: readonly object[];
  /** More rules, which apply in the controller's own namespace. */
  readonly namespaceRules?: readonly object[];
}

/** Builds the rules for managing one named object. `create` has its own rule, since RBAC cannot limit it by name. */
export function buildRulesForObject(group: string, plural: string, name: string, verbs: readonly string[]): object[] {
  const resource = { apiGroups: [group], resources: [plural] };
  return [
    { ...resource, verbs: ['create'] },
    { ...resource, verbs, resourceNames: [name] },
  ];
}

/** A controller's ServiceAccount, and what it may do. */
export function addControllerAccess(scope: Construct, access: ControllerAccess): void {
  const { name, namespace, leaseName, clusterRules, namespaceRules = [] } = access;
  const subjects = [{ kind: 'ServiceAccount', name, namespace }];
  const apiVersion = `${RBAC_GROUP}/v1`;
  new ApiObject(scope, 'service-account', { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name, namespace } });
  new ApiObject(scope, 'cluster-role', {
    apiVersion,
    kind: 'ClusterRole',
    metadata: { name },
    rules: [...eventRules, ...clusterRules],
  });
  new ApiObject(scope, 'cluster-role-binding', {
    apiVersion,
    kind: 'ClusterRoleBinding',
    metadata: { name },
    roleRef: { apiGroup: RBAC_GROUP, kind: 'ClusterRole', name },
    subjects,
  });
  new ApiObject(scope, 'role', {
    apiVersion,
    kind: 'Role',
    metadata: { name, namespace },
    rules: [...buildRulesForObject('coordination.k8s.io', 'leases', leaseName, ['get', 'update']), ...namespaceRules],
  });
  new ApiObject(scope, 'role-binding', {
    apiVersion,
    kind: 'RoleBinding',
    metadata: { name, namespace },
    roleRef: { apiGroup: RBAC_GROUP, kind: 'Role', name },
    subjects,
  });
}
