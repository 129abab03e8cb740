import { KubeClient } from '../../../kube/client';
import type { KubeObject, ObjectKey, Resource } from '../../../kube/objects';
import type { Service } from '../../../kube/resources';
import type { ControlPlane } from '../../fleet/control-plane';
import { CONTROLLER_USER, serviceAccountEnvironment } from '../../fleet/controller-process';
import {
  type Child,
  Clusters,
  createAll,
  type Fleet,
  inParallel,
  listClusterChildren,
  listTenantChildren,
  Tenants,
} from '../../fleet/members';
import { recordWrites } from '../../support/audit';
import type { Inventory } from './inventory';
import type { Cost } from './trial';

/**
 * The baseline: one POST for each object that the controller made, under its service account. It reads, watches and
 * computes nothing, and writes no status, finalizer or event.
 */
export async function createPlainly(plane: ControlPlane, fleet: Fleet, inventory: Inventory): Promise<Cost> {
  const client = KubeClient.inCluster({ timeoutMs: 60_000 }, await serviceAccountEnvironment(plane));
  const create = async <T extends KubeObject>(
    resource: Resource<T>,
    members: readonly T[],
    listChildren: (key: ObjectKey) => Child[],
  ): Promise<void> =>
    inParallel(await createAll(plane.admin, resource, members), async (owner) => {
      for (const child of listChildren(owner.metadata)) {
        await client.create(child.resource, asNew(inventory.get(child), owner), { fieldValidation: 'Ignore' });
      }
    });
  const writes = recordWrites(plane.sandbox);
  const startedAt = performance.now();
  const cpuBefore = process.cpuUsage();
  const serverCpuBefore = plane.cpuSeconds();
  await create(Tenants, fleet.tenants, listTenantChildren);
  await create(Clusters, fleet.clusters, listClusterChildren);
  const seconds = (performance.now() - startedAt) / 1000;
  const { user, system } = process.cpuUsage(cpuBefore);
  client.close();
  return {
    seconds,
    cpuSeconds: (user + system) / 1e6,
    serverCpuSeconds: plane.cpuSeconds() - serverCpuBefore,
    writes: writes().filter((write) => write.user === CONTROLLER_USER).length,
  };
}

/** Copies a stored object for a new owner, without the fields that the API server added. */
function asNew(stored: KubeObject, owner: KubeObject): KubeObject {
  const { metadata, status, ...body } = stored as Service;
  const { name, namespace, labels, annotations } = metadata;
  const ownerReferences = metadata.ownerReferences?.map((reference) => ({ ...reference, uid: owner.metadata.uid! }));
  const allocated = body.spec?.clusterIP !== undefined && body.spec.clusterIP !== 'None';
  return {
    ...body,
    ...(allocated && { spec: { ...body.spec, clusterIP: undefined, clusterIPs: undefined } }),
    metadata: { name, namespace, labels, annotations, ownerReferences },
  };
}
