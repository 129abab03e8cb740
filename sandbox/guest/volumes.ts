import type { KubeClient } from '../../kube/client';
import type { ObjectKey } from '../../kube/objects';
import { PersistentVolume, PersistentVolumeClaim } from '../../kube/resources';
import { HOSTNAME_LABEL } from '../node/machine';
import { GUEST, type Guest } from './guest';

/**
 * A volume of the guest: an ext4 file system of exactly the volume's size, which `boot/node.sh` mounts again after a
 * power cut. The volume is created before its PVC and reserved for it, so the pod that uses the PVC must run on the
 * guest.
 */
export class GuestVolume {
  readonly name: string;
  /** Where the guest mounts the volume. */
  readonly folder: string;

  constructor(
    private readonly guest: Guest,
    private readonly client: KubeClient,
    readonly pvc: ObjectKey,
  ) {
    this.name = `${pvc.namespace}-${pvc.name}`;
    this.folder = `/volumes/${this.name}`;
  }

  async create(mebibytes: number): Promise<void> {
    const { folder } = this;
    // No blocks are reserved for root, as on the volumes that cloud providers format.
    await this.guest.run(`
      mke2fs -q -t ext4 -b 4096 -m 0 -E assume_storage_prezeroed=1 ${folder}.img ${mebibytes}M
      mkdir ${folder}
      mount -o loop ${folder}.img ${folder}
      sync`);
    const onGuest = { matchExpressions: [{ key: HOSTNAME_LABEL, operator: 'In', values: [GUEST] }] };
    await this.client.create(PersistentVolume, {
      metadata: { name: this.name },
      spec: {
        accessModes: ['ReadWriteOnce'],
        storageClassName: 'standard',
        capacity: { storage: `${mebibytes}Mi` },
        claimRef: { apiVersion: 'v1', kind: 'PersistentVolumeClaim', ...this.pvc },
        local: { path: folder },
        nodeAffinity: { required: { nodeSelectorTerms: [onGuest] } },
      },
    });
  }

  /** Grows the file system while it is in use, as a storage provider does when the PVC requests more. */
  async grow(mebibytes: number): Promise<void> {
    await this.guest.run(`
      device=$(findmnt -n -o SOURCE ${this.folder})
      truncate -s ${mebibytes}M ${this.folder}.img
      losetup --set-capacity $device
      resize2fs $device`);
    const capacity = { storage: `${mebibytes}Mi` };
    await this.client.patchStatus(PersistentVolumeClaim, this.pvc, { status: { capacity } });
    await this.client.patch(PersistentVolume, { name: this.name }, { spec: { capacity } });
  }

  /** If the guest is off, the volume's file stays until the sandbox is removed. */
  async remove(): Promise<void> {
    const { folder } = this;
    await this.client.delete(PersistentVolume, { name: this.name });
    if (this.guest.hasPower) await this.guest.run(`umount --lazy ${folder}; rm -r ${folder} ${folder}.img`);
  }
}
