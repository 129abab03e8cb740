import { formatKey, type Resource } from '../../kube/objects';
import {
  ConfigMap,
  Deployment,
  Lease,
  NetworkPolicy,
  PodDisruptionBudget,
  Role,
  RoleBinding,
  Secret,
  Service,
  ServiceAccount,
  StatefulSet,
} from '../../kube/resources';
import { PROVISIONING_BLOCKED } from '../../lib/api/derive/health';
import { assignedPodUser } from '../../lib/api/derive/postgresql-image';
import { findCondition } from '../../lib/api/schema/conditions';
import { type Cluster, clusterKind } from '../../lib/api/v1/cluster/kind';
import type { PlatformSettings } from '../../lib/api/v1/platform/settings';
import type { Manager } from '../runtime';
import type { CacheBudget } from '../runtime/cache-budget';
import { Observer } from './core/observer';
import { ClusterReconciler } from './core/reconciler';
import { Access } from './features/access';
import { Sampler } from './features/autoscaling/sampler';
import { clusterOfRequest } from './features/backup/requests';
import { ContactPoller } from './features/failover-contact/contact-poller';
import { registerClusterMetrics } from './features/monitoring/cluster-metrics';
import { registerPlatformMonitors } from './features/monitoring/monitors';
import { clusterKeyOf } from './model/names';

export function registerClusters(manager: Manager, settings: PlatformSettings, budget: CacheBudget): void {
  const resource: Resource<Cluster> = clusterKind;
  const observer = new Observer(manager);
  const access = new Access(manager);
  const sampler = new Sampler(manager);
  const contacts = new ContactPoller();
  const reconciler = new ClusterReconciler(observer, access, settings, sampler, contacts, budget);
  observer.backupRequests.register(observer.pods, settings);
  registerClusterMetrics(manager, observer.clusters);
  registerPlatformMonitors(manager, observer.monitoringKinds, settings);
  const controller = manager
    .controller({
      resource,
      owns: [
        Lease,
        NetworkPolicy,
        ConfigMap,
        Secret,
        Service,
        ServiceAccount,
        Role,
        RoleBinding,
        StatefulSet,
        Deployment,
        PodDisruptionBudget,
      ],
      reconcile: (run) => reconciler.reconcile(run),
      onGone: (key) => {
        access.forget(key);
        sampler.forget(key);
        contacts.forget(key);
      },
    })
    .ownIfInstalled(observer.monitoringKinds.serviceMonitors)
    .ownIfInstalled(observer.monitoringKinds.rules)
    .watch(observer.pods, clusterKeyOf)
    .watch(observer.backupRequests.cache, clusterOfRequest)
    .watch(observer.clusters, ({ metadata }) => observer.copiesOf(formatKey(metadata)).map((copy) => copy.metadata))
    .watch(observer.claims, clusterKeyOf)
    .watch(observer.namespaces, ({ metadata: { name, annotations } }) =>
      assignedPodUser(annotations)
        ? observer.clusters.list().flatMap(({ metadata }) => (metadata.namespace === name ? [metadata] : []))
        : [],
    )
    .watch(observer.storageClasses, ({ metadata }) =>
      observer.claims
        .list()
        .flatMap((claim) => (claim.spec?.storageClassName === metadata.name && clusterKeyOf(claim)) || []),
    )
    .watch(observer.storageClasses, (storageClass) =>
      observer.clusters
        .list()
        .filter(
          ({ spec, status }) =>
            spec.storage.storageClass === storageClass.metadata.name ||
            findCondition(status?.conditions, PROVISIONING_BLOCKED),
        )
        .map(({ metadata }) => metadata),
    );
  observer.nodes.onChange((name) => {
    // A pod that is not scheduled may have its volume on this node.
    const pods = [...observer.podsOnNode(name), ...observer.podsOnNode('')];
    for (const key of pods.flatMap((pod) => clusterKeyOf(pod) ?? [])) controller.enqueue(key);
  });
  budget.onExceeded = (namespace) => {
    manager.log.warn({ namespace }, 'The caches are full for this namespace, so its databases are left alone');
    for (const { metadata } of observer.clusters.list())
      if (metadata.namespace === namespace) controller.enqueue(metadata);
  };
  access.wake(controller);
  sampler.onSample = (key) => controller.enqueue(key);
  contacts.onChange = (key) => controller.enqueue(key);
}
