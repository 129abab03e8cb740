import { DATABASE_GROUP } from '../api/v1/names';

/** A kind as Argo CD names it. The core group is the empty string. */
export interface GroupKind {
  readonly group: string;
  readonly kind: string;
}

function parseKinds(groups: Record<string, string>): GroupKind[] {
  return Object.entries(groups).flatMap(([group, kinds]) => kinds.split(' ').map((kind) => ({ group, kind })));
}

/**
 * The kinds that only the controller may write in a tenant. Admission enforces this, and the Argo CD project refuses
 * these kinds earlier.
 */
export const TENANT_GUARDS = parseKinds({
  '': 'ResourceQuota LimitRange',
  'networking.k8s.io': 'NetworkPolicy',
  'rbac.authorization.k8s.io': 'RoleBinding',
});

/** Argo CD's own kinds. Argo CD acts on them with its own rights, in any namespace that it is set to watch. */
export const ARGO_KINDS = parseKinds({ 'argoproj.io': 'Application ApplicationSet AppProject' });

/**
 * The kinds that a team's own repository may hold. Kubernetes' `edit` role may write all of them too. Argo CD applies
 * the repository as a cluster administrator, so this must be an allow list. A deny list would let in the kinds of every
 * operator that is installed later, and kinds such as EndpointSlice, which can bypass a network policy.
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
