import { Command } from 'commander';
import { getErrorMessage } from '../kube/errors';
import { buildLayout } from './layout';
import { isRunning, removeSandbox } from './lifecycle';
import { printProgress } from './log';
import { CLIENTS, onHost } from './network/namespaces';
import { runAttached } from './process/run';
import { openSandbox, type Sandbox } from './settings';
import { buildSandboxEnvironment, shellExports } from './shell';
import { up } from './up';

const layout = buildLayout();

function runningSandbox(): Sandbox {
  const sandbox = openSandbox(layout);
  if (isRunning(sandbox)) return sandbox;
  throw new Error(`The sandbox in ${layout.folder} has stopped. \`npm run -s sandbox -- up\` starts it again.`);
}

const program = new Command('npm run -s sandbox --')
  .description('A local Kubernetes cluster, made of plain processes, with the platform on it.')
  .addHelpText('after', `\nHOWDAH_SANDBOX names the sandbox's folder. It is now ${layout.folder}.`)
  .enablePositionalOptions();

function addUpCommand(name: string, description: string, examples: boolean): void {
  program
    .command(name)
    .description(description)
    .option('--isolated', 'give each pod a network namespace, so that links can be cut (needs root)')
    .option('--no-argocd', 'apply the manifests directly')
    .action(async ({ isolated, argocd }: { isolated?: true; argocd: boolean }) => {
      const options = { examples, network: isolated && ('isolated' as const), argocd: argocd ? undefined : false };
      console.log(`\n${await up(layout, options)}`);
    });
}

addUpCommand('up', 'start the platform, or bring a running one up to date with the checkout', false);
addUpCommand('start', 'the same, with the example teams and their databases', true);

program
  .command('down')
  .description('end every process of the sandbox, and delete its data')
  .action(async () => {
    const removed = await removeSandbox(layout);
    printProgress(removed ? `Removed the sandbox in ${layout.folder}.` : `There is no sandbox in ${layout.folder}.`);
  });

program
  .command('env')
  .description('print shell exports for KUBECONFIG, and a PATH with kubectl, psql and howdah')
  .action(() => console.log(shellExports(runningSandbox())));

program
  .command('exec')
  .description("run a command with that environment, inside the sandbox's network")
  .argument('<command>')
  .argument('[args...]')
  .passThroughOptions()
  .action(async (command: string, args: string[]) => {
    const sandbox = runningSandbox();
    process.exitCode = await runAttached(
      onHost(sandbox, CLIENTS, [command, ...args]),
      buildSandboxEnvironment(sandbox),
    );
  });

program.parseAsync().catch((error: unknown) => {
  printProgress(getErrorMessage(error));
  process.exitCode = 1;
});
