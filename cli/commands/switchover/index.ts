import type { Command } from 'commander';
import { performSwitchover, type SwitchoverOptions } from '../../cluster/switchover';
import type { Target } from '../../cluster/target';
import { addClusterCommand, buildClusterAction, buildTimeoutOption } from '../../command-line/options';
import type { CommandOutput } from '../../terminal/io';

export function registerSwitchover(program: Command): void {
  addClusterCommand(program, 'switchover', 'Hand the primary role to a standby, losing nothing')
    .option('--to <pod>', 'the new primary (default: the best standby)')
    .addOption(buildTimeoutOption('2m'))
    .action(buildClusterAction(program, switchover));
}

async function switchover(target: Target, options: SwitchoverOptions): Promise<CommandOutput> {
  const data = await performSwitchover(target, options);
  return { text: `${data.primary} is ${data.primary === data.previous ? 'already ' : ''}the primary.`, data };
}
