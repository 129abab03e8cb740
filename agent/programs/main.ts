import type { Log } from '../runtime/log';
import { usePgBouncer, usePostgreSQL } from '../runtime/search-path';

// Each command loads only its own modules, since several init containers run `install` before a database can start.

async function serve(command: 'run' | 'verify' | 'pool', log: Log): Promise<void> {
  const { readEnvironment, readPoolerEnvironment } = await import('../runtime/environment.js');
  if (command === 'pool') {
    usePgBouncer(process.env.HOWDAH_PGBOUNCER === 'image');
    return (await import('./pooler/main.js')).runPooler(readPoolerEnvironment(process.env), log);
  }
  usePostgreSQL();
  const environment = readEnvironment(process.env);
  if (command === 'run') return (await import('./run.js')).runAgent(environment, log);
  return (await import('./verifier/main.js')).runVerification(environment, log);
}

async function main([command = '', folder]: string[]): Promise<void> {
  if (command === 'install' && folder) return (await import('./install.js')).install(folder);
  if (command === 'run' || command === 'verify' || command === 'pool') {
    const log = (await import('../runtime/log.js')).createLog();
    // The watchdog stops PostgreSQL when this process ends, and the next start of the container begins closed.
    const exitOnError = (error: unknown): never => {
      log.fatal({ err: error }, 'The agent cannot go on');
      process.exit(1);
    };
    (await import('../runtime/feature-scope.js')).handleUncaughtErrors(exitOnError);
    return serve(command, log).then(() => process.exit(0), exitOnError);
  }
  const upgradeCommand = (await import('./upgrade-preflight.js')).UPGRADE_COMMANDS[command];
  if (upgradeCommand && folder) return upgradeCommand(folder);
  console.error('Usage: howdah-agent install FOLDER | howdah-agent run | howdah-agent verify | howdah-agent pool');
  process.exitCode = 2;
}

main(process.argv.slice(2)).catch(async (error: unknown) => {
  console.error((await import('../../kube/errors.js')).getErrorMessage(error));
  process.exitCode = 1;
});
