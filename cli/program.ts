import { Command, InvalidArgumentError, Option } from 'commander';
import { KubeClient } from '../kube/client';
import { parseDuration } from '../lib/api/schema/time';
import { version } from '../package.json';
import type { CommandOutput, Target } from './cluster/target';
import type { WaitOptions } from './cluster/waiting';
import { advise, type AdviseOptions } from './commands/advise/index';
import { backup, type BackupOptions } from './commands/backup/index';
import { failover, type FailoverOptions } from './commands/failover/index';
import { addImagesCommand } from './commands/images/index';
import { pause, resume } from './commands/pause/index';
import { psql, type PsqlOptions } from './commands/psql/index';
import { rebuild, type RebuildOptions } from './commands/rebuild/index';
import { restart, type RestartOptions } from './commands/restart/index';
import { restore, type RestoreOptions } from './commands/restore/index';
import { status } from './commands/status/index';
import { switchover, type SwitchoverOptions } from './commands/switchover/index';
import { verify } from './commands/verify/index';
import { addFileCommands } from './file-commands';
import { addInstallationCommands } from './installation-commands';

export interface GlobalOptions {
  readonly namespace?: string;
  readonly context?: string;
  readonly kubeconfig?: string;
  readonly output: 'text' | 'json';
}

export function createProgram(): Command {
  const program = new Command('howdah')
    .description('Check manifests, and look at and operate PostgreSQL clusters. No command edits a spec.')
    .version(version)
    .option('-n, --namespace <name>', "the cluster's namespace (default: the context's)")
    .option('--context <name>', 'the kubeconfig context')
    .option('--kubeconfig <file>', 'the kubeconfig file')
    .addOption(
      new Option('-o, --output <format>', 'how to print the result; markdown is for plan')
        .choices(['text', 'json', 'markdown'])
        .default('text'),
    )
    .configureHelp({ showGlobalOptions: true });

  const connect = (): KubeClient => {
    const { context, kubeconfig } = program.opts<GlobalOptions>();
    return KubeClient.fromKubeconfig({ kubeconfig, context, userAgent: `howdah/${version}` });
  };
  const targetOf = (name: string): Target => {
    const client = connect();
    return { client, name, namespace: program.opts<GlobalOptions>().namespace ?? client.namespace };
  };
  const command = (name: string, description: string): Command =>
    program.command(name).description(description).argument('<cluster>', "the PostgreSQLCluster's name");
  const printing =
    <Options,>(run: (target: Target, options: Options) => Promise<CommandOutput>) =>
    async (name: string, options: Options): Promise<void> => {
      const { text, data } = await run(targetOf(name), options);
      console.log(program.opts<GlobalOptions>().output === 'json' ? JSON.stringify(data, null, 2) : text);
    };

  command('status', 'Show roles, lag, timeline and quorum, and what the cluster waits for').action(printing(status));

  command('psql', 'Open psql as the role app. What follows -- is passed on')
    .argument('[psql-arguments...]')
    .addOption(new Option('--standby', 'connect to the standby that lags least').conflicts('instance'))
    .option('--instance <pod>', 'connect to this instance')
    .action(async (name: string, args: string[], options: PsqlOptions) => {
      if (program.opts<GlobalOptions>().output === 'json') {
        throw new Error("psql prints its own output, so -o json does not apply. Pass psql's options after --.");
      }
      process.exitCode = await psql(targetOf(name), args, options);
    });

  command('switchover', 'Hand the primary role to a standby, losing nothing')
    .option('--to <pod>', 'the new primary (default: the best standby)')
    .addOption(timeout('2m'))
    .action(printing<SwitchoverOptions>(switchover));

  command('failover', 'Promote an instance although acknowledged commits may be lost')
    .option('--force', 'required: it overrides the rule that protects commits')
    .option('--to <pod>', 'the new primary (default: the furthest that answers)')
    .option('-y, --yes', 'do not ask first')
    .addOption(timeout('2m'))
    .action(printing<FailoverOptions>(failover));

  command('pause', 'Stop all changes and failovers. The database keeps serving').action(printing(pause));
  command('resume', 'Undo pause').action(printing(resume));

  command('restart', 'Restart PostgreSQL: standbys one at a time, then the primary by one switchover')
    .option('--instance <pod>', 'restart only this instance, in place')
    .addOption(timeout('10m'))
    .action(printing<RestartOptions>(restart));

  command('rebuild', "Delete a standby's data, and copy the primary's")
    .requiredOption('--instance <pod>', 'the instance to rebuild')
    .option('-y, --yes', 'do not ask first')
    .addOption(timeout('1h'))
    .action(printing<RebuildOptions>(rebuild));

  command('backup', 'Take a backup now, and show its progress')
    .addOption(new Option('--incremental', 'copy only the files that have changed').conflicts('rotateKey'))
    .option('--rotate-key', 'renew the backup key first')
    .option('--no-wait', 'return once it is asked for')
    .addOption(timeout('12h'))
    .action(printing<BackupOptions>(backup));

  command('verify', 'Prove the backups now, by restoring the latest in a throwaway pod')
    .addOption(timeout('12h'))
    .action(printing<WaitOptions>(verify));

  command('advise', 'Show the indexes that are worth building, and those that are unused or duplicates')
    .option('--refresh', 'analyse now, and wait for the result')
    .addOption(timeout('5m'))
    .action(printing<AdviseOptions>(advise));

  command('restore', "Print the declaration of a copy, restored from the cluster's backups")
    .requiredOption('--as <name>', "the copy's name")
    .option('--at <time>', 'the moment to go back to, such as 2026-03-01T14:30:00Z (default: the latest)')
    .option('--construct', 'print TypeScript instead of YAML')
    .action(printing<RestoreOptions>(restore));

  addInstallationCommands(program, connect, timeout('5m'));
  addFileCommands(program);
  addImagesCommand(program);

  return program;
}

function timeout(byDefault: string): Option {
  const parse = (text: string): number => {
    if (!/^[1-9]\d*(ms|s|m|h)$/.test(text)) throw new InvalidArgumentError('Write it like 30s, 5m or 1h.');
    return parseDuration(text);
  };
  return new Option('--timeout <duration>', 'how long to wait for each step')
    .argParser(parse)
    .default(parseDuration(byDefault), byDefault);
}
