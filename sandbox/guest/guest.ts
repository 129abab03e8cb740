import { randomBytes } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import type { Node } from '../../kube/resources';
import { getObject, kubectl } from '../kubectl';
import { guestAddresses } from '../network/addresses';
import { CLIENTS, onHost } from '../network/namespaces';
import { ProcessRecords } from '../process/records';
import { run } from '../process/run';
import type { Sandbox } from '../settings';
import { waitFor } from '../wait';
import { createDisk, Disk, type ImageLayouts } from './disk';
import { startEmulator } from './emulator';
import { logFile } from './hub';
import { connectGuest, TAP } from './network';
import { buildNodeFiles } from './node-files';
import type { GuestSystem } from './system';

/** The name of the guest's Node, of its process record and of its console's log. */
export const GUEST = 'guest';

const COMMAND_PORT = 2222;
const BOOT_TIMEOUT_MS = 10 * 60_000;

/** The emulated machine of a sandbox. Its state is in the sandbox's folder, so any process can create a `Guest`. */
export class Guest {
  private readonly disk: Disk;
  private readonly records: ProcessRecords;
  private readonly tokenFile: string;

  constructor(
    private readonly sandbox: Sandbox,
    private readonly system: GuestSystem,
  ) {
    this.disk = new Disk(path.join(sandbox.layout.private, GUEST));
    this.tokenFile = path.join(this.disk.folder, 'token');
    this.records = new ProcessRecords(sandbox.layout.processes);
  }

  get hasPower(): boolean {
    return this.records.findPid(GUEST) !== undefined;
  }

  /** Replaces the machine with a new one that has these images, unless it has them already. */
  async install(images: ImageLayouts, signal?: AbortSignal): Promise<void> {
    if (this.disk.missing(images).length === 0) return;
    await this.cutPower();
    await kubectl(this.sandbox, ['delete', 'node', GUEST, '--ignore-not-found']);
    await createDisk(this.sandbox, this.system, images, this.disk, signal);
    writeFileSync(this.tokenFile, randomBytes(24).toString('hex'), { mode: 0o600 });
  }

  /** Boots the guest if it is off, and waits until the kubelet of this boot has reported that the node is ready. */
  async powerOn(): Promise<void> {
    if (!this.disk.exists) throw new Error('This sandbox has no emulated machine. Run `npm run test:node`.');
    if (!this.hasPower) await this.boot();
    const what = `the emulated node (its console is in ${logFile(this.sandbox, GUEST)})`;
    const isSettled = async (): Promise<void> => (this.hasPower ? this.checkReady() : undefined);
    await waitFor(what, isSettled, { timeoutMs: BOOT_TIMEOUT_MS, intervalMs: 2000 });
    if (!this.hasPower) throw new Error(`QEMU has exited:\n${readFileSync(logFile(this.sandbox, GUEST), 'utf8')}`);
  }

  /** Kills QEMU. Whatever the guest's kernel has not written to its disk is lost. */
  async cutPower(): Promise<void> {
    await this.records.kill(GUEST);
  }

  /** Runs a shell script as the guest's root, and returns its output. If it fails, the error holds what it printed. */
  async run(script: string): Promise<string> {
    const { node } = guestAddresses(this.sandbox.addresses);
    const input = `${readFileSync(this.tokenFile, 'utf8')}\n${Buffer.from(script).toString('base64')}\n`;
    const connect = onHost(this.sandbox, CLIENTS, [this.system.busybox, 'nc', '-w', '5', node, String(COMMAND_PORT)]);
    const answer = await run(connect, { input });
    if (!answer.endsWith('\n0')) throw new Error(`On the guest, ${script} failed:\n${answer}`);
    return answer.slice(0, -2).trimEnd();
  }

  private async boot(): Promise<void> {
    const { sandbox } = this;
    await connectGuest(sandbox);
    await startEmulator(sandbox, this.system, {
      name: GUEST,
      task: 'node',
      settings: {
        NODE_NAME: GUEST,
        NODE_ADDRESS: guestAddresses(sandbox.addresses).node,
        MACHINE_ID: sandbox.id.padEnd(32, '0'),
        GATEWAY: sandbox.addresses.controlPlane,
        SERVICE_RANGE: sandbox.addresses.serviceRange,
        COMMAND_PORT,
      },
      files: { ...buildNodeFiles(sandbox), token: readFileSync(this.tokenFile) },
      disks: [this.disk.file],
      tap: TAP,
    });
  }

  private async checkReady(): Promise<void> {
    const bootId = await this.run('cat /proc/sys/kernel/random/boot_id');
    const { status } = await getObject<Node>(this.sandbox, `/api/v1/nodes/${GUEST}`);
    if (status?.nodeInfo?.bootID !== bootId) throw new Error('Its kubelet has not reported since the boot.');
    const ready = status.conditions?.find(({ type }) => type === 'Ready');
    if (ready?.status !== 'True') throw new Error(ready?.message);
  }
}
