import { createHash } from 'node:crypto';
import { copyFileSync, mkdirSync, readdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { run } from '../process/run';
import { cacheFolder, ensureTool } from '../tools/install';
import type { Tool } from '../tools/tool';
import { ensureCachedFolder, resolveDependencies, unpackRoot } from './packages';

const PACKAGES = `containerd runc containernetworking-plugins iptables nftables iproute2 conntrack kmod util-linux mount
  e2fsprogs bash dash coreutils findutils grep sed busybox-static`.split(/\s+/);

const kubernetesNode: Tool = {
  name: 'kubernetes-node-1.34.3',
  files: ['kubelet', 'kube-proxy'],
  conda: ['kubernetes-node=1.34.3'],
};

const e2fsprogs: Tool = { name: 'e2fsprogs', files: ['mke2fs'], debian: ['e2fsprogs'] };

/** The modules that the kernel needs to see a disk, in the order in which they must be loaded. */
export const DISK_MODULES = `virtio_ring virtio virtio_pci_legacy_dev virtio_pci_modern_dev virtio_pci
  virtio_blk`.split(/\s+/);

/** The links that the packages' scripts would have made. */
const LINKS = ['iptables', 'ip6tables'].flatMap((name) => [name, `${name}-save`, `${name}-restore`]);

/** The disk is a sparse file, so it takes only the room that is written to. */
const DISK_SIZE = '16G';

/** The operating system of the emulated machine, as files in the tool cache. */
export interface GuestSystem {
  readonly folder: string;
  readonly kernel: string;
  /** Holds the `DISK_MODULES`. */
  readonly modules: string;
  /** This busybox is statically linked, so it runs in the initramfs, in an image, and on the host. */
  readonly busybox: string;
  readonly disk: string;
}

function locateSystem(folder: string): GuestSystem {
  const at = (name: string): string => path.join(folder, name);
  return { folder, kernel: at('vmlinuz'), modules: at('modules'), busybox: at('busybox'), disk: at('root.img') };
}

/** Moves the kernel out of the root file system, and indexes its modules with the guest's own depmod. */
async function extractKernel(root: string, system: GuestSystem): Promise<void> {
  const [release = ''] = readdirSync(path.join(root, 'lib/modules'));
  renameSync(path.join(root, 'boot', `vmlinuz-${release}`), system.kernel);
  const libraries = path.join(root, 'usr/lib/x86_64-linux-gnu');
  const loader = path.join(libraries, 'ld-linux-x86-64.so.2');
  const kmod = path.join(root, 'bin/kmod');
  await run([loader, '--library-path', libraries, '--argv0', 'depmod', kmod, '-b', root, release]);

  const drivers = path.join(root, 'lib/modules', release, 'kernel/drivers');
  mkdirSync(system.modules);
  for (const file of readdirSync(drivers, { recursive: true, encoding: 'utf8' })) {
    if (!DISK_MODULES.some((name) => path.basename(file) === `${name}.ko`)) continue;
    copyFileSync(path.join(drivers, file), path.join(system.modules, path.basename(file)));
  }
}

async function buildSystem(folder: string): Promise<void> {
  const system = locateSystem(folder);
  const root = path.join(folder, 'root');
  // The kernel's dependencies only serve to build an initramfs, and the guest gets its own from `writeInitramfs`.
  const kernel = (await resolveDependencies(['linux-image-cloud-amd64'])).filter((name) =>
    /^linux-image-\d/.test(name),
  );
  await unpackRoot([...(await resolveDependencies(PACKAGES)), ...kernel], root);
  await extractKernel(root, system);
  copyFileSync(path.join(root, 'bin/busybox'), system.busybox);

  const programs = await ensureTool(kubernetesNode);
  for (const name of kubernetesNode.files) copyFileSync(path.join(programs, name), path.join(root, 'usr/bin', name));
  for (const name of LINKS) symlinkSync('xtables-nft-multi', path.join(root, 'usr/sbin', name));
  writeFileSync(path.join(root, 'etc/passwd'), 'root:x:0:0::/root:/bin/sh\n');
  writeFileSync(path.join(root, 'etc/group'), 'root:x:0:\n');

  const mke2fs = path.join(await ensureTool(e2fsprogs), 'mke2fs');
  // The file is new and reads as zeroes, so the guest need not spend its time on clearing the inode tables.
  await run([mke2fs, '-q', '-t', 'ext4', '-E', 'assume_storage_prezeroed=1', '-d', root, system.disk, DISK_SIZE]);
  rmSync(root, { recursive: true });
}

/** A change of the packages gives the system a new folder. */
const FOLDER_NAME = `guest-${createHash('sha256')
  .update([...PACKAGES, kubernetesNode.name].join())
  .digest('hex')
  .slice(0, 8)}`;

/** Returns the paths of the system's files, which exist once `ensureGuestSystem` has run. */
export function guestSystem(): GuestSystem {
  return locateSystem(cacheFolder(FOLDER_NAME));
}

/** Downloads and unpacks the guest's packages on first use. The download cannot run inside an isolated network. */
export async function ensureGuestSystem(): Promise<GuestSystem> {
  if (process.arch !== 'x64') throw new Error('The emulated node can only be made on an x86-64 machine.');
  return locateSystem(await ensureCachedFolder(FOLDER_NAME, buildSystem));
}
