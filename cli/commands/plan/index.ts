import type { Command } from 'commander';
import { getFileCommandOptions, PER_FOLDER_OPTION } from '../../command-line/options';
import type { ReadOptions } from '../../manifests/inspect';
import { compareSides, type Plan } from './compare';
import { formatPlanAsMarkdown, formatPlanAsText } from './report';
import { readSides } from './sides';

interface PlanOptions extends ReadOptions {
  readonly path?: string;
  readonly strict?: boolean;
}

export function registerPlan(program: Command): void {
  program
    .command('plan')
    .description('Say what a change will do. Exits with 2 if data would be deleted or left behind, or it is refused')
    .argument('<before>', 'a folder, a file, a Git revision, or revision:folder')
    .argument('<after>', 'the same')
    .option('--path <folder>', "the folder within a revision (default: the other side's, else dist)")
    .option('--strict', 'exit with 2 on any warning too')
    .option(...PER_FOLDER_OPTION)
    .action(async (before: string, after: string, options: PlanOptions) => {
      const { namespace, output } = getFileCommandOptions(program, 'plan');
      const result = await plan(before, after, { ...options, namespace });
      console.log(formatPlan(result, output));
      process.exitCode = getExitCode(result, options);
    });
}

export async function plan(before: string, after: string, options: PlanOptions = {}): Promise<Plan> {
  return compareSides(await readSides([before, after], options.path), options);
}

function formatPlan(result: Plan, format: 'text' | 'json' | 'markdown'): string {
  if (format === 'json') return JSON.stringify(result, null, 2);
  return format === 'markdown' ? formatPlanAsMarkdown(result) : formatPlanAsText(result);
}

function getExitCode({ safe, resources }: Plan, { strict }: PlanOptions = {}): 0 | 2 {
  return !safe || (strict && resources.some(({ warnings }) => warnings.length > 0)) ? 2 : 0;
}
