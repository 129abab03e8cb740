import { type ChildProcess, spawn } from 'node:child_process';
import { closeSync, fchownSync, openSync } from 'node:fs';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { freezeTree, readProcessTree, signal, thawTree } from '../process/tree';
import type { LaunchSpec } from './launch';
import type { LocalPod } from './local-pod';

const KILLED = 137;

/**
 * A shell script that writes the command's PID, and later its exit status, to descriptor 3, and then sleeps. The sleep
 * keeps its parent tini alive. tini is a subreaper, so even children that called setsid stay in its process tree.
 */
const KEEPER = `exec 4>&2 2>/dev/null
sh -c 'echo $$ >&3; exec "$@" 2>&4 3>&- 4>&-' container "$@"
echo $? >&3
exec sleep infinity`;

export const CONTAINER_RECORD_PREFIX = 'container-';

/** One run of a container: its main process and all its other processes, which are killed when the main one exits. */
export class ContainerProcess {
  /** The exit status, once no process of the container is left. */
  readonly exited: Promise<number>;
  private readonly keeper: ChildProcess;
  private readonly record: string;
  private readonly mainPid: Promise<number | undefined>;
  private readonly ended = new AbortController();
  private killing?: Promise<unknown>;

  constructor(
    private readonly localPod: LocalPod,
    name: string,
    readonly launch: LaunchSpec,
  ) {
    const { sandbox, records } = localPod.context;
    const output = openSync(localPod.file(name, 'log'), 'a', 0o600);
    // A program that opens /dev/stdout reopens this file, so the container's user must own it.
    fchownSync(output, launch.identity.uid, launch.identity.gid);
    const args = ['-s', '--', 'sh', '-c', KEEPER, 'keeper', ...launch.inside(launch.command)];
    try {
      this.keeper = spawn(sandbox.tools.tini, args, {
        cwd: launch.cwd,
        env: launch.env,
        detached: true,
        stdio: ['ignore', output, output, 'pipe'],
      });
    } finally {
      closeSync(output);
    }
    this.keeper.on('error', () => undefined);
    if (this.keeper.pid === undefined) throw new Error(`Cannot start a process in ${launch.cwd}`);
    this.record = `${CONTAINER_RECORD_PREFIX}${localPod.id}-${name}`;
    records.add(this.record, this.keeper.pid);

    const reports = createInterface({ input: this.keeper.stdio[3] as Readable })[Symbol.asyncIterator]();
    const nextReport = async (): Promise<number | undefined> => {
      const report = await reports.next();
      return report.done ? undefined : Number(report.value);
    };
    this.mainPid = nextReport();
    this.exited = this.mainPid.then(nextReport).then(async (status = KILLED) => {
      await this.kill();
      return status;
    });
  }

  /** Aborts when the container ends. */
  get signal(): AbortSignal {
    return this.ended.signal;
  }

  /** Returns the container's PIDs, with the main process first. */
  async pids(): Promise<number[]> {
    const main = await this.mainPid;
    if (main === undefined || this.signal.aborted) return [];
    const [, ...tree] = readProcessTree(this.keeper.pid ?? main);
    const shell = tree.find(({ pid }) => pid === main)?.parent;
    return [main, ...tree.map(({ pid }) => pid).filter((pid) => pid !== main && pid !== shell)];
  }

  async terminate(): Promise<void> {
    const main = await this.mainPid;
    if (main !== undefined && !this.signal.aborted) signal(main, this.launch.stopSignal);
  }

  async kill(): Promise<void> {
    this.ended.abort();
    await (this.killing ??= this.localPod.context.records.kill(this.record));
  }

  freeze(): void {
    if (this.keeper.pid !== undefined && !this.signal.aborted) freezeTree(this.keeper.pid);
  }

  thaw(): void {
    if (this.keeper.pid !== undefined && !this.signal.aborted) thawTree(this.keeper.pid);
  }
}
