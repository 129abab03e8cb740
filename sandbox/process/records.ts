import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import path from 'node:path';
import { writeAtomically } from '../atomic-file';
import { run } from './run';
import { freezeTree, isAlive, killAll, type ProcessInfo, readProcess } from './tree';

interface ProcessRecord {
  readonly pid: number;
  readonly startedAt: string;
  readonly boot: string;
}

const readBootId = (): string => readFileSync('/proc/sys/kernel/random/boot_id', 'utf8');

/**
 * Records on disk the processes that a sandbox started, so that they can be killed after their parent has crashed. A
 * PID that another process has reused is never signalled.
 */
export class ProcessRecords {
  constructor(private readonly folder: string) {}

  add(name: string, pid: number): void {
    const started = readProcess(pid);
    if (!started) return;
    const record: ProcessRecord = { pid, startedAt: started.startedAt, boot: readBootId() };
    writeAtomically(this.recordPath(name), JSON.stringify(record));
  }

  /** Returns the recorded PID, or undefined if that process no longer runs. */
  findPid(name: string): number | undefined {
    if (!existsSync(this.recordPath(name))) return undefined;
    const record = JSON.parse(readFileSync(this.recordPath(name), 'utf8')) as ProcessRecord;
    return record.boot === readBootId() && isAlive(record) ? record.pid : undefined;
  }

  names(): string[] {
    const files = existsSync(this.folder) ? readdirSync(this.folder) : [];
    return files.filter((file) => file.endsWith('.json')).map((file) => path.basename(file, '.json'));
  }

  /** Kills the process and all its descendants at once, and returns them. */
  async kill(name: string): Promise<ProcessInfo[]> {
    const pid = this.findPid(name);
    const tree = pid === undefined ? [] : freezeTree(pid);
    const memory = findSharedMemory(tree.map((member) => member.pid));
    const killed = killAll(tree);
    rmSync(this.recordPath(name), { force: true });
    await killed;
    await releaseSharedMemory(memory);
    return tree;
  }

  private recordPath(name: string): string {
    return path.join(this.folder, `${name}.json`);
  }
}

interface SharedMemory {
  readonly files: ReadonlySet<string>;
  readonly segments: ReadonlySet<string>;
}

function readMemoryMaps(pid: number): string {
  try {
    return readFileSync(`/proc/${pid}/maps`, 'utf8');
  } catch {
    return '';
  }
}

/** The POSIX and System V shared memory that these processes have mapped. */
function findSharedMemory(pids: readonly number[]): SharedMemory {
  const maps = pids.map(readMemoryMaps).join('');
  const captured = (pattern: RegExp): Set<string> => new Set([...maps.matchAll(pattern)].flatMap((m) => m[1] ?? []));
  return { files: captured(/ rw-s .* (\/dev\/shm\/[^/\s]+)$/gm), segments: captured(/ (\d+) +\/SYSV[\da-f]{8} /g) };
}

/** A real pod's shared memory goes with its IPC namespace. Here it would stay until the machine restarts. */
async function releaseSharedMemory({ files, segments }: SharedMemory): Promise<void> {
  for (const file of files) rmSync(file, { force: true });
  if (segments.size === 0) return;
  // ipcrm fails for a segment that its owner has already marked for removal.
  await run(['ipcrm', ...[...segments].flatMap((id) => ['-m', id])]).catch(() => undefined);
}
