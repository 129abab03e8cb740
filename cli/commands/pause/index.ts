import type { Command } from 'commander';
import { setPausedAnnotation } from '../../cluster/pause';
import type { Target } from '../../cluster/target';
import { addClusterCommand, buildClusterAction } from '../../command-line/options';
import type { CommandOutput } from '../../terminal/io';

export function registerPause(program: Command): void {
  addClusterCommand(program, 'pause', 'Stop all changes and failovers. The database keeps serving').action(
    buildClusterAction(program, pause),
  );
}

async function pause(target: Target): Promise<CommandOutput> {
  const { name, namespace } = target;
  await setPausedAnnotation(target, 'true');
  const text = `${name} is paused: no changes and no failover until \`howdah resume ${name} -n ${namespace}\`.`;
  return { text, data: { paused: true } };
}
