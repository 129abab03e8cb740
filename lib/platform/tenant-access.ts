import { DATABASE_GROUP, PLATFORM_GROUP } from '../api/v1/names';
import { TENANT_CHILD_NAME, TENANT_ROLES } from '../api/v1/tenant/names';
import { APPLY, RBAC_GROUP, READ, type Rule } from './rbac';

/** What the tenant reconciler needs, cluster-wide. */
export const tenantControllerRules: Rule[] = [
  { apiGroups: [PLATFORM_GROUP], resources: ['tenantnamespaces'], verbs: [...READ, 'patch'] },
  { apiGroups: [PLATFORM_GROUP], resources: ['tenantnamespaces/status'], verbs: ['patch'] },
  { apiGroups: [''], resources: ['namespaces'], verbs: [...APPLY, 'delete'] },
  { apiGroups: [''], resources: ['resourcequotas', 'limitranges', 'serviceaccounts'], verbs: APPLY },
  // For the first count of databases, which Kubernetes leaves out while their CRD is new to it.
  { apiGroups: [''], resources: ['resourcequotas/status'], verbs: ['patch'], resourceNames: [TENANT_CHILD_NAME] },
  { apiGroups: ['networking.k8s.io'], resources: ['networkpolicies'], verbs: APPLY },
  { apiGroups: [RBAC_GROUP], resources: ['rolebindings'], verbs: [...APPLY, 'delete'] },
  { apiGroups: [RBAC_GROUP], resources: ['clusterroles'], verbs: ['bind'], resourceNames: [...TENANT_ROLES] },
  { apiGroups: ['storage.k8s.io'], resources: ['storageclasses'], verbs: ['list', 'watch'] },
  // For the addresses of the API server's Service and of the DNS Service.
  { apiGroups: [''], resources: ['services'], verbs: ['list', 'watch'] },
  // To recognize Argo CD's namespace under any name.
  { apiGroups: [''], resources: ['configmaps'], verbs: ['get'], resourceNames: ['argocd-cm'] },
  // To find what deleting a namespace would destroy.
  { apiGroups: [''], resources: ['persistentvolumeclaims', 'secrets'], verbs: ['list'] },
  { apiGroups: [DATABASE_GROUP], resources: ['postgresqlclusters'], verbs: ['list'] },
];
