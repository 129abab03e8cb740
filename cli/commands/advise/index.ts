import { randomUUID } from 'node:crypto';
import type { Command } from 'commander';
import { Lease } from '../../../kube/resources';
import { findCondition } from '../../../lib/api/schema/conditions';
import { ADVISOR_READY_CONDITION } from '../../../lib/api/v1/cluster/advisor';
import type { Cluster } from '../../../lib/api/v1/cluster/kind';
import { ADVISE_REQUEST_ANNOTATION } from '../../../lib/api/wire/advisor';
import { getCluster, requirePrimary, takeSurvey } from '../../cluster/survey';
import type { Target } from '../../cluster/target';
import { waitForCluster, type WaitOptions } from '../../cluster/waiting';
import { addClusterCommand, buildClusterAction, buildTimeoutOption } from '../../command-line/options';
import type { CommandOutput } from '../../terminal/io';
import { formatAdvice } from './report';

interface AdviseOptions extends WaitOptions {
  readonly refresh?: boolean;
}

export function registerAdvise(program: Command): void {
  addClusterCommand(
    program,
    'advise',
    'Show the indexes that are worth building, and those that are unused or duplicates',
  )
    .option('--refresh', 'analyse now, and wait for the result')
    .addOption(buildTimeoutOption('5m'))
    .action(buildClusterAction(program, advise));
}

async function advise(target: Target, options: AdviseOptions): Promise<CommandOutput> {
  const cluster = await getCluster(target);
  if ((cluster.spec.indexAdvisor?.mode ?? 'Disabled') === 'Disabled') {
    throw new Error(`The index advisor of ${target.name} is off. Set spec.indexAdvisor.mode to Recommend.`);
  }
  const { status } = options.refresh ? await refresh(target, options) : cluster;
  const condition = findCondition(status?.conditions, ADVISOR_READY_CONDITION);
  const { reason = 'Starting', message = 'The controller has not reported on the advisor yet.' } = condition ?? {};
  const data = { ready: condition?.status === 'True', reason, message, ...status?.indexAdvisor };
  return { text: formatAdvice(data), data };
}

/**
 * Requests an analysis and waits for it. The request is an annotation on the Lease, which no Git repository declares,
 * so it causes no drift.
 */
async function refresh(target: Target, options: WaitOptions): Promise<Cluster> {
  const { client, name, namespace } = target;
  requirePrimary(await takeSurvey(target, 'never'));
  const request = randomUUID();
  const metadata = { annotations: { [ADVISE_REQUEST_ANNOTATION]: request } };
  await client.patch(Lease, { name, namespace }, { metadata });
  return waitForCluster<Cluster>(target, 'the analysis', options, ({ cluster }) => {
    const { request: served, built = [] } = cluster.status?.indexAdvisor ?? {};
    if (served === request) return { done: cluster };
    const busy = built.find(({ state }) => state === 'Building' || state === 'Dropping');
    return {
      waiting: busy ? `The primary is first ${busy.state.toLowerCase()} ${busy.name}.` : 'Waiting for the analysis.',
    };
  });
}
