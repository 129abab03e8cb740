import {
  LimitRange,
  Namespace,
  NetworkPolicy,
  ResourceQuota,
  RoleBinding,
  Secret,
  ServiceAccount,
  StorageClass,
} from '../../kube/resources';
import type { PlatformSettings } from '../../lib/api/platform';
import { type Tenant, tenantKind } from '../../lib/api/tenant';
import { ADOPT_LABEL } from '../../lib/api/tenant-names';
import { Deliveries } from '../access/delivery';
import type { Manager } from '../runtime';
import { TenantReconciler } from './reconciler';

export function registerTenants(manager: Manager, settings: PlatformSettings): void {
  const storageClasses = manager.cache(StorageClass);
  const adoptable = manager.cache(Namespace, { labelSelector: ADOPT_LABEL });
  const deliveries = new Deliveries(manager);
  const reconciler = new TenantReconciler(settings, storageClasses, deliveries);
  const controller = manager.controller<Tenant>({
    resource: tenantKind,
    owns: [Namespace, ResourceQuota, LimitRange, NetworkPolicy, ServiceAccount, RoleBinding, Secret],
    reconcile: (run) => reconciler.reconcile(run),
    onGone: (key) => reconciler.forget(key),
  });
  deliveries.wake(controller);
  controller.watch(adoptable, ({ metadata }) => metadata);
  controller.watch(storageClasses, () =>
    controller.cache.list().flatMap(({ metadata, spec }) => (spec?.allowed?.storageClasses ? [metadata] : [])),
  );
}
