import { chmodSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import path from 'node:path';
import { isAlreadyExists } from '../../kube/errors';
import { PersistentVolume, PersistentVolumeClaim, StorageClass } from '../../kube/resources';
import type { Layout } from '../layout';
import type { Context } from './context';
import { HOSTNAME_LABEL } from './machine';
import { Chore } from './sync-loop';

/** A storage class with this provisioner gets folders for volumes. */
export const PROVISIONER = 'howdah.local/folder';

const PROVISIONED_BY = 'pv.kubernetes.io/provisioned-by';

export function volumeFolder(layout: Layout, name: string): string {
  return path.join(layout.volumes, name.replace(/^pvc-/, '').replaceAll('-', '').slice(0, 12));
}

export function emptyVolume(layout: Layout, name: string): void {
  const folder = volumeFolder(layout, name);
  for (const entry of readdirSync(folder)) rmSync(path.join(folder, entry), { recursive: true, maxRetries: 5 });
}

function storageClass(name: string, isDefault: boolean): StorageClass {
  return {
    metadata: { name, annotations: { 'storageclass.kubernetes.io/is-default-class': String(isDefault) } },
    provisioner: PROVISIONER,
    volumeBindingMode: 'WaitForFirstConsumer',
    allowVolumeExpansion: true,
  };
}

/** The scheduler has chosen the node. The controller manager binds the claim once the volume exists. */
async function provision({ client, sandbox, volumes }: Context, claim: PersistentVolumeClaim): Promise<void> {
  const { name, namespace, uid, annotations = {} } = claim.metadata;
  const { accessModes, resources, storageClassName = '' } = claim.spec ?? {};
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

/** The API server has already refused a smaller size, and a class that cannot expand. */
async function grow({ client, volumes }: Context, claim: PersistentVolumeClaim): Promise<void> {
  const storage = claim.spec?.resources?.requests?.storage;
  const volume = volumes.get({ name: claim.spec?.volumeName ?? '' });
  if (volume?.metadata.annotations?.[PROVISIONED_BY] !== PROVISIONER) return;
  if (claim.status?.phase !== 'Bound' || claim.status.capacity?.storage === storage) return;
  await client.patch(PersistentVolume, volume.metadata, { spec: { capacity: { storage } } });
  await client.patchStatus(PersistentVolumeClaim, claim.metadata, { status: { capacity: { storage } } });
}

async function reclaim({ client, sandbox }: Context, { metadata, spec, status }: PersistentVolume): Promise<void> {
  if (metadata.annotations?.[PROVISIONED_BY] !== PROVISIONER || metadata.deletionTimestamp) return;
  if (status?.phase !== 'Released' || spec?.persistentVolumeReclaimPolicy !== 'Delete') return;
  rmSync(volumeFolder(sandbox.layout, metadata.name), { recursive: true, force: true });
  await client.delete(PersistentVolume, metadata);
}

/** Provisions, grows and reclaims volumes from now on. */
export async function serveClaims(context: Context): Promise<void> {
  const { client, claims, volumes } = context;
  await client.apply(StorageClass, storageClass('standard', true));
  await client.apply(StorageClass, storageClass('fast-ssd', false));
  const chore = new Chore('Volumes', async () => {
    const wanted = claims.list().filter((claim) => !claim.metadata.deletionTimestamp);
    await Promise.all([
      ...wanted.map((claim) => (claim.spec?.volumeName ? grow(context, claim) : provision(context, claim))),
      ...volumes.list().map((volume) => reclaim(context, volume)),
    ]);
  });
  claims.onChange(chore.request);
  volumes.onChange(chore.request);
  chore.request();
}
