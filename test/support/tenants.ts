import type { KubeClient } from '../../kube/client';
import type { KubeObject, Resource } from '../../kube/objects';
import { Deployment, Event, Namespace, ServiceAccount } from '../../kube/resources';
import { type Condition, findCondition } from '../../lib/api/schema/conditions';
import { type Cluster, clusterKind, type ClusterSpec } from '../../lib/api/v1/cluster/kind';
import { parsePlatformSettings, type PlatformSettings } from '../../lib/api/v1/platform/settings';
import { type Tenant, tenantKind, type TenantSpec } from '../../lib/api/v1/tenant/kind';
import { BREAK_GLASS_GROUP } from '../../lib/api/v1/tenant/names';
import { client } from './client';
import { eventually } from './eventually';

export const Tenants: Resource<Tenant> = tenantKind;
export const Databases: Resource<Cluster> = clusterKind;

/** Returns a client that impersonates this user. */
export function clientAs(user: string, ...groups: string[]): KubeClient {
  return client.with({ impersonate: { user, groups } });
}

/** A client of a cluster administrator in the break-glass group, which is the documented way past the guards. */
export const breakGlass = clientAs('on-call', 'system:masters', BREAK_GLASS_GROUP);

export function declareTenant(name: string, spec?: TenantSpec): Promise<Tenant> {
  return client.apply(Tenants, { metadata: { name }, spec });
}

/** Declares a tenant, and waits until it can be used. */
export async function createReadyTenant(name: string, spec?: TenantSpec): Promise<Tenant> {
  await declareTenant(name, spec);
  await eventually(async () =>
    expect(await client.get(ServiceAccount, { namespace: name, name: 'default' })).toBeDefined(),
  );
  return untilCondition(name, 'Ready', { status: 'True' });
}

/** Waits until a condition of the tenant's latest spec matches, and returns the tenant. */
export function untilCondition(name: string, type: string, expected: Partial<Condition>): Promise<Tenant> {
  return eventually(async () => {
    const tenant = await client.get(Tenants, { name });
    expect(findCondition(tenant?.status?.conditions, type)).toMatchObject(expected);
    expect(tenant?.status?.observedGeneration).toBe(tenant?.metadata.generation);
    return tenant!;
  });
}

export function untilGone(resource: Resource, name: string, namespace?: string): Promise<void> {
  return eventually(async () => expect(await client.get(resource, { name, namespace })).toBeUndefined());
}

export async function eventReasons({ metadata }: KubeObject): Promise<unknown[]> {
  const events = await client.list(Event, { fieldSelector: `involvedObject.uid=${metadata.uid}` });
  return events.map(({ reason }) => reason);
}

/** Removes tenants with whatever their namespaces hold. */
export async function discardTenants(...names: string[]): Promise<void> {
  for (const name of names) {
    await client.delete(Tenants, { name });
    await breakGlass.delete(Namespace, { name });
  }
}

/** Builds the manifest of a small cluster, and sends nothing. */
export function buildClusterManifest(namespace: string, name: string, spec: Partial<ClusterSpec> = {}): Cluster {
  return {
    apiVersion: clusterKind.apiVersion,
    kind: clusterKind.kind,
    metadata: { name, namespace },
    spec: { instances: 1, version: '16', storage: { size: '1Gi' }, ...spec },
  };
}

/** Asks the API server whether the client's user may do something. `resource` is like `pods/log` or `jobs.batch`. */
export async function can(user: KubeClient, verb: string, resource: string, namespace?: string): Promise<boolean> {
  const [qualified = '', subresource] = resource.split('/');
  const [plural, ...group] = qualified.split('.');
  const resourceAttributes = { verb, group: group.join('.'), resource: plural, subresource, namespace };
  const review = await user.request<{ status: { allowed: boolean } }>({
    method: 'POST',
    path: '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews',
    body: { apiVersion: 'authorization.k8s.io/v1', kind: 'SelfSubjectAccessReview', spec: { resourceAttributes } },
  });
  return review.status.allowed;
}

/** Reads the settings and pod labels of the deployed controller. */
export async function deployedController(): Promise<{ settings: PlatformSettings; labels?: Record<string, string> }> {
  const deployment = await client.get(Deployment, { namespace: 'howdah-system', name: 'howdah-controller' });
  const { metadata, spec } = deployment!.spec!.template;
  const json = spec?.containers[0]?.env?.find(({ name }) => name === 'HOWDAH_PLATFORM')?.value;
  return { settings: parsePlatformSettings(json), labels: metadata?.labels };
}
