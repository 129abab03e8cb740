// The tenants and clusters of a fleet, and the children that each must get.
import { agentRoleName, caSecretName } from '../../controller/cluster/model/names';
import { bindingName } from '../../controller/tenant/access';
import type { KubeClient } from '../../kube/client';
import type { KubeObject, ObjectKey, Resource } from '../../kube/objects';
import * as kinds from '../../kube/resources';
import { findCondition } from '../../lib/api/schema/conditions';
import { type Cluster, clusterKind } from '../../lib/api/v1/cluster/kind';
import { clusterChildNames } from '../../lib/api/v1/names';
import { type Tenant, tenantKind } from '../../lib/api/v1/tenant/kind';
import { TENANT_CHILD_NAME } from '../../lib/api/v1/tenant/names';
import { instanceSecretName } from '../../lib/api/wire/instance';
import { INSTANCE_CONFIG_KEY, instanceConfigName } from '../../lib/api/wire/instance-config';

export const Clusters: Resource<Cluster> = clusterKind;
export const Tenants: Resource<Tenant> = tenantKind;

export const CLUSTERS_PER_TENANT = 5;
/** This is the same concurrency as each of the controller's queues has. */
const CONCURRENCY = 8;

export interface Fleet {
  readonly tenants: readonly Tenant[];
  readonly clusters: readonly Cluster[];
}

export interface Child {
  readonly resource: Resource;
  readonly key: ObjectKey;
}

export function declareCluster(namespace: string, name: string, spec: Partial<Cluster['spec']> = {}): Cluster {
  const usual = { version: '16', instances: 3, storage: { size: '10Gi' } };
  return { metadata: { name, namespace }, spec: { ...usual, ...spec } } as Cluster;
}

export function declareFleet(size: number, spec?: Partial<Cluster['spec']>): Fleet {
  const getTenantName = (index: number): string => `team-${Math.floor(index / CLUSTERS_PER_TENANT)}`;
  const clusters = Array.from({ length: size }, (_, index) =>
    declareCluster(getTenantName(index), `db-${index}`, spec),
  );
  const tenants = [...new Set(clusters.map(({ metadata }) => metadata.namespace!))].map(
    (name) => ({ metadata: { name }, spec: { access: [{ group: name, role: 'admin' }] } }) as Tenant,
  );
  return { tenants, clusters };
}

/** Lists the objects that the controller creates for a tenant. The namespace comes first. */
export function listTenantChildren({ name: namespace }: ObjectKey): Child[] {
  const named = (resource: Resource, ...names: string[]): Child[] =>
    names.map((name) => ({ resource, key: { name, namespace } }));
  return [
    { resource: kinds.Namespace, key: { name: namespace } },
    ...named(kinds.LimitRange, TENANT_CHILD_NAME),
    ...named(kinds.ResourceQuota, TENANT_CHILD_NAME),
    ...named(kinds.NetworkPolicy, 'howdah-default', 'howdah-instances', 'howdah-databases', 'howdah-declared'),
    ...named(kinds.ServiceAccount, TENANT_CHILD_NAME),
    ...named(kinds.RoleBinding, bindingName('admin')),
  ];
}

export function listClusterChildren({ name, namespace }: ObjectKey): Child[] {
  const named = (resource: Resource, ...names: string[]): Child[] =>
    names.map((each) => ({ resource, key: { name: each, namespace } }));
  const names = clusterChildNames(name);
  return [
    ...named(kinds.Lease, name),
    ...named(kinds.ConfigMap, instanceConfigName(name)),
    ...named(kinds.Secret, caSecretName(name), instanceSecretName(name), names.appSecret),
    ...named(kinds.Service, names.readWriteService, names.readOnlyService, names.headlessService),
    ...named(kinds.ServiceAccount, names.serviceAccount),
    ...named(kinds.Role, agentRoleName(name)),
    ...named(kinds.RoleBinding, agentRoleName(name)),
    ...named(kinds.StatefulSet, names.statefulSet),
    ...named(kinds.PodDisruptionBudget, name),
  ];
}

export function isObserved(member: Cluster | Tenant | undefined): boolean {
  return member !== undefined && member.status?.observedGeneration === member.metadata.generation;
}

export function isFailing(member: Cluster | Tenant | undefined): boolean {
  return findCondition(member?.status?.conditions, 'ReconciliationFailed')?.status === 'True';
}

/** Edits `work_mem`. With a new value each time, the effect of each edit can be told from any other's. */
export function setWorkMem(client: KubeClient, key: ObjectKey, kilobytes: number): Promise<Cluster> {
  return client.patch(Clusters, key, { spec: { parameters: { work_mem: `${kilobytes}kB` } } });
}

/** Whether the agents' configuration has that edit. */
export async function hasWorkMem(client: KubeClient, key: ObjectKey, kilobytes: number): Promise<boolean> {
  const configMap = await client.get(kinds.ConfigMap, { ...key, name: instanceConfigName(key.name) });
  return JSON.parse(configMap?.data?.[INSTANCE_CONFIG_KEY] ?? '{}').parameters?.work_mem === `${kilobytes}kB`;
}

export async function inParallel<T>(items: readonly T[], work: (item: T) => Promise<unknown>): Promise<void> {
  const rest = items.values();
  const worker = async (): Promise<void> => {
    for (const item of rest) await work(item);
  };
  await Promise.all(Array.from({ length: CONCURRENCY }, worker));
}

/** Creates the objects in parallel, and returns them as stored. */
export async function createAll<T extends KubeObject>(
  client: KubeClient,
  resource: Resource<T>,
  objects: readonly T[],
): Promise<T[]> {
  const stored: T[] = [];
  await inParallel(objects, async (object) => stored.push(await client.create(resource, object)));
  return stored;
}
