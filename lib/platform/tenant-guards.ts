import { CONTROLLER_NAME, DATABASE_GROUP, MANAGED_BY, MANAGED_BY_LABEL } from '../api/v1/names';
import { BREAK_GLASS_GROUP, STRICT_LABEL, TENANT_LABEL } from '../api/v1/tenant/names';
import { RBAC_GROUP, READ, type Rule } from './rbac';
import { admissionPolicy, celLiteral, type Manifest } from './tenant-admission';
import { allowedPolicies, type PlatformImages } from './tenant-allowed';
import { strictPolicies } from './tenant-strict';

interface TenantGuardOptions extends PlatformImages {
  /** Where the service account `howdah-controller` lives. */
  readonly namespace: string;
  /** More users who pass the guards, such as an operator that makes RoleBindings. Never Argo CD. */
  readonly trustedUsers?: readonly string[];
  /** Where the platform's store keeps a folder for each namespace. */
  readonly tenantsFolder?: string;
}

/** Kubernetes' controllers share the first name unless they run with `--use-service-account-credentials`. */
const KUBERNETES_CONTROLLERS = [
  'system:kube-controller-manager',
  'system:serviceaccount:kube-system:namespace-controller',
  'system:serviceaccount:kube-system:generic-garbage-collector',
];

const openShiftUser = (account: string): string => `system:serviceaccount:openshift-infra:${account}`;

/**
 * OpenShift's controllers may update a Namespace: one gives it the annotations with its user IDs, without which no pod
 * starts, and one notes its Pod Security level. Neither may change a label that a tenant's guards rest on.
 */
const OPENSHIFT_NAMESPACE_UPDATE =
  `request.operation == 'UPDATE' && request.userInfo.username in ` +
  celLiteral(
    ['namespace-security-allocation-controller', 'podsecurity-admission-label-syncer-controller'].map(openShiftUser),
  ) +
  ` && ${celLiteral([TENANT_LABEL, STRICT_LABEL, 'pod-security.kubernetes.io/enforce'])}.all(key, ` +
  `dyn(object).metadata.?labels[?key].orValue('') == dyn(oldObject).metadata.?labels[?key].orValue(''))`;

/** In each namespace, OpenShift lets service accounts pull from its own registry, build and deploy. */
const OPENSHIFT_ROLE_BINDING =
  `request.operation == 'CREATE' && request.kind.kind == 'RoleBinding' && ` +
  `request.userInfo.username == ${celLiteral(openShiftUser('default-rolebindings-controller'))} && ` +
  `dyn(object).roleRef.name in ${celLiteral(['system:image-puller', 'system:image-builder', 'system:deployer'])}`;

/**
 * Kubernetes stores the metadata that comes with a write to a subresource, such as a Namespace's `status`. Whoever
 * leaves it as it is changes nothing that a guard rests on, except in a quota.
 */
const STATUS_ONLY =
  `request.?subResource.orValue('') != '' && ` +
  `${celLiteral(['labels', 'annotations', 'ownerReferences', 'finalizers'])}.all(field, ` +
  `dyn(object).metadata[?field] == dyn(oldObject).metadata[?field])`;

/** The API server charges a quota as it admits an object, and a controller counts it anew. */
const QUOTA_COUNTERS = [
  'system:apiserver',
  'system:serviceaccount:kube-system:resourcequota-controller',
  openShiftUser('resourcequota-controller'),
];

/** Admission goes by a quota's status. Others may only add to its usage, as an aggregated API server does. */
const QUOTA_KEPT =
  `request.kind.kind != 'ResourceQuota' || request.userInfo.username in ${celLiteral(QUOTA_COUNTERS)} || (` +
  `dyn(object).?status.?hard == dyn(oldObject).?status.?hard && ` +
  `dyn(oldObject).?status.?used.orValue({}).all(key, key in dyn(object).?status.?used.orValue({}) && ` +
  `!quantity(dyn(object).status.used[key]).isLessThan(quantity(dyn(oldObject).status.used[key]))))`;

/** Each resource together with every subresource that it has or may get. */
function withSubresources(resources: Record<string, string[]>): Record<string, string[]> {
  return Object.fromEntries(
    Object.entries(resources).map(([group, plurals]) => [group, plurals.flatMap((plural) => [plural, `${plural}/*`])]),
  );
}

/** How the API server knows the controller. */
export function controllerUser(namespace: string): string {
  return `system:serviceaccount:${namespace}:${CONTROLLER_NAME}`;
}

/** The cluster-scoped objects that tenants rest on: roles, admission policies and their bindings. */
export function tenantGuards(options: TenantGuardOptions): Manifest[] {
  return [
    ...tenantRoles(),
    ...writeGuards(options),
    ...allowedPolicies(options),
    ...strictPolicies(options.tenantsFolder),
  ];
}

/**
 * These guards check who makes the request and do not rely on RBAC, since Argo CD applies a team's manifests as a
 * cluster administrator.
 */
function writeGuards({ namespace, trustedUsers = [] }: TenantGuardOptions): Manifest[] {
  const users = [controllerUser(namespace), ...KUBERNETES_CONTROLLERS, ...trustedUsers];
  const trusted =
    `request.userInfo.username in ${celLiteral(users)} || ` +
    `${celLiteral(BREAK_GLASS_GROUP)} in request.userInfo.?groups.orValue([])`;
  const operations = ['CREATE' as const, 'UPDATE' as const, 'DELETE' as const];
  const breakGlass = `A cluster administrator can override this by impersonating the group ${BREAK_GLASS_GROUP}.`;
  return [
    ...admissionPolicy({
      name: 'howdah-tenant-namespaces',
      resources: withSubresources({ '': ['namespaces'] }),
      operations,
      labelOn: 'object',
      variables: { trusted, statusOnly: STATUS_ONLY, openShift: OPENSHIFT_NAMESPACE_UPDATE },
      validations: [
        {
          expression: 'variables.trusted || variables.statusOnly || variables.openShift',
          messageExpression:
            `'Only the Howdah controller writes the Namespace of a tenant. Change the TenantNamespace ' + ` +
            `request.name + ' instead. ${breakGlass}'`,
        },
      ],
    }),
    ...admissionPolicy({
      name: 'howdah-tenant-guards',
      resources: withSubresources({
        '': ['resourcequotas', 'limitranges'],
        'networking.k8s.io': ['networkpolicies'],
        // These network plugins have policies of their own, which can open what ours deny.
        'cilium.io': ['ciliumnetworkpolicies'],
        'projectcalico.org': ['networkpolicies'],
        'crd.projectcalico.org': ['networkpolicies'],
        [RBAC_GROUP]: ['rolebindings', 'roles'],
      }),
      operations,
      labelOn: 'namespace',
      variables: {
        trusted,
        statusOnly: `${STATUS_ONLY} && (${QUOTA_KEPT})`,
        openShift: OPENSHIFT_ROLE_BINDING,
        // A team's own Role grants nothing unbound, but one of ours is bound to a database's pods.
        teamRole:
          `request.kind.kind == 'Role' && [dyn(object), dyn(oldObject)].all(role, role == null || ` +
          `role.metadata.?labels[?'${MANAGED_BY_LABEL}'].orValue('') != '${MANAGED_BY}')`,
      },
      validations: [
        {
          expression: 'variables.trusted || variables.statusOnly || variables.teamRole || variables.openShift',
          messageExpression:
            `'Only the Howdah controller writes this ' + request.kind.kind + ' in a tenant. Change quota, network ` +
            `or access of the TenantNamespace ' + request.namespace + ' instead. ${breakGlass}'`,
        },
      ],
    }),
    ...admissionPolicy({
      name: 'howdah-tenant-services',
      // No subresource of a Service can change its spec.
      resources: { '': ['services'] },
      operations: ['CREATE', 'UPDATE'],
      labelOn: 'namespace',
      variables: {
        trusted,
        // An address that it has already passes, so that the rule never blocks a finalizer's removal.
        before: 'oldObject == null ? [] : dyn(oldObject).spec.?externalIPs.orValue([])',
      },
      validations: [
        {
          expression: 'variables.trusted || dyn(object).spec.?externalIPs.orValue([]).all(ip, ip in variables.before)',
          messageExpression:
            `'A Service in a tenant may not set spec.externalIPs, which would divert the traffic of every pod to ` +
            `those addresses. Use an Ingress or the type LoadBalancer instead. ${breakGlass}'`,
        },
      ],
    }),
  ];
}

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
