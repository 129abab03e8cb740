import { chmodSync, existsSync, mkdirSync, rmSync, statSync } from 'node:fs';
import path from 'node:path';
import type { Container, Volume } from '../../kube/resources';
import { runningAsRoot } from '../layout';
import { run } from '../process/run';
import type { LocalPod } from './local-pod';
import { ProjectedVolume } from './projected-volume';
import { volumeFolder } from './provisioner';

function makeWorldWritableFolder(folder: string): void {
  if (existsSync(folder)) return;
  mkdirSync(folder, { recursive: true });
  chmodSync(folder, 0o777);
}

/** A pod's volumes, each of them a folder. */
export class PodVolumes {
  private readonly folders = new Map<string, string>();
  private readonly projected: ProjectedVolume[] = [];

  constructor(private readonly localPod: LocalPod) {}

  /** Sets up the volumes, and throws if an object that they need is missing. A later call continues from there. */
  async prepare(): Promise<void> {
    mkdirSync(this.localPod.folder, { recursive: true });
    for (const volume of this.localPod.spec.volumes ?? []) {
      if (!this.folders.has(volume.name)) this.folders.set(volume.name, await this.create(volume));
    }
    await this.refresh();
  }

  async refresh(): Promise<void> {
    for (const volume of this.projected) await volume.refresh();
  }

  /** The folder behind each of a container's mount paths. */
  prepareMounts({ volumeMounts = [] }: Container): Map<string, string> {
    return new Map(
      volumeMounts.map(({ name, mountPath, subPath = '' }) => {
        const folder = path.join(this.folders.get(name) ?? this.localPod.folder, subPath);
        makeWorldWritableFolder(folder);
        return [mountPath, folder];
      }),
    );
  }

  private async create(volume: Volume): Promise<string> {
    const { fsGroupChangePolicy } = this.localPod.spec.securityContext ?? {};
    if (volume.persistentVolumeClaim) {
      const folder = this.findPvcFolder(volume.persistentVolumeClaim.claimName);
      await this.applyFsGroup(folder, fsGroupChangePolicy !== 'OnRootMismatch');
      return folder;
    }
    const folder = path.join(this.localPod.folder, volume.name);
    if (volume.emptyDir) {
      // The pod may have run before its node went down. An emptyDir on disk survives that, but one in memory does not.
      if (volume.emptyDir.medium === 'Memory') rmSync(folder, { recursive: true, force: true });
      makeWorldWritableFolder(folder);
      await this.applyFsGroup(folder, false);
    } else {
      rmSync(folder, { recursive: true, force: true });
      mkdirSync(folder);
      this.projected.push(new ProjectedVolume(this.localPod, volume, folder));
    }
    return folder;
  }

  private findPvcFolder(name: string): string {
    const { context, namespace } = this.localPod;
    const volume = context.volumes.get({ name: context.pvcs.get({ namespace, name })?.spec?.volumeName ?? '' });
    if (!volume) throw new Error(`claim "${name}" is not bound`);
    const folder = volumeFolder(context.sandbox.layout, volume.metadata.name);
    if (!existsSync(folder)) throw new Error(`claim "${name}" is bound to a volume that the sandbox did not provision`);
    return folder;
  }

  /** Applies `fsGroup` to every file as a kubelet does, which matters to programs that check their files' modes. */
  private async applyFsGroup(folder: string, always: boolean): Promise<void> {
    const group = this.localPod.spec.securityContext?.fsGroup;
    if (group === undefined || !runningAsRoot) return;
    if (!always && statSync(folder).gid === group) return;
    const steps = 'chgrp -hR "$0" "$1"; chmod -R ug+rwX "$1"; find "$1" -type d -exec chmod g+s {} +';
    await run(['sh', '-ec', steps, String(group), folder]);
  }
}
