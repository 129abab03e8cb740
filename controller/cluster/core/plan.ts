import type { PersistentVolumeClaim, Pod, StatefulSet } from '../../../kube/resources';
import { DATABASE_CONTAINER, primaryPodOf, reportOf } from '../../../lib/api/derive/instances';
import { DEFAULT_POD_USER, type PodUser } from '../../../lib/api/derive/postgresql-image';
import { parseQuantity } from '../../../lib/api/schema/quantity';
import { wantedInstances } from '../../../lib/api/v1/cluster/autoscaling';
import { resolveClusterSpec, type ResolvedClusterSpec } from '../../../lib/api/v1/cluster/kind';
import { exporterImageOf } from '../../../lib/api/v1/cluster/monitoring';
import { catalogImage, type PlatformSettings } from '../../../lib/api/v1/platform/settings';
import { majorOf } from '../../../lib/api/v1/versions';
import type { AuditConfig } from '../../../lib/api/wire/audit';
import type { BackupConfig } from '../../../lib/api/wire/backup';
import { podsInUse } from '../../../lib/api/wire/record';
import type { SourceConfig } from '../../../lib/api/wire/sources';
import { auditConfigOf } from '../features/audit';
import { isLoneWithReplicas } from '../features/autoscaling/claims';
import { backupConfigOf } from '../features/backup/config';
import { sourceConfigOf } from '../features/bootstrap/config';
import { grownSize } from '../features/predictive/volumes';
import { planUpgrade, upgradedImage, type UpgradePlan } from '../features/upgrade/plan';
import { claimOrdinal, type ClusterKey } from '../model/names';
import type { Observed } from '../model/observed';
import { keepsPrimary } from './hibernation';
import { wantedImage } from './image';
import { readInstanceConfig } from './instance-config';

export type Storage = ResolvedClusterSpec['storage'];

/** What should run now: the spec, less the changes that would harm a cluster which already has data. */
export interface Plan extends ClusterKey {
  readonly uid: string;
  readonly generation: number;
  /** Its `storage.size` is what the volumes have grown to, if that is more. */
  readonly spec: ResolvedClusterSpec;
  /** Those of the spec, and the replicas that autoscaling has added. */
  readonly instances: number;
  /** The StatefulSet's replicas. */
  readonly pods: number;
  /** Whether the spec has one instance, and added replicas run beside it. */
  readonly loneWithReplicas: boolean;
  readonly image: string;
  readonly user: PodUser;
  /** With its registry. */
  readonly exporterImage: string | undefined;
  /** The version that has run on the data, if any has. */
  readonly reachedVersion: string | undefined;
  /** Whether failover is off for the sake of a hibernation. */
  readonly keepsPrimary: boolean;
  /** The size of the smallest volume. */
  readonly storageBytes: number;
  readonly draining: string[];
  /** `undefined` while no audit log is kept. */
  readonly audit: AuditConfig | undefined;
  /** `undefined` while no backups are taken. */
  readonly backup: BackupConfig | undefined;
  /** `undefined` once the cluster has served. */
  readonly source: SourceConfig | undefined;
  /** The major upgrade that the spec asks for, or the last one that was completed. */
  readonly upgrade: UpgradePlan | undefined;
}

export function planCluster(observed: Observed, settings: PlatformSettings): Plan {
  const { cluster, statefulSet } = observed;
  const { name, namespace = '', uid = '', generation = 0 } = cluster.metadata;
  const declared = resolveClusterSpec(cluster.spec);
  const count = podCount(observed);
  const sizes = boundClaims(observed, count).map(sizeOf);
  const size = grownSize(observed, declared.storage, sizes);
  const spec = { ...declared, storage: { ...declared.storage, size } };
  const reachedVersion = versionOnData(observed);
  const backup = backupConfigOf(cluster, spec, settings, observed.backupRequests);
  const images = { image: imageFor(observed, reachedVersion, settings), wantedImage: wantedImage(cluster, settings) };
  const upgrade = planUpgrade(observed, { spec, reachedVersion, ...images, backedUp: backup !== undefined });
  return {
    name,
    namespace,
    uid,
    generation,
    spec,
    instances: instanceCount(observed),
    pods: count,
    loneWithReplicas: isLoneWithReplicas(observed, count),
    image: upgradedImage(upgrade, spec, reachedVersion) ?? images.image,
    user: podUser(observed),
    exporterImage: exporterImageOf(spec.monitoring, settings.registry),
    reachedVersion,
    keepsPrimary: keepsPrimary(observed),
    storageBytes: Math.floor(
      sizes.length > 0
        ? Math.min(...sizes.map(parseQuantity))
        : parseQuantity(templateStorage(statefulSet, spec.storage).size),
    ),
    draining: drainingPods(observed),
    audit: auditConfigOf(spec, settings),
    backup,
    source: sourceConfigOf(observed, spec, settings),
    upgrade,
  };
}

/** The pods that should not be the primary. A standby that is being deleted serves reads for a while, and looks fit. */
function drainingPods({ pods, nodes, record }: Observed): string[] {
  const isEndingStandby = ({ metadata }: Pod): boolean =>
    metadata.deletionTimestamp !== undefined && metadata.name !== primaryPodOf(record);
  return pods
    .filter((pod) => isEndingStandby(pod) || nodes.get(pod.spec?.nodeName ?? '')?.draining)
    .map(({ metadata }) => metadata.name);
}

function instanceCount({ cluster, record, statefulSet, configMap }: Observed): number {
  if (!cluster.spec.autoscaling || cluster.status?.autoscaling) return wantedInstances(cluster);
  const told = readInstanceConfig(configMap)?.instances;
  return wantedInstances(cluster, told ?? (record ? podsInUse(record) : statefulSet?.spec?.replicas));
}

/** A pod goes only once the record has let go of it. While that is lost, any volume may hold its newest copy. */
export function podCount(observed: Observed): number {
  const { cluster, record, statefulSet, configMap, claims } = observed;
  const instances = instanceCount(observed);
  if (record) return Math.max(instances, podsInUse(record));
  const known = [statefulSet?.spec?.replicas, readInstanceConfig(configMap)?.pods].filter((n) => n !== undefined);
  const claimed = claims.map((claim) => (claimOrdinal(cluster.metadata.name, claim.metadata.name) ?? 0) + 1);
  return Math.max(instances, ...(known.length > 0 ? known : claimed));
}

function versionOnData({ cluster, pods, record }: Observed): string | undefined {
  const reports = pods.filter((pod) => !pod.metadata.deletionTimestamp).map(reportOf);
  const primary = reports.find((report) => report?.role === 'primary' && report.term === record?.term);
  return primary?.version ?? cluster.status?.version ?? reports.find((report) => report?.version)?.version;
}

/** Another major version cannot read the data, so the image of the one that runs stays. */
function imageFor({ cluster, pods }: Observed, reached: string | undefined, settings: PlatformSettings): string {
  const { version } = cluster.spec;
  if (reached === undefined || majorOf(reached) === majorOf(version)) return wantedImage(cluster, settings);
  const running = pods.find((pod) => reportOf(pod)?.version === reached);
  return (
    cluster.status?.image ??
    running?.spec?.containers.find(({ name }) => name === DATABASE_CONTAINER)?.image ??
    catalogImage(settings, String(majorOf(reached)))
  );
}

/** A StatefulSet's claim template cannot change. */
export function templateStorage(statefulSet: StatefulSet | undefined, wanted: Storage): Storage {
  const template = statefulSet?.spec?.volumeClaimTemplates?.[0]?.spec;
  const size = template?.resources?.requests?.storage;
  if (size === undefined) return wanted;
  // The API server stores 1024Mi as 1Gi.
  const same = parseQuantity(size) === parseQuantity(wanted.size);
  return { size: same ? wanted.size : size, storageClass: template?.storageClassName };
}

export function claimsInUse({ cluster, claims }: Observed, pods: number): PersistentVolumeClaim[] {
  return claims.filter(({ metadata }) => (claimOrdinal(cluster.metadata.name, metadata.name) ?? pods) < pods);
}

export function boundClaims(observed: Observed, pods: number): PersistentVolumeClaim[] {
  return claimsInUse(observed, pods).filter((claim) => claim.status?.phase === 'Bound');
}

/** What a claim has asked for and got. A provisioner may round up, and a resize may still be under way. */
export function sizeOf(claim: PersistentVolumeClaim): string {
  const asked = claim.spec?.resources?.requests?.storage ?? '0';
  const capacity = claim.status?.capacity?.storage ?? asked;
  return parseQuantity(capacity) < parseQuantity(asked) ? capacity : asked;
}

/**
 * A database that has run keeps its user, since not every kind of volume can be handed to another. Any other takes the
 * IDs that its namespace was given, if it was given any.
 */
export function podUser({ cluster, statefulSet, pods, assignedUser }: Observed): PodUser {
  // While its volumes grow, a cluster has pods and no StatefulSet.
  const { runAsUser: uid, fsGroup: gid } = (statefulSet?.spec?.template ?? pods[0])?.spec?.securityContext ?? {};
  const hasRun = cluster.status?.version !== undefined;
  return hasRun && uid !== undefined && gid !== undefined ? { uid, gid } : (assignedUser ?? DEFAULT_POD_USER);
}
