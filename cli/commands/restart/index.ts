import type { Command } from 'commander';
import { sendCommand } from '../../cluster/agents';
import { getInstance, type Instance, requirePrimary, type Survey, takeSurvey } from '../../cluster/survey';
import { performSwitchover } from '../../cluster/switchover';
import type { Target } from '../../cluster/target';
import { checkCaughtUp, checkRestarted, waitForCluster, type WaitOptions } from '../../cluster/waiting';
import { addClusterCommand, buildClusterAction, buildTimeoutOption } from '../../command-line/options';
import { type CommandOutput, reportProgress } from '../../terminal/io';

interface RestartOptions extends WaitOptions {
  readonly instance?: string;
}

export function registerRestart(program: Command): void {
  addClusterCommand(
    program,
    'restart',
    'Restart PostgreSQL: standbys one at a time, then the primary by one switchover',
  )
    .option('--instance <pod>', 'restart only this instance, in place')
    .addOption(buildTimeoutOption('10m'))
    .action(buildClusterAction(program, restart));
}

async function restart(target: Target, options: RestartOptions): Promise<CommandOutput> {
  const survey = await takeSurvey(target);
  const instances =
    options.instance === undefined
      ? await restartAll(target, survey, options)
      : [await restartInPlace(target, getInstance(survey, options.instance), options)];
  const names = instances.map(({ name }) => name);
  const pendingRestart = [...new Set(instances.flatMap(getPendingRestart))];
  const note = pendingRestart.length > 0 ? ` Still waiting for a restart: ${pendingRestart.join(', ')}.` : '';
  return { text: `Restarted ${names.join(', ')}.${note}`, data: { restarted: names, pendingRestart } };
}

/**
 * Puts the standbys first, so that a restart takes only one switchover. Throws if there are standbys and the cluster is
 * paused or an instance is not ready.
 */
export function planRestartOrder(survey: Survey): { standbys: Instance[]; primary: Instance } {
  const primary = requirePrimary(survey);
  const standbys = survey.instances.filter((instance) => instance !== primary);
  if (standbys.length > 0 && (survey.pausedByCommand || survey.cluster.spec.paused)) {
    throw new Error('The cluster is paused, and would refuse the switchover. Resume it, or pass --instance.');
  }
  const down = survey.instances.find(({ ready, live }) => !ready || !live);
  if (down && standbys.length > 0) {
    throw new Error(
      `${down.name} is not ready, so restarting the others could stop writes: ${down.unreachable ?? down.message}\n` +
        'Wait for it, or restart one instance with --instance.',
    );
  }
  return { standbys, primary };
}

async function restartAll(target: Target, survey: Survey, options: WaitOptions): Promise<Instance[]> {
  const { standbys, primary } = planRestartOrder(survey);
  if (standbys.length === 0) return [await restartInPlace(target, primary, options)];
  const current = async ({ name }: Instance): Promise<Instance> =>
    getInstance(await surveyWithSamePrimary(target, primary), name);
  const done: Instance[] = [];
  for (const standby of standbys) done.push(await restartInPlace(target, await current(standby), options));

  if (done.every((standby) => getPendingRestart(standby).length === 0)) {
    const before = await current(primary);
    await performSwitchover(target, { timeout: options.timeout });
    // A switchover stops the old primary's PostgreSQL, which then starts again as a standby.
    return [
      ...done,
      await waitForCluster(target, `${primary.name} to rejoin`, options, (now) => checkRestarted(now, before)),
    ];
  }

  // A standby cannot run with a lower max_connections, or a similar setting, than its primary. A switchover would
  // therefore keep the old value.
  reportProgress(
    'A setting must be lowered on the primary first, so that restarts in place, and then the standbys again.',
  );
  const lowered = await restartInPlace(target, await current(primary), options);
  const again: Instance[] = [];
  for (const { name } of standbys) {
    const standby = await waitForCluster(target, `${name} to catch up`, options, (now) =>
      checkCaughtUp(now, name, lowered),
    );
    again.push(await restartInPlace(target, standby, options));
  }
  return [lowered, ...again];
}

function getPendingRestart({ report }: Instance): string[] {
  return report?.pendingRestart ?? [];
}

async function surveyWithSamePrimary(target: Target, primary: Instance): Promise<Survey> {
  const survey = await takeSurvey(target);
  if (survey.primary === primary.name) return survey;
  throw new Error(`${primary.name} is no longer the primary, so the restart was stopped. Run it again.`);
}

async function restartInPlace(target: Target, instance: Instance, options: WaitOptions): Promise<Instance> {
  reportProgress(await sendCommand(target, instance.name, { kind: 'restart' }));
  return waitForCluster(target, `${instance.name} to restart`, options, (now) => checkRestarted(now, instance));
}
