import { chownSync, mkdtempSync, rmSync } from 'node:fs';
import path from 'node:path';
import { runningAsRoot } from '../../sandbox/layout';
import { type Command, run } from '../../sandbox/process/run';
import { connectToSupervisor } from '../../sandbox/supervisor/api';
import { sandboxUnderTest } from '../support/sandbox';

const NOBODY = 65534;

/** Runs a Bash script in the folder, with PostgreSQL's programs on its PATH. */
export type Shell = (script: string) => Promise<string>;

/**
 * Runs `work` with a temporary folder for servers that have no agent, on the same disk as the sandbox's volumes.
 * Servers that still run there afterwards are stopped.
 */
export async function withPlainPostgres<T>(
  version: string,
  work: (shell: Shell, folder: string) => Promise<T>,
): Promise<T> {
  const { layout } = sandboxUnderTest();
  const programs = await connectToSupervisor(layout).ensurePostgreSQL(version);
  const folder = mkdtempSync(path.join(layout.folder, 'plain-'));
  // PostgreSQL refuses to run as root.
  if (runningAsRoot) chownSync(folder, NOBODY, NOBODY);
  const bash: Command = runningAsRoot
    ? ['setpriv', `--reuid=${NOBODY}`, `--regid=${NOBODY}`, '--clear-groups', 'bash']
    : ['bash'];
  const env = { PATH: `${programs}:/usr/bin:/bin`, HOME: folder };
  const shell: Shell = (script) => run([...bash, '-euc', script], { cwd: folder, env });
  try {
    return await work(shell, folder);
  } finally {
    await shell('for pid in */postmaster.pid; do [ ! -e "$pid" ] || pg_ctl stop -D "${pid%/*}" -m immediate; done');
    rmSync(folder, { recursive: true });
  }
}
