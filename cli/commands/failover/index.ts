import type { Command } from 'commander';
import { sendCommand } from '../../cluster/agents';
import { takeSurvey } from '../../cluster/survey';
import type { Target } from '../../cluster/target';
import { checkNewPrimary, waitForCluster, type WaitOptions } from '../../cluster/waiting';
import { addClusterCommand, buildClusterAction, buildTimeoutOption } from '../../command-line/options';
import { type CommandOutput, confirm, type ConfirmOptions, reportProgress } from '../../terminal/io';
import { planForcedFailover } from './plan';

interface FailoverOptions extends WaitOptions, ConfirmOptions {
  readonly force?: boolean;
  readonly to?: string;
}

export function registerFailover(program: Command): void {
  addClusterCommand(program, 'failover', 'Promote an instance although acknowledged commits may be lost')
    .option('--force', 'required: it overrides the rule that protects commits')
    .option('--to <pod>', 'the new primary (default: the furthest that answers)')
    .option('-y, --yes', 'do not ask first')
    .addOption(buildTimeoutOption('2m'))
    .action(buildClusterAction(program, failover));
}

async function failover(target: Target, options: FailoverOptions): Promise<CommandOutput> {
  if (!options.force) {
    throw new Error(
      'A failover by hand may lose acknowledged commits, so it needs --force. ' +
        'To move a primary that works, use `howdah switchover`.',
    );
  }
  const plan = planForcedFailover(await takeSurvey(target), options.to);
  plan.warnings.forEach(reportProgress);
  await confirm(`Promote ${plan.target}?`, options);

  // The plan is made again, since the user may have taken minutes to confirm, and the cluster may have recovered.
  const survey = await takeSurvey(target);
  const again = planForcedFailover(survey, options.to);
  if (again.target !== plan.target) throw new Error(`${again.target} is now the furthest, so nothing was done.`);

  reportProgress(await sendCommand(target, plan.target, { kind: 'force' }));
  const term = survey.record?.primaryTerm ?? 0;
  const primary = await waitForCluster(target, 'the failover', options, (now) =>
    checkNewPrimary(now, term, plan.target),
  );
  if (primary !== plan.target) throw new Error(`${primary} became the primary before ${plan.target} could.`);
  return { text: `${primary} is the primary.`, data: { primary, warnings: plan.warnings } };
}
