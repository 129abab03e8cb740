// What the soak does to a fleet, and how it tells that the controller has answered.
import { randomInt } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { agentRoleName } from '../../controller/cluster/model/names';
import type { KubeClient } from '../../kube/client';
import { isAlreadyExists } from '../../kube/errors';
import type { ObjectKey } from '../../kube/objects';
import { ConfigMap, Lease, NetworkPolicy, ResourceQuota, Role, Secret, Service } from '../../kube/resources';
import { parseQuantity } from '../../lib/api/schema/quantity';
import { clusterChildNames } from '../../lib/api/v1/names';
import { TENANT_CHILD_NAME } from '../../lib/api/v1/tenant/names';
import { INSTANCE_CONFIG_KEY, instanceConfigName } from '../../lib/api/wire/instance-config';
import {
  type Child,
  Clusters,
  declareCluster,
  hasWorkMem,
  isFailing,
  isObserved,
  listClusterChildren,
  listTenantChildren,
  setWorkMem,
  Tenants,
} from '../fleet/members';

/** Whether the controller has answered. */
export type Check = () => Promise<boolean>;

/** Makes a change to one tenant or cluster. `serial` is never the same twice. It may be repeated after a failure. */
export type Change = (client: KubeClient, key: ObjectKey, serial: number) => Promise<Check>;

/** With this policy, deleting a cluster gives the controller work to do. */
export const SOAKED_SPEC = { deletionPolicy: 'Delete' } as const;

export function pickRandom<T>(items: readonly T[]): T {
  return items[randomInt(items.length)]!;
}

async function countPresent(client: KubeClient, children: readonly Child[]): Promise<number> {
  let present = 0;
  for (const { resource, key } of children) if (await client.get(resource, key)) present++;
  return present;
}

export async function isReconciled(client: KubeClient, key: ObjectKey): Promise<boolean> {
  const member = await (key.namespace ? client.get(Clusters, key) : client.get(Tenants, key));
  const children = key.namespace ? listClusterChildren(key) : listTenantChildren(key);
  return isObserved(member) && !isFailing(member) && (await countPresent(client, children)) === children.length;
}

async function deleteChild(client: KubeClient, { resource, key }: Child): Promise<Check> {
  const before = (await client.get(resource, key))?.metadata.uid;
  await client.delete(resource, key);
  // The old child does not count if a finalizer keeps it. There must be a new one.
  return async () => ![undefined, before].includes((await client.get(resource, key))?.metadata.uid);
}

/** Merges `patch` into the child, whose `field` must then become what it was. */
async function tamper(client: KubeClient, { resource, key }: Child, field: string, patch: unknown): Promise<Check> {
  const read = async (): Promise<unknown> => Reflect.get((await client.get(resource, key)) ?? {}, field);
  const before = await read();
  const after: unknown = Reflect.get(await client.patch(resource, key, { [field]: patch }), field);
  if (isDeepStrictEqual(before, after)) throw new Error(`Tampering changed nothing in ${resource.kind} ${key.name}.`);
  return async () => isDeepStrictEqual(await read(), before);
}

const holdsData = ({ resource }: Child): boolean => resource === Secret || resource === Lease;

export const CLUSTER_CHANGES: Record<string, Change> = {
  'A cluster edited': async (client, key, serial) => {
    await setWorkMem(client, key, 5000 + serial);
    return async () => isObserved(await client.get(Clusters, key)) && hasWorkMem(client, key, 5000 + serial);
  },
  "A cluster's child deleted": (client, key) =>
    deleteChild(client, pickRandom(listClusterChildren(key).filter((child) => !holdsData(child)))),
  "A cluster's child tampered with": (client, { name, namespace }) => {
    const names = clusterChildNames(name);
    const [resource, child, field, patch] = pickRandom([
      [ConfigMap, instanceConfigName(name), 'data', { [INSTANCE_CONFIG_KEY]: '{}' }],
      [Secret, names.appSecret, 'data', { password: btoa('guessed') }],
      [Service, names.readOnlyService, 'spec', { ports: [{ name: 'other', port: 1234 }] }],
      [Role, agentRoleName(name), 'rules', [{ apiGroups: [''], resources: ['configmaps'], verbs: ['list'] }]],
    ] as const);
    return tamper(client, { resource, key: { name: child, namespace } }, field, patch);
  },
};

export const TENANT_CHANGES: Record<string, Change> = {
  'A tenant edited': async (client, key, serial) => {
    const pods = 100 + serial;
    await client.patch(Tenants, key, { spec: { quota: { pods } } });
    const quota = { name: TENANT_CHILD_NAME, namespace: key.name };
    return async () =>
      isObserved(await client.get(Tenants, key)) &&
      parseQuantity((await client.get(ResourceQuota, quota))?.spec?.hard?.pods ?? '0') === pods;
  },
  "A tenant's child deleted": (client, key) => deleteChild(client, pickRandom(listTenantChildren(key).slice(1))),
  "A tenant's child tampered with": (client, { name: namespace }) =>
    tamper(client, { resource: NetworkPolicy, key: { name: 'howdah-default', namespace } }, 'spec', { ingress: [{}] }),
};

export const deleteCluster: Change = async (client, key) => {
  await client.delete(Clusters, key);
  const data = listClusterChildren(key).filter(holdsData);
  return async () => !(await client.get(Clusters, key)) && (await countPresent(client, data)) === 0;
};

export const createCluster: Change = async (client, key) => {
  await client.create(Clusters, declareCluster(key.namespace!, key.name, SOAKED_SPEC)).catch((error: unknown) => {
    if (!isAlreadyExists(error)) throw error;
  });
  return () => isReconciled(client, key);
};

/** Does for a deleted cluster what the garbage collector would. */
export async function removeLeftovers(client: KubeClient, cluster: ObjectKey): Promise<void> {
  for (const { resource, key } of listClusterChildren(cluster)) await client.delete(resource, key);
}
