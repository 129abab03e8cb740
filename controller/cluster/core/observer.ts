import { isDeepStrictEqual } from 'node:util';
import { formatKey, type KubeObject, type ObjectKey } from '../../../kube/objects';
import {
  ConfigMap,
  Deployment,
  Lease,
  Namespace,
  Node,
  PersistentVolume,
  PersistentVolumeClaim,
  Pod,
  ResourceQuota,
  Secret,
  Service,
  StatefulSet,
  StorageClass,
} from '../../../kube/resources';
import { isPausedByCommand, recordOf } from '../../../lib/api/derive/instances';
import {
  assignedPodUser,
  GROUP_RANGE_ANNOTATION,
  USER_RANGE_ANNOTATION,
} from '../../../lib/api/derive/postgresql-image';
import { type Cluster, clusterKind } from '../../../lib/api/v1/cluster/kind';
import { clusterChildNames } from '../../../lib/api/v1/names';
import { TENANT_CHILD_NAME } from '../../../lib/api/v1/tenant/names';
import { instanceConfigName } from '../../../lib/api/wire/instance-config';
import { poolerLabels } from '../../../lib/api/wire/pooler';
import type { ClusterRecord } from '../../../lib/api/wire/record';
import { preflightName } from '../../../lib/api/wire/upgrade';
import { verificationName, VERIFY_REQUEST_ANNOTATION } from '../../../lib/api/wire/verification';
import type { Cache, Index, Manager } from '../../runtime';
import { BackupRequests } from '../features/backup/requests';
import { type MonitoringKinds, watchMonitoringKinds } from '../features/monitoring/kinds';
import { observeMonitors } from '../features/monitoring/monitors';
import { claimOrdinal, clusterKeyOf, podOrdinal } from '../model/names';
import { readNodeState, trimNode, trimVolume } from '../model/nodes';
import type { Observed } from '../model/observed';
import { child, fetchOne, type Run } from '../model/run';
import { isOwnedBy } from './temporary-objects';

/** Gathers what the caches know of a cluster. */
export class Observer {
  readonly pods: Cache<Pod>;
  readonly claims: Cache<PersistentVolumeClaim>;
  readonly nodes: NodeWatch;
  readonly namespaces: Cache<Namespace>;
  readonly storageClasses: Cache<StorageClass>;
  /** Those that are not scheduled are filed under the empty name. */
  readonly podsOnNode: Index<Pod>;
  readonly secrets: Cache<Secret>;
  readonly backupRequests: BackupRequests;
  readonly clusters: Cache<Cluster>;
  readonly monitoringKinds: MonitoringKinds;
  /** The clusters that restore the one with this key. */
  readonly copiesOf: Index<Cluster>;
  private readonly quotas: Cache<ResourceQuota>;
  private readonly podsOf: Index<Pod>;
  private readonly claimsOf: Index<PersistentVolumeClaim>;

  constructor(manager: Manager) {
    this.pods = manager.managed(Pod, { transform: trimPod });
    this.claims = manager.managed(PersistentVolumeClaim);
    this.namespaces = manager.cache(Namespace, { transform: trimNamespace });
    this.storageClasses = manager.cache(StorageClass);
    this.nodes = new NodeWatch(manager);
    this.monitoringKinds = watchMonitoringKinds(manager);
    this.quotas = manager.managed(ResourceQuota);
    this.secrets = manager.managed(Secret);
    this.backupRequests = new BackupRequests(manager);
    this.clusters = manager.cache<Cluster>(clusterKind);
    this.copiesOf = this.clusters.index((cluster) => [restoredKey(cluster) ?? []].flat().map(formatKey));
    this.podsOnNode = this.pods.index((pod) => [pod.spec?.nodeName ?? '']);
    this.podsOf = this.pods.index(byCluster);
    this.claimsOf = this.claims.index(byCluster);
  }

  observe(run: Run, lease: Lease | undefined = child(run, Lease, run.key.name)): Observed {
    const { name } = run.key;
    const names = clusterChildNames(name);
    const restored = restoredKey(run.object);
    const claims = byOrdinal(this.claimsOf(formatKey(run.key)), (claim) => claimOrdinal(name, claim));
    const throwaway = <T extends KubeObject>(cache: Cache<T>, called = verificationName(name)): T | undefined => {
      const found = cache.get({ ...run.key, name: called });
      return found && isOwnedBy(found, run.object) ? found : undefined;
    };
    return {
      cluster: run.object,
      record: readableRecord(lease),
      pausedByCommand: isPausedByCommand(lease),
      statefulSet: child(run, StatefulSet, names.statefulSet),
      configMap: child(run, ConfigMap, instanceConfigName(name)),
      readWriteService: child(run, Service, names.readWriteService),
      pods: byOrdinal(this.podsOf(formatKey(run.key)), (pod) => podOrdinal(name, pod)),
      claims,
      storageClasses: new Map(this.storageClasses.list().map((each) => [each.metadata.name, each])),
      assignedUser: assignedPodUser(this.namespaces.get({ name: run.key.namespace ?? '' })?.metadata.annotations),
      quota: this.quotas.get({ ...run.key, name: TENANT_CHILD_NAME }),
      ...this.nodes.observe(claims),
      monitors: observeMonitors(run.children, this.monitoringKinds, run.key),
      backupRequests: this.backupRequests.open(formatKey(run.key)),
      pooler: {
        deployment: child(run, Deployment, names.poolerService),
        pods: this.podsOf(formatKey(run.key))
          .filter(({ metadata }) => metadata.labels?.app === poolerLabels(name).app && !metadata.deletionTimestamp)
          .sort((a, b) => a.metadata.name.localeCompare(b.metadata.name)),
      },
      sourceCluster: restored && this.clusters.get(restored),
      preflight: throwaway(this.pods, preflightName(name)),
      verification: {
        pod: throwaway(this.pods),
        claim: throwaway(this.claims),
        request: lease?.metadata.annotations?.[VERIFY_REQUEST_ANNOTATION],
      },
    };
  }

  /** The same with the record as it is now, before a step that takes something away. */
  async observeAfresh(run: Run): Promise<Observed> {
    const lease = await fetchOne(run, Lease, run.key.name);
    return lease ? this.observe(run, lease) : { ...this.observe(run), record: undefined };
  }
}

/** A record that we cannot read is as good as lost for every decision. The Lease's concern reports it. */
function readableRecord(lease: Lease | undefined): ClusterRecord | undefined {
  try {
    return recordOf(lease);
  } catch {
    return undefined;
  }
}

function restoredKey({ metadata, spec }: Cluster): ObjectKey | undefined {
  const name = spec.bootstrap?.restore?.cluster;
  return name === undefined ? undefined : { name, namespace: metadata.namespace };
}

function byCluster(object: KubeObject): string[] {
  const key = clusterKeyOf(object);
  return key ? [formatKey(key)] : [];
}

function byOrdinal<T extends KubeObject>(objects: T[], ordinalOf: (name: string) => number | undefined): T[] {
  return objects
    .filter(({ metadata }) => ordinalOf(metadata.name) !== undefined)
    .sort((a, b) => (ordinalOf(a.metadata.name) ?? 0) - (ordinalOf(b.metadata.name) ?? 0));
}

function trimPod({ metadata: { managedFields, ...metadata }, spec, status }: Pod): Pod {
  const containers = spec?.containers.map(({ name, image, ports }) => ({ name, image, ports })) ?? [];
  const { runAsUser, fsGroup } = spec?.securityContext ?? {};
  const { phase, podIP, conditions, initContainerStatuses, containerStatuses } = status ?? {};
  return {
    metadata,
    spec: { nodeName: spec?.nodeName, containers, securityContext: { runAsUser, fsGroup } },
    status: { phase, podIP, conditions, initContainerStatuses, containerStatuses },
  };
}

function trimNamespace({ metadata: { name, uid, resourceVersion, annotations = {} } }: Namespace): Namespace {
  const ranges = Object.entries(annotations).filter(([key]) =>
    [USER_RANGE_ANNOTATION, GROUP_RANGE_ANNOTATION].includes(key),
  );
  return { metadata: { name, uid, resourceVersion, annotations: Object.fromEntries(ranges) } };
}

/** Follows the nodes, and the volumes that may be tied to them. */
export class NodeWatch {
  private readonly nodes: Cache<Node>;
  private readonly volumes: Cache<PersistentVolume>;
  private readonly nodesByHostname: Index<Node>;

  constructor(manager: Manager) {
    this.nodes = manager.cache(Node, { transform: trimNode });
    this.volumes = manager.cache(PersistentVolume, { transform: trimVolume });
    this.nodesByHostname = this.nodes.index((node) => [readNodeState(node).hostname]);
  }

  /** Tells of a node that comes, goes, or changes in a way that matters. Its heartbeats cause no work. */
  onChange(listener: (name: string) => void): void {
    this.nodes.onChange(({ type, object, previous }) => {
      const same = type === 'modified' && previous && isDeepStrictEqual(readNodeState(previous), readNodeState(object));
      if (!same) listener(object.metadata.name);
    });
  }

  observe(claims: readonly PersistentVolumeClaim[]): Pick<Observed, 'nodes' | 'volumes'> {
    const volumes = claims.flatMap(({ spec }) => this.volumes.get({ name: spec?.volumeName ?? '' }) ?? []);
    return {
      nodes: {
        get: (name) => {
          const node = this.nodes.get({ name }) ?? this.nodesByHostname(name)[0];
          return node && readNodeState(node);
        },
      },
      volumes: new Map(volumes.map((volume) => [volume.metadata.name, volume])),
    };
  }
}
