import { existsSync, lstatSync, mkdirSync, readdirSync, statSync } from 'node:fs';
import path from 'node:path';

/** A Unix socket's path has at most 107 bytes. This limit leaves room for a pod's volume and the socket's name. */
const MAX_FOLDER_LENGTH = 50;

export const runningAsRoot = process.getuid?.() === 0;

/** The paths of one sandbox's files, which are all under `folder`. */
export interface Layout {
  readonly folder: string;
  readonly settings: string;
  readonly kubeconfig: string;
  readonly auditLog: string;
  readonly supervisorSocket: string;
  readonly nodeSocket: string;
  /** Keys, tokens and the stores of etcd and Argo CD, which no pod may read. */
  readonly private: string;
  /** A record of each process that the sandbox started. */
  readonly processes: string;
  readonly logs: string;
  /** Commands for the user's PATH. */
  readonly bin: string;
  /** Bundled JavaScript. */
  readonly programs: string;
  readonly pods: string;
  readonly hosts: string;
  readonly volumes: string;
  readonly repository: string;
}

/**
 * Returns the folder that holds the tool cache and the default sandbox. It is outside the user's home and the clone,
 * because pods run under their own user IDs, which may enter neither.
 */
export function homeFolder(): string {
  return path.resolve(process.env.HOWDAH_HOME || `/var/tmp/howdah-${process.getuid?.()}`);
}

export function buildLayout(folder = process.env.HOWDAH_SANDBOX || path.join(homeFolder(), 'default')): Layout {
  const at = (...parts: string[]): string => path.resolve(folder, ...parts);
  return {
    folder: at(),
    settings: at('sandbox.json'),
    kubeconfig: at('kubeconfig'),
    auditLog: at('logs', 'audit.log'),
    supervisorSocket: at('private', 'supervisor.sock'),
    nodeSocket: at('private', 'node.sock'),
    private: at('private'),
    processes: at('private', 'processes'),
    logs: at('logs'),
    bin: at('bin'),
    programs: at('programs'),
    pods: at('pods'),
    hosts: at('hosts'),
    volumes: at('volumes'),
    repository: at('git', 'platform'),
  };
}

/** Whether a process of any user id can get to this path. */
export function reachableByPods(file: string): boolean {
  if (!runningAsRoot) return true;
  const parent = path.dirname(file);
  const stats = statSync(file);
  return (stats.mode & (stats.isDirectory() ? 0o001 : 0o004)) !== 0 && (parent === file || reachableByPods(parent));
}

/** Creates a folder, and refuses one that another user owns, because the sandbox runs programs from it. */
export function makeOwnFolder(folder: string, variable: string): void {
  mkdirSync(folder, { recursive: true, mode: 0o755 });
  if (lstatSync(folder).uid !== process.getuid?.()) {
    throw new Error(`${folder} belongs to another user. Set ${variable} to a folder of your own.`);
  }
  if (!reachableByPods(folder)) {
    throw new Error(`Pods run under other user ids, which cannot enter ${folder}. Set ${variable} to one they can.`);
  }
}

export function createFolders(layout: Layout): void {
  const { folder } = layout;
  if (Buffer.byteLength(folder) > MAX_FOLDER_LENGTH || !/^[\w./-]+$/.test(folder)) {
    throw new Error(
      `${folder} cannot hold a sandbox. Set HOWDAH_SANDBOX to a path of at most ${MAX_FOLDER_LENGTH} letters, digits and "._-/".`,
    );
  }
  if (existsSync(folder) && !existsSync(layout.settings) && readdirSync(folder).length > 0) {
    throw new Error(`${folder} holds files but no sandbox. Set HOWDAH_SANDBOX to a new or empty folder.`);
  }
  makeOwnFolder(folder, 'HOWDAH_SANDBOX');
}

export function createSubfolders(layout: Layout): void {
  mkdirSync(layout.processes, { recursive: true, mode: 0o700 });
  for (const folder of [layout.logs, layout.bin, layout.programs, layout.pods, layout.hosts, layout.volumes]) {
    mkdirSync(folder, { recursive: true });
  }
}
