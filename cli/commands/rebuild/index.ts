import type { Command } from 'commander';
import { sendCommand } from '../../cluster/agents';
import { getInstance, requirePrimary, takeSurvey } from '../../cluster/survey';
import type { Target } from '../../cluster/target';
import { checkRestarted, waitForCluster, type WaitOptions } from '../../cluster/waiting';
import { addClusterCommand, buildClusterAction, buildTimeoutOption } from '../../command-line/options';
import { type CommandOutput, confirm, type ConfirmOptions, reportProgress } from '../../terminal/io';

interface RebuildOptions extends WaitOptions, ConfirmOptions {
  readonly instance: string;
}

export function registerRebuild(program: Command): void {
  addClusterCommand(program, 'rebuild', "Delete a standby's data, and copy the primary's")
    .requiredOption('--instance <pod>', 'the instance to rebuild')
    .option('-y, --yes', 'do not ask first')
    .addOption(buildTimeoutOption('1h'))
    .action(buildClusterAction(program, rebuild));
}

async function rebuild(target: Target, options: RebuildOptions): Promise<CommandOutput> {
  const survey = await takeSurvey(target, 'never');
  const { name } = getInstance(survey, options.instance);
  const primary = requirePrimary(survey).name;
  if (name === primary) throw new Error(`${name} is the primary. Move that role first, with \`howdah switchover\`.`);
  await confirm(`This deletes the data of ${name}, and copies that of ${primary}.`, options);

  const before = getInstance(await takeSurvey(target), name);
  reportProgress(await sendCommand(target, name, { kind: 'rebuild' }));
  await waitForCluster(target, `${name} to be rebuilt`, options, (now) => checkRestarted(now, before));
  return { text: `${name} is rebuilt, and streams again.`, data: { rebuilt: name } };
}
