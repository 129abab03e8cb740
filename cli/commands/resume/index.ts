import type { Command } from 'commander';
import { setPausedAnnotation } from '../../cluster/pause';
import type { Target } from '../../cluster/target';
import { addClusterCommand, buildClusterAction } from '../../command-line/options';
import type { CommandOutput } from '../../terminal/io';

export function registerResume(program: Command): void {
  addClusterCommand(program, 'resume', 'Undo pause').action(buildClusterAction(program, resume));
}

async function resume(target: Target): Promise<CommandOutput> {
  const { spec } = await setPausedAnnotation(target, null);
  if (spec.paused) throw new Error(`${target.name} stays paused, since its spec says so. Remove spec.paused in Git.`);
  return { text: `${target.name} is not paused.`, data: { paused: false } };
}
