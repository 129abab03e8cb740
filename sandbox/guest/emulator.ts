import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { run, shellQuote } from '../process/run';
import type { Sandbox } from '../settings';
import { ensureTool } from '../tools/install';
import { startInHub } from './hub';
import { DISK_MODULES, type GuestSystem } from './system';

export const MAC_ADDRESS = '52:54:00:12:34:56';

const KERNEL_OPTIONS = [
  'console=ttyS0 quiet panic=-1 net.ifnames=0 tsc=reliable',
  // With address randomization, QEMU would translate a program again for each address that it is loaded at.
  'norandmaps',
  // Clearing memory, and the processor's string instructions, are very slow under emulation.
  'init_on_alloc=0 transparent_hugepage=never clearcpuid=rep_good',
  'mitigations=off',
];

/** One start of the emulated machine. */
interface Boot {
  /** Names the record of its process, and the log of its console. */
  readonly name: string;
  /** The script of the folder `boot` that runs once containerd is up. */
  readonly task: 'import' | 'node';
  /** Shell variables for the task's script. */
  readonly settings: Readonly<Record<string, string | number>>;
  /** More files for `/etc/guest`, by their path in it. */
  readonly files?: Readonly<Record<string, string | Buffer>>;
  /** The paths of the disk files. The first disk holds the root file system. */
  readonly disks: readonly string[];
  /** A tap device in the sandbox's hub. Without one, the machine has no network. */
  readonly tap?: string;
}

/** Installs QEMU if needed, and returns its path. */
export async function ensureEmulator(): Promise<string> {
  const program = 'qemu-system-x86_64';
  return path.join(await ensureTool({ name: 'qemu', files: [program], debian: ['qemu-system-x86'] }), program);
}

/** The initramfs carries the scripts and credentials, so that the cached disk is not specific to any sandbox. */
async function writeInitramfs(file: string, system: GuestSystem, { task, settings, files }: Boot): Promise<void> {
  const root = mkdtempSync(`${file}-`);
  cpSync(system.busybox, path.join(root, 'busybox'));
  cpSync(system.modules, path.join(root, 'modules'), { recursive: true });
  writeFileSync(path.join(root, 'modules/order'), DISK_MODULES.join('\n'));
  cpSync(path.join(__dirname, 'boot'), path.join(root, 'guest'), { recursive: true });
  const variables = Object.entries({ ...settings, TASK: task }).map(
    ([name, value]) => `${name}=${shellQuote(String(value))}\n`,
  );
  for (const [name, content] of Object.entries({ ...files, settings: variables.join('') })) {
    mkdirSync(path.dirname(path.join(root, 'guest', name)), { recursive: true });
    writeFileSync(path.join(root, 'guest', name), content);
  }
  const pack = 'mv guest/initramfs.sh init; chmod +x init; find . | ./busybox cpio -o -H newc >"$0"';
  await run(['sh', '-ec', pack, file], { cwd: root });
  rmSync(root, { recursive: true });
}

/** Starts QEMU, and returns without waiting for the boot. */
export async function startEmulator(sandbox: Sandbox, system: GuestSystem, boot: Boot): Promise<void> {
  const { name, disks, tap } = boot;
  const qemu = await ensureEmulator();
  // An unpacked QEMU has its firmware and modules here. A QEMU that is installed on the system finds its own.
  const unpacked = path.join(qemu, '../../root/usr');
  const initramfs = path.join(sandbox.layout.private, `${name}.initramfs`);
  await writeInitramfs(initramfs, system, boot);
  const options = [
    ['-accel', 'tcg,tb-size=1024', '-cpu', 'Nehalem', '-smp', '2', '-m', '5G'],
    ['-nodefaults', '-no-reboot', '-display', 'none', '-serial', 'stdio'],
    ['-L', `${unpacked}/share/qemu`, '-L', `${unpacked}/share/seabios`],
    ['-kernel', system.kernel, '-initrd', initramfs],
    ['-append', KERNEL_OPTIONS.join(' ')],
    // A simulated power cut kills only QEMU and not the host, so the guest's writes are safe without an fsync.
    ...disks.map((file) => ['-drive', `file=${file.replaceAll(',', ',,')},format=raw,if=virtio,cache=unsafe`]),
    tap ? ['-netdev', `tap,id=hub,ifname=${tap},script=no,downscript=no`] : [],
    tap ? ['-device', `virtio-net-pci,netdev=hub,mac=${MAC_ADDRESS},romfile=`] : [],
  ];
  startInHub(sandbox, name, [qemu, ...options.flat()], { QEMU_MODULE_DIR: `${unpacked}/lib/x86_64-linux-gnu/qemu` });
}
