import { chmodSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import path from 'node:path';
import { isAlreadyExists } from '../../kube/errors';
import { PersistentVolume, PersistentVolumeClaim, StorageClass } from '../../kube/resources';
import type { Layout } from '../layout';
import type { NodeContext } from './context';
import { HOSTNAME_LABEL } from './machine';
import { SyncLoop } from './sync-loop';

/** The volumes of a StorageClass with this provisioner are folders. */
export const PROVISIONER = 'howdah.local/folder';

const PROVISIONED_BY = 'pv.kubernetes.io/provisioned-by';

export function volumeFolder(layout: Layout, name: string): string {
  return path.join(layout.volumes, name.replace(/^pvc-/, '').replaceAll('-', '').slice(0, 12));
}

export function emptyVolume(layout: Layout, name: string): void {
  const folder = volumeFolder(layout, name);
  for (const entry of readdirSync(folder)) rmSync(path.join(folder, entry), { recursive: true, maxRetries: 5 });
}

function buildStorageClass(name: string, isDefault: boolean): StorageClass {
  return {
    metadata: { name, annotations: { 'storageclass.kubernetes.io/is-default-class': String(isDefault) } },
    provisioner: PROVISIONER,
    volumeBindingMode: 'WaitForFirstConsumer',
    allowVolumeExpansion: true,
  };
}

/** Creates a PVC's volume on the node that the scheduler chose. The controller manager then binds the PVC. */
async function provision({ client, sandbox, volumes }: NodeContext, pvc: PersistentVolumeClaim): Promise<void> {
  const { name, namespace, uid, annotations = {} } = pvc.metadata;
  const { accessModes, resources, storageClassName = '' } = pvc.spec ?? {};
  const node = annotations['volume.kubernetes.io/selected-node'];
  const volumeName = `pvc-${uid}`;
  if (annotations['volume.kubernetes.io/storage-provisioner'] !== PROVISIONER) return;
  if (!node || volumes.get({ name: volumeName })) return;

  const folder = volumeFolder(sandbox.layout, volumeName);
  mkdirSync(folder, { recursive: true });
  chmodSync(folder, 0o777);
  const onNode = { matchExpressions: [{ key: HOSTNAME_LABEL, operator: 'In', values: [node] }] };
  const volume: PersistentVolume = {
    metadata: { name: volumeName, annotations: { [PROVISIONED_BY]: PROVISIONER } },
    spec: {
      accessModes,
      storageClassName,
      capacity: { storage: resources?.requests?.storage ?? '' },
      claimRef: { apiVersion: 'v1', kind: 'PersistentVolumeClaim', name, namespace, uid },
      persistentVolumeReclaimPolicy: (await client.get(StorageClass, { name: storageClassName }))?.reclaimPolicy,
      local: { path: folder },
      nodeAffinity: { required: { nodeSelectorTerms: [onNode] } },
    },
  };
  await client.create(PersistentVolume, volume).catch((error: unknown) => {
    if (!isAlreadyExists(error)) throw error;
  });
}

/** Records a PVC's new size. The API server has already refused a smaller size, or a class that cannot expand. */
async function expandVolume({ client, volumes }: NodeContext, pvc: PersistentVolumeClaim): Promise<void> {
  const storage = pvc.spec?.resources?.requests?.storage;
  const volume = volumes.get({ name: pvc.spec?.volumeName ?? '' });
  if (volume?.metadata.annotations?.[PROVISIONED_BY] !== PROVISIONER) return;
  if (pvc.status?.phase !== 'Bound' || pvc.status.capacity?.storage === storage) return;
  await client.patch(PersistentVolume, volume.metadata, { spec: { capacity: { storage } } });
  await client.patchStatus(PersistentVolumeClaim, pvc.metadata, { status: { capacity: { storage } } });
}

async function reclaim({ client, sandbox }: NodeContext, { metadata, spec, status }: PersistentVolume): Promise<void> {
  if (metadata.annotations?.[PROVISIONED_BY] !== PROVISIONER || metadata.deletionTimestamp) return;
  if (status?.phase !== 'Released' || spec?.persistentVolumeReclaimPolicy !== 'Delete') return;
  rmSync(volumeFolder(sandbox.layout, metadata.name), { recursive: true, force: true });
  await client.delete(PersistentVolume, metadata);
}

/** Creates the StorageClasses, and starts the sync loop that provisions, expands and reclaims volumes. */
export async function startProvisioner(context: NodeContext): Promise<void> {
  const { client, pvcs, volumes } = context;
  await client.apply(StorageClass, buildStorageClass('standard', true));
  await client.apply(StorageClass, buildStorageClass('fast-ssd', false));
  const syncLoop = new SyncLoop('Volumes', async () => {
    const wanted = pvcs.list().filter((pvc) => !pvc.metadata.deletionTimestamp);
    await Promise.all([
      ...wanted.map((pvc) => (pvc.spec?.volumeName ? expandVolume(context, pvc) : provision(context, pvc))),
      ...volumes.list().map((volume) => reclaim(context, volume)),
    ]);
  });
  pvcs.onChange(syncLoop.request);
  volumes.onChange(syncLoop.request);
  syncLoop.request();
}
