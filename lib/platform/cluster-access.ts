import { DATABASE_GROUP } from '../api/v1/names';
import { APPLY, RBAC_GROUP, READ, type Rule } from './rbac';

const MONITORS = ['servicemonitors', 'prometheusrules'];

/**
 * What the cluster reconciler needs, cluster-wide. It holds every right that it grants to an agent, so it needs neither
 * `escalate` nor `bind`.
 */
export const clusterControllerRules: Rule[] = [
  { apiGroups: [DATABASE_GROUP], resources: ['postgresqlclusters'], verbs: [...READ, 'patch'] },
  {
    apiGroups: [DATABASE_GROUP],
    resources: ['postgresqlclusters/status', 'postgresqlbackups/status'],
    verbs: ['patch'],
  },
  { apiGroups: [DATABASE_GROUP], resources: ['postgresqlbackups'], verbs: READ },
  // Changing an object's owner counts as deleting it, and adopting a child that was left behind does that.
  { apiGroups: [''], resources: ['services', 'configmaps', 'serviceaccounts', 'secrets'], verbs: [...APPLY, 'delete'] },
  { apiGroups: ['apps'], resources: ['statefulsets', 'deployments'], verbs: [...APPLY, 'delete'] },
  { apiGroups: ['policy'], resources: ['poddisruptionbudgets'], verbs: [...APPLY, 'delete'] },
  { apiGroups: [RBAC_GROUP], resources: ['roles', 'rolebindings'], verbs: [...APPLY, 'delete'] },
  { apiGroups: ['coordination.k8s.io'], resources: ['leases'], verbs: [...APPLY, 'delete'] },
  // The only pod and claim that it creates itself are those that verify backups.
  { apiGroups: [''], resources: ['pods'], verbs: [...APPLY, 'delete'] },
  { apiGroups: [''], resources: ['persistentvolumeclaims'], verbs: [...APPLY, 'delete'] },
  { apiGroups: ['networking.k8s.io'], resources: ['networkpolicies'], verbs: [...APPLY, 'delete'] },
  { apiGroups: ['cert-manager.io'], resources: ['certificates'], verbs: [...APPLY, 'delete'] },
  // A class says whether its volumes can grow.
  { apiGroups: ['storage.k8s.io'], resources: ['storageclasses'], verbs: ['list', 'watch'] },
  // Prometheus Operator's kinds, which may be installed at any time.
  { apiGroups: ['monitoring.coreos.com'], resources: MONITORS, verbs: [...APPLY, 'delete'] },
  {
    apiGroups: ['apiextensions.k8s.io'],
    resources: ['customresourcedefinitions'],
    resourceNames: MONITORS.map((plural) => `${plural}.monitoring.coreos.com`),
    verbs: ['list', 'watch'],
  },
  // A primary leaves a node that is being drained, and status tells of a pod whose node is gone.
  { apiGroups: [''], resources: ['nodes'], verbs: ['list', 'watch'] },
  // A volume says whether it can move to another node.
  { apiGroups: [''], resources: ['persistentvolumes'], verbs: ['list', 'watch'] },
  // Only an event says why the StatefulSet cannot create a pod or a claim.
  { apiGroups: [''], resources: ['events'], verbs: ['list', 'create', 'patch'] },
];
