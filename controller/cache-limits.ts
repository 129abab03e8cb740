import type { KubeObject, Resource } from '../kube/objects';
import {
  LimitRange,
  Namespace,
  NetworkPolicy,
  PersistentVolumeClaim,
  Pod,
  ResourceQuota,
  Role,
  RoleBinding,
  Secret,
} from '../kube/resources';
import { backupKind, type BackupRequest, isBackupFinished } from '../lib/api/v1/backup';
import { BACKUP_KEY_LABEL } from '../lib/api/v1/cluster/backup';
import { type Cluster, clusterKind } from '../lib/api/v1/cluster/kind';
import { CLUSTER_LABEL } from '../lib/api/v1/names';
import { tenantKind } from '../lib/api/v1/tenant/kind';
import { type Manager, OWNER_ANNOTATION } from './runtime';
import { CacheBudget } from './runtime/cache-budget';
import { isApplyBy } from './runtime/drift';

const NAMESPACE_BYTES = 16 * 2 ** 20;
const DATABASE_BYTES = 2 * 2 ** 20;

/** Admission policies keep tenants from writing these kinds. They are always cached, so nothing delays a revocation. */
const GUARDED_KINDS: readonly string[] = [Namespace, ResourceQuota, LimitRange, NetworkPolicy, Role, RoleBinding].map(
  ({ kind }) => kind,
);

/** For each kind, the label that makes an object matter even though Howdah does not own the object. */
const LABEL_BY_KIND: Readonly<Record<string, string>> = {
  [Pod.kind]: CLUSTER_LABEL,
  [PersistentVolumeClaim.kind]: CLUSTER_LABEL,
  [Secret.kind]: BACKUP_KEY_LABEL,
};

/**
 * Limits what the caches hold, since anybody can put Howdah's label on their own objects. The caches skip objects that
 * cannot be children, and hold only as much of the rest as a namespace's databases can need. The tenant's quota bounds
 * the number of databases. Call this before asking for any other cache.
 */
export function limitCaches(manager: Manager): CacheBudget {
  const clusters = manager.cache<Cluster>(clusterKind);
  const counts = new Map<string, number>();
  clusters.informer.onChange(({ type, object: { metadata } }) => {
    const { namespace = '' } = metadata;
    const count = (counts.get(namespace) ?? 0) + { added: 1, modified: 0, deleted: -1 }[type];
    if (count > 0) counts.set(namespace, count);
    else counts.delete(namespace);
  });
  const budget = new CacheBudget({
    bytesFor: (namespace) => NAMESPACE_BYTES + DATABASE_BYTES * (counts.get(namespace) ?? 0),
    ready: () => clusters.informer.start(),
  });
  manager.restrictCaches((resource, ofChildren) => {
    if (resource.kind === backupKind.kind) {
      return { keep: (request) => !isBackupFinished(request as BackupRequest), gate: budget.createGate() };
    }
    if (!ofChildren || GUARDED_KINDS.includes(resource.kind)) return {};
    return { keep: (object) => mayBeChild(resource, object, manager.client.fieldManager), gate: budget.createGate() };
  });
  return budget;
}

/** Returns true for every object that `belongsToOwner` would accept for some owner. */
function mayBeChild({ kind }: Resource, { metadata }: KubeObject, fieldManager: string): boolean {
  const { labels = {}, annotations = {}, ownerReferences = [], managedFields = [] } = metadata;
  const label = LABEL_BY_KIND[kind];
  return (
    OWNER_ANNOTATION in annotations ||
    (label !== undefined && label in labels) ||
    ownerReferences.some((owner) => owner.kind === clusterKind.kind || owner.kind === tenantKind.kind) ||
    managedFields.some((entry) => isApplyBy(entry, fieldManager))
  );
}
