import { sendCommand } from '../../cluster/agents';
import { getInstance, requirePrimary, takeSurvey } from '../../cluster/survey';
import type { CommandOutput, Target } from '../../cluster/target';
import { checkNewPrimary, printProgress, waitFor, type WaitOptions } from '../../cluster/waiting';

export interface SwitchoverOptions extends WaitOptions {
  readonly to?: string;
}

export async function switchover(target: Target, options: SwitchoverOptions): Promise<CommandOutput> {
  const data = await performSwitchover(target, options);
  return { text: `${data.primary} is ${data.primary === data.previous ? 'already ' : ''}the primary.`, data };
}

export async function performSwitchover(
  target: Target,
  options: SwitchoverOptions,
): Promise<{ previous: string; primary: string }> {
  const survey = await takeSurvey(target, 'never');
  const previous = requirePrimary(survey).name;
  const to = options.to === undefined ? undefined : getInstance(survey, options.to).name;
  if (to === previous) return { previous, primary: previous };

  printProgress(await sendCommand(target, previous, { kind: 'switchover', to }));
  const term = survey.record?.term ?? 0;
  const primary = await waitFor(target, 'the switchover', options, (now) => checkNewPrimary(now, term, to ?? previous));
  if (primary === previous || (to !== undefined && primary !== to)) {
    throw new Error(`${to ?? 'A standby'} did not take over. The primary is ${primary}; its events say why.`);
  }
  return { previous, primary };
}
