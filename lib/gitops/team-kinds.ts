import { DATABASE_GROUP } from '../api/v1/names';

/** As Argo CD names a kind: the core group is the empty string. */
export interface GroupKind {
  readonly group: string;
  readonly kind: string;
}

function parseKinds(groups: Record<string, string>): GroupKind[] {
  return Object.entries(groups).flatMap(([group, kinds]) => kinds.split(' ').map((kind) => ({ group, kind })));
}

/** Only the controller writes these in a tenant. Admission enforces that; the project says so sooner. */
export const TENANT_GUARDS = parseKinds({
  '': 'ResourceQuota LimitRange',
  'networking.k8s.io': 'NetworkPolicy',
  'rbac.authorization.k8s.io': 'RoleBinding',
});

/** Argo CD acts on these with its own rights, in any namespace that it is set to watch. */
export const ARGO_KINDS = parseKinds({ 'argoproj.io': 'Application ApplicationSet AppProject' });

/**
 * What a team's own repository may hold. Argo CD applies it as a cluster administrator, so this is a list of what is
 * allowed, all of which Kubernetes' `edit` role may write too. A list of what is refused would open each operator
 * that is installed later, and kinds such as EndpointSlice, which can route around a network policy.
 */
export const TEAM_KINDS = parseKinds({
  '': 'ConfigMap PersistentVolumeClaim Pod Secret Service ServiceAccount',
  apps: 'DaemonSet Deployment ReplicaSet StatefulSet',
  autoscaling: 'HorizontalPodAutoscaler',
  batch: 'CronJob Job',
  'networking.k8s.io': 'Ingress',
  policy: 'PodDisruptionBudget',
  [DATABASE_GROUP]: 'PostgreSQLBackup PostgreSQLCluster',
});

export function isAmong(kinds: readonly GroupKind[], { group, kind }: GroupKind): boolean {
  return kinds.some((each) => each.group === group && each.kind === kind);
}
