import { readFileSync } from 'node:fs';

/** The unit of `/proc`, on every architecture that Node.js runs on. */
const TICKS_PER_SECOND = 100;

/** Reads the CPU time of all of a process's threads, and of the children that it has waited for. */
export function readCpuSecondsWithChildren(pid: number): number {
  const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  return fields.slice(11, 15).reduce((sum, ticks) => sum + Number(ticks), 0) / TICKS_PER_SECOND;
}

/** `resident` includes the program's file, of which a machine holds one copy for all its pods. `own` does not. */
export function megabytes(pid: number): { resident: number; own: number } {
  const status = readFileSync(`/proc/${pid}/status`, 'utf8');
  const read = (name: string): number => (Number(new RegExp(`${name}:\\s+(\\d+)`).exec(status)?.[1]) * 1024) / 1e6;
  return { resident: read('VmRSS'), own: read('RssAnon') };
}
