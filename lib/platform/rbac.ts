export const RBAC_GROUP = 'rbac.authorization.k8s.io';

/** A rule of a Role or a ClusterRole. */
export interface Rule {
  readonly apiGroups: string[];
  readonly resources: string[];
  readonly verbs: string[];
  readonly resourceNames?: string[];
}

export const READ = ['get', 'list', 'watch'];
/** A server-side apply is a patch, which also needs `create` the first time. */
export const APPLY = [...READ, 'create', 'patch'];
