import { type Command, Option } from 'commander';
import type { KubeClient } from '../kube/client';
import { CHECKS, formatDiagnosis, getDiagnosisExitCode } from './commands/doctor/findings';
import { doctor, type DoctorOptions } from './commands/doctor/index';
import { orphans } from './commands/orphans/index';
import { formatInventory } from './commands/orphans/report';
import type { GlobalOptions } from './program';

/** Adds the commands that look at a whole Kubernetes cluster, and need neither the controller nor the CRDs. */
export function addInstallationCommands(program: Command, connect: () => KubeClient, timeout: Option): void {
  const print = <T,>(result: T, describe: (result: T) => string): void =>
    console.log(program.opts<GlobalOptions>().output === 'json' ? JSON.stringify(result, null, 2) : describe(result));

  program
    .command('doctor')
    .description(
      'Check a Kubernetes cluster before or after installing. It runs, and removes, one pod for each image. ' +
        'Exits with 1 on a failure, and with 2 if a check could not be made',
    )
    .argument('[folder]', 'the synthesized folder (default: what is installed)')
    .addOption(new Option('--skip <checks...>', 'leave these out; without images, nothing is written').choices(CHECKS))
    .addOption(timeout)
    .action(async (folder: string | undefined, options: DoctorOptions) => {
      const diagnosis = await doctor(connect(), folder, { ...options, ...program.opts<GlobalOptions>() });
      print(diagnosis, formatDiagnosis);
      process.exitCode = getDiagnosisExitCode(diagnosis);
    });

  program
    .command('orphans')
    .description('List retained data that nothing declares, in every namespace unless -n names one. Deletes nothing')
    .action(async () => print(await orphans(connect(), program.opts<GlobalOptions>()), formatInventory));
}
