import { execFileSync, spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdtemp, readdir, readFile, rm, symlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { redactText } from '../logs/redact';

export class ProgramError extends Error {
  constructor(
    program: string,
    readonly output: string,
    /** False when a signal ended it, and so its output may be cut short. */
    readonly exited: boolean,
  ) {
    super(`${program} failed: ${redactText(output.trim().split('\n').slice(-3).join(' '))}`);
  }
}

export interface RunOptions {
  readonly signal?: AbortSignal;
  readonly input?: string;
  readonly cwd?: string;
  readonly env?: NodeJS.ProcessEnv;
  /** Called with the latest of what it has printed, whenever there is more. Only so much is kept. */
  readonly onOutput?: (latest: string) => void;
}

/** Messages in English, since some are read, and none of libpq's variables that the pod may have been given. */
export function programEnvironment(more: NodeJS.ProcessEnv = {}): NodeJS.ProcessEnv {
  const kept = Object.entries(process.env).filter(([name]) => !/^(PG[A-Z]+|LC_ALL|LANGUAGE)$/.test(name));
  return { ...Object.fromEntries(kept), LC_MESSAGES: 'C', ...more };
}

/** Runs one of PostgreSQL's programs, and gives what it printed. When cancelled, it returns only once that has ended. */
export function run(program: string, args: readonly string[], options: RunOptions = {}): Promise<string> {
  const { signal, input, onOutput } = options;
  signal?.throwIfAborted();
  return new Promise((resolve, reject) => {
    // A group of its own, since pg_basebackup and initdb have children that must end with them.
    const child = spawn(program, args, { env: programEnvironment(options.env), cwd: options.cwd, detached: true });
    const kill = (): void => {
      if (child.pid !== undefined) signalProcess(-child.pid, 'SIGKILL');
    };
    let output = '';
    const collect = (chunk: Buffer): void => {
      output = output.slice(-65_536) + chunk.toString();
      onOutput?.(output);
    };
    child.stdout.on('data', collect);
    child.stderr.on('data', collect);
    child.stdin.on('error', () => undefined).end(input);
    signal?.addEventListener('abort', kill);
    child.on('error', reject);
    child.on('exit', kill);
    child.on('close', (code) => {
      signal?.removeEventListener('abort', kill);
      if (code === 0) resolve(output);
      else reject(new ProgramError(program, output, code !== null));
    });
  });
}

/** The major version of one of PostgreSQL's programs. */
export async function majorOf(program: string): Promise<number> {
  return parseInt((await run(program, ['--version'])).replace(/^\D+/, ''), 10);
}

/** A process that has ended meanwhile is no error. */
export function signalProcess(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(pid, signal);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ESRCH') throw error;
  }
}

const SAMPLE_CONFIG_FILE = 'postgresql.conf.sample';

/**
 * Runs initdb with huge pages off, which also stays in the new directory's postgresql.conf. On a node that has huge
 * pages, a container that was granted none can map them all the same, and is killed by SIGBUS when it touches one.
 */
export async function runInitdb(program: string, args: readonly string[], signal: AbortSignal): Promise<void> {
  if ((await majorOf(program)) >= 16) return void (await run(program, [...args, '--set=huge_pages=off'], { signal }));

  // Earlier versions take settings only from the sample among their input files, so they get a folder with another.
  // They still try huge pages while they probe for default sizes, but take a crash there as a size that is too large.
  const [, share] = /^share_path=(.+)$/m.exec(await run(program, [...args, '--show'], { signal })) ?? [];
  if (share === undefined) throw new Error('initdb does not say where its input files are.');
  const inputs = await mkdtemp(path.join(tmpdir(), 'initdb-'));
  try {
    for (const name of (await readdir(share)).filter((each) => each !== SAMPLE_CONFIG_FILE)) {
      await symlink(path.join(share, name), path.join(inputs, name));
    }
    const sample = await readFile(path.join(share, SAMPLE_CONFIG_FILE), 'utf8');
    await writeFile(path.join(inputs, SAMPLE_CONFIG_FILE), `${sample}\nhuge_pages = off\n`);
    await run(program, [...args, '-L', inputs], { signal });
  } finally {
    await rm(inputs, { recursive: true });
  }
}

/** Tells which libraries the image has. A server that is told to preload one that it lacks does not start. */
export function createLibraryCheck(): (name: string) => boolean {
  let folder: string | undefined;
  return (name) => {
    try {
      folder ??= execFileSync('pg_config', ['--pkglibdir'], { encoding: 'utf8' }).trim();
      return existsSync(path.join(folder, `${name}.so`));
    } catch {
      // An image without pg_config still serves, and audits by the statement log.
      return false;
    }
  };
}
