import type { KubeClient } from '../../../kube/client';
import * as kube from '../../../kube/resources';
import { KINDS } from '../../../lib/api/v1/kinds';
import { CONTROLLER_NAME, DEFAULT_PLATFORM_NAMESPACE } from '../../../lib/api/v1/names';
import type { Manifest } from '../../../lib/checks';
import { getApiGroup, isOfKind } from '../../../lib/checks/declared';
import { RBAC_GROUP } from '../../../lib/platform/rbac';
import { formatNames } from '../../terminal/format';
import { findRootObjects } from './applications';
import type { CheckContext } from './context';
import { type CheckResult, fail, pass, unknown } from './findings';

interface Permission {
  readonly verb: string;
  readonly group: string;
  readonly resource: string;
  readonly namespace?: string;
}

/** The kinds that `Platform` is made of. */
const PLATFORM = [
  kube.Namespace,
  kube.CustomResourceDefinition,
  kube.ValidatingAdmissionPolicy,
  kube.ValidatingAdmissionPolicyBinding,
  kube.FlowSchema,
  kube.PriorityLevelConfiguration,
  kube.ClusterRole,
  kube.ClusterRoleBinding,
  kube.ServiceAccount,
  kube.Role,
  kube.RoleBinding,
  kube.Deployment,
  kube.Service,
  kube.PodDisruptionBudget,
];

const REVIEWS_AT_ONCE = 16;

/**
 * Chooses the objects that the user must be allowed to apply. With Argo CD that is only the root Application, and
 * without Argo CD it is everything.
 */
async function chooseObjectsToApply(context: CheckContext): Promise<{ task: string; objects: readonly Manifest[] }> {
  const { manifests } = context;
  const roots = findRootObjects(manifests);
  if (roots.length > 0) return { task: 'apply the root Application', objects: roots };
  if (manifests.length > 0) return { task: 'apply the folder', objects: manifests };
  return { task: 'install the platform yourself', objects: await listPlatformObjects(context) };
}

/** Checks that the user has the permissions to apply what installing needs. */
export async function checkPermissions(context: CheckContext): Promise<CheckResult[]> {
  const { client } = context;
  const { task, objects } = await chooseObjectsToApply(context);
  const { rights, unserved } = await listRequiredPermissions(objects, context);

  const denied: string[] = [];
  for (let next = 0; next < rights.length; next += REVIEWS_AT_ONCE) {
    const batch = rights.slice(next, next + REVIEWS_AT_ONCE);
    const answers = await Promise.all(batch.map((right) => isAllowed(client, right)));
    denied.push(...batch.filter((_, index) => !answers[index]).map(formatPermission));
  }
  if (denied.length > 0) {
    const fix = 'Ask for these rights, or have a cluster administrator do it.';
    return [fail(`You may not ${task}, for lack of the right to ${formatNames(denied)}.`, fix)];
  }
  if (unserved.length === 0) return [pass(`You may ${task}.`)];
  return [
    unknown(`Your rights on ${formatNames(unserved)} cannot be asked for.`, 'Install what serves those kinds first.'),
  ];
}

async function listPlatformObjects({ settings }: CheckContext): Promise<Manifest[]> {
  // A user who may not read the settings fails the check in any namespace, so the default namespace will do.
  const { namespace = DEFAULT_PLATFORM_NAMESPACE } = (await settings().catch(() => undefined)) ?? {};
  return PLATFORM.map(({ apiVersion, kind }) => ({ apiVersion, kind, metadata: { name: CONTROLLER_NAME, namespace } }));
}

async function listRequiredPermissions(
  objects: readonly Manifest[],
  { client, discover, manifests }: CheckContext,
): Promise<{ rights: Permission[]; unserved: string[] }> {
  const defined = manifests
    .filter((manifest) => isOfKind(manifest, kube.CustomResourceDefinition))
    .map((crd) => (crd as kube.CustomResourceDefinition).spec)
    .map(({ group, names, scope }) => ({ group, ...names, namespaced: scope === 'Namespaced' }));
  const rights = new Map<string, Permission>();
  const unserved: string[] = [];
  for (const object of objects) {
    const group = getApiGroup(object);
    const type =
      [...KINDS, ...defined].find((each) => each.group === group && each.kind === object.kind) ??
      (await discover(object));
    if (!type) {
      unserved.push(object.kind);
      continue;
    }
    const namespace = type.namespaced ? (object.metadata.namespace ?? client.namespace) : undefined;
    // To grant a permission that they lack themselves, a user needs the verbs escalate and bind.
    const grants = group === RBAC_GROUP && object.kind === kube.ClusterRole.kind ? ['escalate', 'bind'] : [];
    for (const verb of ['get', 'create', 'patch', ...grants]) {
      const right = { verb, group, resource: type.plural, namespace };
      rights.set(formatPermission(right), right);
    }
  }
  return { rights: [...rights.values()], unserved };
}

function formatPermission({ verb, group, resource, namespace }: Permission): string {
  return `${verb} ${resource}${group && `.${group}`}${namespace ? ` in ${namespace}` : ''}`;
}

/** Asks with a SelfSubjectAccessReview, which the API server does not store. */
async function isAllowed(client: KubeClient, resourceAttributes: Permission): Promise<boolean> {
  const { status } = await client.request<{ status: { allowed: boolean } }>({
    method: 'POST',
    path: '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews',
    body: { apiVersion: 'authorization.k8s.io/v1', kind: 'SelfSubjectAccessReview', spec: { resourceAttributes } },
  });
  return status.allowed;
}
