import { copyFileSync, rmSync } from 'node:fs';
import path from 'node:path';
import { ANALYST_FILES } from './advisor/advice';
import type { Log } from './log';

// Each command loads only its own modules, since several init containers run `install` before a database can start.

/** The init container brings the agent from the controller's image, so that database images need not follow it. */
function install(folder: string): void {
  for (const name of ['agent.js', ...ANALYST_FILES]) {
    rmSync(path.join(folder, name), { force: true });
    copyFileSync(path.join(__dirname, name), path.join(folder, name));
  }
}

async function serve(command: 'run' | 'verify' | 'pool', log: Log): Promise<void> {
  const { readEnvironment, readPoolerEnvironment } = await import('./environment.js');
  if (command === 'pool') return (await import('./pooler/run.js')).runPooler(readPoolerEnvironment(process.env), log);
  const environment = readEnvironment(process.env);
  if (command === 'run') return (await import('./agent.js')).runAgent(environment, log);
  return (await import('./sources/verify.js')).runVerification(environment, log);
}

async function main([command = '', folder]: string[]): Promise<void> {
  if (command === 'install' && folder) return install(folder);
  if (command === 'run' || command === 'verify' || command === 'pool') {
    const log = (await import('./log.js')).createLog();
    // The watchdog stops PostgreSQL when this process ends, and the next start of the container begins closed.
    const die = (error: unknown): never => {
      log.fatal({ err: error }, 'The agent cannot go on');
      process.exit(1);
    };
    process.on('uncaughtException', die);
    return serve(command, log).then(() => process.exit(0), die);
  }
  const upgradeCommand = (await import('./upgrade/preflight.js')).UPGRADE_COMMANDS[command];
  if (upgradeCommand && folder) return upgradeCommand(folder);
  console.error('Usage: howdah-agent install FOLDER | howdah-agent run | howdah-agent verify | howdah-agent pool');
  process.exitCode = 2;
}

main(process.argv.slice(2)).catch(async (error: unknown) => {
  console.error((await import('../kube/errors.js')).messageOf(error));
  process.exitCode = 1;
});
