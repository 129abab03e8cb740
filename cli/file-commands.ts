import type { Command } from 'commander';
import { init, type InitOptions } from './commands/init/index';
import { formatPlan, getExitCode, plan, type PlanOptions } from './commands/plan/index';
import { formatValidation, validate } from './commands/validate/index';
import type { ReadOptions } from './manifests/inspect';

interface GlobalOptions {
  readonly namespace?: string;
  readonly context?: string;
  readonly kubeconfig?: string;
  readonly output: 'text' | 'json' | 'markdown';
}

const PER_FOLDER = ['--per-folder', 'each folder goes to a Kubernetes cluster of its own'] as const;

/** Adds the commands that read manifests, and need no Kubernetes cluster. */
export function addFileCommands(program: Command): void {
  const globalOptions = (command: string): GlobalOptions => {
    const options = program.opts<GlobalOptions>();
    if (options.context === undefined && options.kubeconfig === undefined) return options;
    throw new Error(`${command} reads only files, so --context and --kubeconfig do not apply. Leave them out.`);
  };

  program
    .command('init')
    .description(
      "Start a team's repository, for the tenant that -n or else the folder names, or a platform's. Overwrites nothing",
    )
    .argument('[folder]', 'where to write', '.')
    .option('--environments <names>', 'a folder in dist/ for each, such as staging,production', (list) =>
      list.split(','),
    )
    .option('--package <source>', "Howdah's packed file or Git URL (default: where this program came from)")
    .option(
      '--platform',
      "write a platform team's repository, with the example tenant that -n names (default: example)",
    )
    .option('--cluster-name <name>', "with --platform: the Kubernetes cluster's name, such as prod")
    .option('--registry <registry>', "with --platform: where to push Howdah's image")
    .option('--repo-url <url>', 'with --platform: where Argo CD reads this repository')
    .option('--argo-namespace <name>', 'with --platform: the namespace that Argo CD runs in (default: argocd)')
    .action((folder: string, options: InitOptions) => {
      const { namespace, output } = globalOptions('init');
      const { text, data } = init(folder, { ...options, namespace });
      console.log(output === 'json' ? JSON.stringify(data, null, 2) : text);
    });

  program
    .command('validate')
    .description('Check YAML and JSON manifests. Exits with 1 on any fault')
    .argument('<path...>', 'files, folders, or - for standard input')
    .option(...PER_FOLDER)
    .action(async (paths: string[], options: ReadOptions) => {
      const { namespace, output } = globalOptions('validate');
      const validation = await validate(paths, { ...options, namespace });
      console.log(output === 'json' ? JSON.stringify(validation, null, 2) : formatValidation(validation));
      process.exitCode = validation.valid ? 0 : 1;
    });

  program
    .command('plan')
    .description('Say what a change will do. Exits with 2 if data would be deleted or left behind, or it is refused')
    .argument('<before>', 'a folder, a file, a Git revision, or revision:folder')
    .argument('<after>', 'the same')
    .option('--path <folder>', "the folder within a revision (default: the other side's, else dist)")
    .option('--strict', 'exit with 2 on any warning too')
    .option(...PER_FOLDER)
    .action(async (before: string, after: string, options: PlanOptions) => {
      const { namespace, output } = globalOptions('plan');
      const result = await plan(before, after, { ...options, namespace });
      console.log(formatPlan(result, output));
      process.exitCode = getExitCode(result, options);
    });

  program.hook('preAction', (_, command) => {
    if (program.opts<GlobalOptions>().output !== 'markdown' || command.name() === 'plan') return;
    throw new Error('Only plan prints Markdown. Use -o text or -o json.');
  });
}
