import type { KubeObject, Resource } from '../../kube/objects';
import { Namespace, PersistentVolumeClaim, RoleBinding, Secret } from '../../kube/resources';
import { BACKUP_KEY_LABEL } from '../../lib/api/v1/cluster/backup';
import { type Cluster, clusterKind } from '../../lib/api/v1/cluster/kind';
import { CLUSTER_LABEL } from '../../lib/api/v1/names';
import { type Tenant, tenantKind } from '../../lib/api/v1/tenant/kind';
import { TENANT_FINALIZER, TENANT_ROLES } from '../../lib/api/v1/tenant/names';
import { again, done, type Reconciliation } from '../runtime';
import { belongsToTenant } from '../shared/tenant-metadata';
import { bindingName } from './access';
import { isReserved } from './namespace';
import { type Explanation, isReported, type Report } from './status';

/** Deletion polls, because the objects that it waits for may lack the label that the caches filter on. */
const POLL_MS = 5_000;
/** A tenant can create any number of objects, and one is enough to block the deletion, so listing stops here. */
const MAX_LISTED_OBJECTS = 1000;

/** Revokes access and carries out the deletion policy. Returns `undefined` once the finalizer is removed. */
export async function removeTenant(
  run: Reconciliation<Tenant>,
  platformNamespace: string,
): Promise<Report | undefined> {
  const { name } = run.key;
  if (!run.object.metadata.finalizers?.includes(TENANT_FINALIZER)) return undefined;
  const deletes = run.object.spec?.deletionPolicy === 'Delete' && !isReserved(name, platformNamespace);

  let waitingFor: Explanation | undefined;
  const { outcome, failures } = await run.runConcerns({
    revocation: async () => {
      for (const role of TENANT_ROLES) {
        await run.children.remove(RoleBinding, { namespace: name, name: bindingName(role) });
      }
    },
    deletion: async () => {
      waitingFor = deletes ? await deleteNamespace(run) : undefined;
      return waitingFor ? again(POLL_MS) : done();
    },
  });
  if (outcome.kind !== 'done') {
    // Cleanup is retried even after a terminal error. An admission policy's refusal looks permanent, but can be lifted
    // without any change to the tenant.
    const next = outcome.kind === 'terminal' ? again(POLL_MS) : outcome;
    return { outcome: next, failures, waitingFor, quota: run.object.status?.quota };
  }

  if (!deletes) run.event('Normal', 'NamespaceRetained', `Revoked access. The namespace ${name} and its guards stay.`);
  await run.removeFinalizer(TENANT_FINALIZER);
  return undefined;
}

/**
 * Deletes the namespace unless it holds retained data, and returns what the deletion is waiting for. Nothing is read
 * from a cache, since the deletion cannot be undone.
 */
async function deleteNamespace(run: Reconciliation<Tenant>): Promise<Explanation | undefined> {
  const { client, key, signal } = run;
  const namespace = await client.get(Namespace, key, { signal });
  if (!namespace || !belongsToTenant(key.name, namespace)) return undefined;
  if (namespace.metadata.deletionTimestamp) return explainTermination(namespace);

  const retained = findRetainedData(await listNamespaceData(run));
  if (retained.length > 0) {
    const blocked = { reason: 'RetainedData', message: describeRetainedData(key.name, retained) };
    if (!isReported(run.object, blocked.reason)) run.event('Warning', blocked.reason, blocked.message);
    return blocked;
  }
  // The deletion policy is read again, since it may have just been set back to Retain. Such a change triggers another
  // run.
  const latest = await client.get<Tenant>(tenantKind, key, { signal });
  if (latest?.spec?.deletionPolicy !== 'Delete') return { reason: 'Retaining', message: 'The namespace will stay.' };

  await client.delete(Namespace, key, { preconditions: { uid: namespace.metadata.uid }, signal });
  run.event('Normal', 'NamespaceDeleted', `Deleting the namespace ${key.name}, as spec.deletionPolicy says.`);
  return explainTermination(namespace);
}

async function listNamespaceData({ client, key, signal }: Reconciliation<Tenant>): Promise<NamespaceData> {
  const within = { namespace: key.name, signal };
  const find = async (
    resource: Resource,
    label: string,
    counts: (object: KubeObject) => boolean,
  ): Promise<KubeObject[]> => {
    const found: KubeObject[] = [];
    for await (const { items } of client.pages(resource, { ...within, labelSelector: label })) {
      for (const { metadata } of items.filter(counts)) {
        found.push({ metadata: { name: metadata.name, labels: { [label]: metadata.labels?.[label] ?? '' } } });
      }
      if (found.length >= MAX_LISTED_OBJECTS) break;
    }
    return found;
  };
  const databases = await client.list<Cluster>(clusterKind, within);
  return {
    databases,
    pvcs: await find(PersistentVolumeClaim, CLUSTER_LABEL, (pvc) => isRetainedPvc(pvc, databases)),
    backupKeys: await find(Secret, BACKUP_KEY_LABEL, () => true),
  };
}

function explainTermination({ metadata, status }: Namespace): Explanation {
  const problems = (status?.conditions ?? []).filter((condition) => condition.status === 'True');
  const sentences = [
    `Waiting for Kubernetes to delete the namespace ${metadata.name}`,
    ...problems.map(({ message }) => message),
  ];
  return { reason: 'NamespaceTerminating', message: `${sentences.join('. ')}.` };
}

/** The objects in a namespace that hold the data of databases. */
export interface NamespaceData {
  readonly databases: readonly Cluster[];
  readonly pvcs: readonly KubeObject[];
  readonly backupKeys: readonly KubeObject[];
}

/**
 * Lists the data that deleting the namespace would destroy although nobody asked to delete that data. The objects are
 * named as in kubectl. A PVC is retained unless its database's own policy is `Delete`, and a backup key always is.
 */
export function findRetainedData({ databases, pvcs, backupKeys }: NamespaceData): string[] {
  const retainedDatabases = databases.filter(({ spec }) => spec.deletionPolicy !== 'Delete');
  const retainedPvcs = pvcs.filter((pvc) => isRetainedPvc(pvc, databases));
  return [
    ...formatNames('pgcluster', retainedDatabases),
    ...formatNames('pvc', retainedPvcs),
    ...formatNames('secret', backupKeys),
  ];
}

function isRetainedPvc({ metadata: { labels } }: KubeObject, databases: readonly Cluster[]): boolean {
  return !databases.some(
    ({ metadata, spec }) => spec.deletionPolicy === 'Delete' && metadata.name === labels?.[CLUSTER_LABEL],
  );
}

function formatNames(kind: string, objects: readonly KubeObject[]): string[] {
  return objects.map(({ metadata }) => `${kind}/${metadata.name}`).sort();
}

const MAX_NAMED_OBJECTS = 20;

export function describeRetainedData(tenant: string, retained: readonly string[]): string {
  const more = retained.length > MAX_NAMED_OBJECTS ? ` and ${retained.length - MAX_NAMED_OBJECTS} more` : '';
  return (
    `The namespace ${tenant} holds retained data: ${retained.slice(0, MAX_NAMED_OBJECTS).join(' ')}${more}. ` +
    'Save what you need and delete these, or set spec.deletionPolicy to Retain to keep the namespace.'
  );
}
