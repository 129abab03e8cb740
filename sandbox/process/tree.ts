import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { waitFor } from '../wait';

const REAPING_MS = 5000;

export interface ProcessInfo {
  readonly pid: number;
  readonly parent: number;
  /**
   * The start time in clock ticks since boot. Together with the PID, it identifies a process even if the PID is reused.
   */
  readonly startedAt: string;
}

/** Reads a process from /proc. Returns undefined if the process has ended, even if it has not been reaped yet. */
export function readProcess(pid: number): ProcessInfo | undefined {
  let stat: string;
  try {
    stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
  } catch {
    return undefined;
  }
  // The command's name, in parentheses, may hold spaces and parentheses itself.
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  const [state, parent] = fields;
  // The leader of a dying process turns zombie while its other threads still hold its files and sockets.
  const ended = state === 'Z' && fields[17] === '1';
  return ended ? undefined : { pid, parent: Number(parent), startedAt: fields[19] ?? '' };
}

export function isAlive({ pid, startedAt }: Pick<ProcessInfo, 'pid' | 'startedAt'>): boolean {
  return readProcess(pid)?.startedAt === startedAt;
}

/** `root` and its descendants, parents first. */
export function readProcessTree(root: number): ProcessInfo[] {
  const all = readdirSync('/proc').flatMap((name) => (/^\d+$/.test(name) ? (readProcess(Number(name)) ?? []) : []));
  const tree = all.filter(({ pid }) => pid === root);
  for (const member of tree) tree.push(...all.filter(({ parent }) => parent === member.pid));
  return tree;
}

export function signal(pid: number, name: NodeJS.Signals): void {
  try {
    process.kill(pid, name);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ESRCH') throw error;
  }
}

/** Sends SIGSTOP to a process tree, and scans again until no process has forked in between. */
export function freezeTree(root: number): ProcessInfo[] {
  const frozen = new Map<number, ProcessInfo>();
  for (;;) {
    const running = readProcessTree(root).filter(({ pid }) => !frozen.has(pid));
    if (running.length === 0) return [...frozen.values()];
    for (const member of running) {
      signal(member.pid, 'SIGSTOP');
      frozen.set(member.pid, member);
    }
  }
}

export function thawTree(root: number): void {
  for (const { pid } of readProcessTree(root)) signal(pid, 'SIGCONT');
}

export async function killAll(processes: readonly ProcessInfo[]): Promise<void> {
  for (const { pid } of processes) signal(pid, 'SIGKILL');
  const allGone = (): void => {
    const left = processes.filter(isAlive);
    if (left.length > 0) throw new Error(`${left.map(({ pid }) => pid).join(', ')} still run`);
  };
  await waitFor('killed processes to end', allGone, { timeoutMs: 60_000, intervalMs: 5 });
}

/** Waits briefly for the machine's init to reap these processes. Some inits are slow to do so, or never do. */
export async function whenReaped(processes: readonly ProcessInfo[]): Promise<void> {
  const deadline = performance.now() + REAPING_MS;
  while (processes.some(({ pid }) => existsSync(`/proc/${pid}`)) && performance.now() < deadline) await sleep(50);
}
