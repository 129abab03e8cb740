import { sendCommand } from '../../cluster/agents';
import { getInstance, requirePrimary, takeSurvey } from '../../cluster/survey';
import type { CommandOutput, Target } from '../../cluster/target';
import { checkRestarted, printProgress, waitFor, type WaitOptions } from '../../cluster/waiting';
import { confirm, type ConfirmOptions } from '../../terminal/io';

export interface RebuildOptions extends WaitOptions, ConfirmOptions {
  readonly instance: string;
}

export async function rebuild(target: Target, options: RebuildOptions): Promise<CommandOutput> {
  const survey = await takeSurvey(target, 'never');
  const { name } = getInstance(survey, options.instance);
  const primary = requirePrimary(survey).name;
  if (name === primary) throw new Error(`${name} is the primary. Move that role first, with \`howdah switchover\`.`);
  await confirm(`This deletes the data of ${name}, and copies that of ${primary}.`, options);

  const before = getInstance(await takeSurvey(target), name);
  printProgress(await sendCommand(target, name, { kind: 'rebuild' }));
  await waitFor(target, `${name} to be rebuilt`, options, (now) => checkRestarted(now, before));
  return { text: `${name} is rebuilt, and streams again.`, data: { rebuilt: name } };
}
