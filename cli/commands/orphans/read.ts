import type { KubeClient } from '../../../kube/client';
import { isForbidden } from '../../../kube/errors';
import type { KubeObject, Resource } from '../../../kube/objects';
import { Lease, Namespace, PersistentVolumeClaim, Pod, Secret } from '../../../kube/resources';
import { BACKUP_KEY_LABEL } from '../../../lib/api/v1/cluster/backup';
import { type Cluster, clusterKind } from '../../../lib/api/v1/cluster/kind';
import { CLUSTER_LABEL } from '../../../lib/api/v1/names';
import { tenantKind } from '../../../lib/api/v1/tenant/kind';
import { TENANT_LABEL } from '../../../lib/api/v1/tenant/names';
import { createDiscovery } from '../../cluster/discovery';

/** The objects that Howdah retains, and the objects that may still declare or use them. */
export interface ClusterObjects {
  /** All PVCs, since deleting a retained namespace deletes those of other workloads too. */
  readonly pvcs: readonly PersistentVolumeClaim[];
  readonly credentials: readonly Secret[];
  readonly backupKeys: readonly Secret[];
  readonly leases: readonly Lease[];
  /** The namespaces that belong, or once belonged, to a tenant. */
  readonly namespaces: readonly Namespace[];
  /** All pods, since any pod may use what a removed database has left behind. */
  readonly pods: readonly Pod[];
  readonly databases: readonly Cluster[];
  /** The tenants, or `undefined` if the user may not list them. */
  readonly tenants: readonly KubeObject[] | undefined;
}

interface Reading {
  readonly objects: ClusterObjects;
  /** The namespace that was searched, or `undefined` if all were searched. */
  readonly namespace: string | undefined;
  /** Sentences that say what was not searched, because the user may not see it. */
  readonly unchecked: string[];
}

/** Reads one namespace or all of them. For a user who may not see all, it reads the context's namespace. */
export async function readClusterObjects(client: KubeClient, asked: string | undefined): Promise<Reading> {
  const unchecked: string[] = [];
  const unlessForbidden = async <T>(reading: Promise<T>, unseen: string, right: string): Promise<T | undefined> => {
    try {
      return await reading;
    } catch (error) {
      if (!isForbidden(error)) throw error;
      const sentence = `${unseen}: you may not ${right}.`;
      if (!unchecked.includes(sentence)) unchecked.push(sentence);
      return undefined;
    }
  };

  const everywhere =
    asked === undefined
      ? await unlessForbidden(client.list(PersistentVolumeClaim), 'Other namespaces', 'list claims in all of them')
      : undefined;
  const namespace = everywhere ? undefined : (asked ?? client.namespace);
  const listLabelled = async <T extends KubeObject>(kind: Resource<T>, label: string, unseen: string): Promise<T[]> =>
    (await unlessForbidden(client.list(kind, { namespace, labelSelector: label }), unseen, `list ${kind.plural}`)) ??
    [];
  const pvcs = everywhere ?? (await client.list(PersistentVolumeClaim, { namespace }));
  const credentials = await listLabelled(Secret, CLUSTER_LABEL, 'Credentials and backup keys');
  const backupKeys = await listLabelled(Secret, BACKUP_KEY_LABEL, 'Credentials and backup keys');
  const leases = await listLabelled(Lease, CLUSTER_LABEL, 'Leases, and the volumes of instances that were scaled away');
  const pods =
    (await unlessForbidden(client.list(Pod, { namespace }), 'Whether a pod still uses any of it', 'list pods')) ?? [];
  const namespaces =
    namespace === undefined
      ? await listLabelled(Namespace, TENANT_LABEL, 'Retained namespaces')
      : ((await unlessForbidden(getTenantNamespace(client, namespace), 'Retained namespaces', 'get namespaces')) ?? []);

  // Read the databases and tenants last, so that what is created meanwhile is not taken for an orphan. Discovery comes
  // first, since the API server answers 403 and not 404 for a deleted CRD whose role is gone too.
  const discover = createDiscovery(client);
  const databases = (await discover(clusterKind)) ? await client.list<Cluster>(clusterKind, { namespace }) : [];
  const tenants =
    namespaces.length > 0 && (await discover(tenantKind))
      ? await unlessForbidden(client.list(tenantKind), 'Retained namespaces', `list ${tenantKind.plural}`)
      : [];
  const objects = { pvcs, credentials, backupKeys, leases, namespaces, pods, databases, tenants };
  return { objects, namespace, unchecked };
}

async function getTenantNamespace(client: KubeClient, name: string): Promise<Namespace[]> {
  const namespace = await client.get(Namespace, { name });
  if (!namespace) throw new Error(`The namespace ${name} does not exist. Correct -n, or leave it out to search all.`);
  return namespace.metadata.labels?.[TENANT_LABEL] ? [namespace] : [];
}
