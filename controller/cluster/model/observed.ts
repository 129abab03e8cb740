import type {
  ConfigMap,
  Deployment,
  PersistentVolume,
  PersistentVolumeClaim,
  Pod,
  ResourceQuota,
  Service,
  StatefulSet,
  StorageClass,
} from '../../../kube/resources';
import type { PodUser } from '../../../lib/api/derive/postgresql-image';
import type { BackupRequest } from '../../../lib/api/v1/backup';
import type { Cluster } from '../../../lib/api/v1/cluster/kind';
import { INSTANCE_CONFIG_KEY, type InstanceConfig, instanceConfigSchema } from '../../../lib/api/wire/instance-config';
import type { ClusterRecord } from '../../../lib/api/wire/record';
import type { NodeState } from './nodes';

/** A cluster and its children at one moment: all that the decisions go by. */
export interface Observed {
  readonly cluster: Cluster;
  /** `undefined` while the record is lost, or there is no Lease. */
  readonly record: ClusterRecord | undefined;
  /** Whether `howdah pause` is in force. */
  readonly pausedByCommand: boolean;
  readonly statefulSet: StatefulSet | undefined;
  readonly configMap: ConfigMap | undefined;
  readonly readWriteService: Service | undefined;
  /** By ordinal. */
  readonly pods: readonly Pod[];
  /** By ordinal, those of instances that were scaled away included. */
  readonly claims: readonly PersistentVolumeClaim[];
  /** By name. */
  readonly storageClasses: ReadonlyMap<string, StorageClass>;
  /** The IDs that its namespace was given, as on OpenShift. */
  readonly assignedUser?: PodUser;
  /** Its tenant's, if it is in one. */
  readonly quota?: ResourceQuota;
  /** By name or host name. */
  readonly nodes: Pick<ReadonlyMap<string, NodeState>, 'get'>;
  /** Those of the claims, by name. */
  readonly volumes: ReadonlyMap<string, PersistentVolume>;
  readonly pooler: ObservedPooler;
  readonly monitors?: ObservedMonitors;
  /** Those that are not finished. */
  readonly backupRequests: readonly BackupRequest[];
  /** The one that `bootstrap.restore.cluster` names. */
  readonly sourceCluster?: Cluster;
  /** The pod that tries the images of a major upgrade. */
  readonly preflight?: Pod;
  /** The throwaway pod and its claim, and the latest request by `howdah verify`. */
  readonly verification: { readonly pod?: Pod; readonly claim?: PersistentVolumeClaim; readonly request?: string };
}

export interface ObservedPooler {
  readonly deployment: Deployment | undefined;
  /** Those that are not ending. */
  readonly pods: readonly Pod[];
}

/** Whether an object is there, or why not. */
export type Presence = 'present' | 'absent' | 'kindMissing';

export type ObservedMonitors = Record<'serviceMonitor' | 'rule', Presence>;

/** Lets a step look at the cluster again, after earlier steps have changed it. */
export interface Observer {
  observe(): Observed;
  /** Reads the record from the API server. A step that takes something away must not go by a lagging cache. */
  observeAfresh(): Promise<Observed>;
}

/** The pods that run once beside the instances. */
export function listTemporaryPods({ preflight, verification }: Observed): Pod[] {
  return [preflight, verification.pod].filter((pod) => pod !== undefined);
}

/** `undefined` when it is missing or damaged. */
export function readInstanceConfig(configMap: ConfigMap | undefined): InstanceConfig | undefined {
  try {
    return instanceConfigSchema.safeParse(JSON.parse(configMap?.data?.[INSTANCE_CONFIG_KEY] ?? 'null')).data;
  } catch {
    return undefined;
  }
}

/** The fields that features fill in, as they are before any feature has looked. */
export const NOTHING_OF_FEATURES = {
  pooler: { deployment: undefined, pods: [] },
  backupRequests: [],
  verification: {},
} satisfies Partial<Observed>;
