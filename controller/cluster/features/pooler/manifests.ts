import type { ObjectMeta } from '../../../../kube/objects';
import type {
  PodDisruptionBudget,
  Role,
  RoleBinding,
  Secret,
  Service,
  ServiceAccount,
} from '../../../../kube/resources';
import { DATABASE_PORT_NAME } from '../../../../lib/api/derive/instances';
import { clusterChildNames } from '../../../../lib/api/v1/names';
import { POOLER_CONFIG_KEY, type PoolerConfig, poolerLabels, poolerObjectName } from '../../../../lib/api/wire/pooler';
import type { ClusterKey } from '../../model/names';
import type { Plan } from '../../model/plan';

export function buildPoolerMetadata(
  { name: cluster, namespace }: ClusterKey,
  name = poolerObjectName(cluster),
): ObjectMeta {
  return { name, namespace, labels: poolerLabels(cluster) };
}

export function buildPoolerSecret(cluster: ClusterKey, config: PoolerConfig): Secret {
  return { metadata: buildPoolerMetadata(cluster), stringData: { [POOLER_CONFIG_KEY]: JSON.stringify(config) } };
}

export function buildPoolerService(plan: Plan): Service {
  const { serviceType, port } = plan.spec.networking;
  return {
    metadata: buildPoolerMetadata(plan, clusterChildNames(plan.name).poolerService),
    spec: {
      type: serviceType,
      selector: poolerLabels(plan.name),
      ports: [{ name: DATABASE_PORT_NAME, protocol: 'TCP', port, targetPort: DATABASE_PORT_NAME }],
    },
  };
}

/** The pooler does not use the instances' ServiceAccount, which can read the superuser's key and write the record. */
export function buildPoolerAccess(cluster: ClusterKey): [ServiceAccount, Role, RoleBinding] {
  const metadata = buildPoolerMetadata(cluster);
  const { name, namespace } = metadata;
  const verbs = ['get', 'list', 'watch'];
  const rules = [
    { apiGroups: [''], resources: ['secrets'], resourceNames: [name], verbs },
    { apiGroups: ['coordination.k8s.io'], resources: ['leases'], resourceNames: [cluster.name], verbs },
  ];
  const roleRef = { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name };
  return [
    { metadata },
    { metadata, rules },
    { metadata, roleRef, subjects: [{ kind: 'ServiceAccount', name, namespace }] },
  ];
}

export function buildPoolerBudget(cluster: ClusterKey): PodDisruptionBudget {
  const selector = { matchLabels: poolerLabels(cluster.name) };
  return {
    metadata: buildPoolerMetadata(cluster),
    spec: { selector, maxUnavailable: 1, unhealthyPodEvictionPolicy: 'AlwaysAllow' },
  };
}
