import type { Command } from 'commander';
import { takeSurvey } from '../../cluster/survey';
import type { Target } from '../../cluster/target';
import { addClusterCommand, buildClusterAction } from '../../command-line/options';
import type { CommandOutput } from '../../terminal/io';
import { buildStatusReport, formatStatus } from './report';

export function registerStatus(program: Command): void {
  addClusterCommand(program, 'status', 'Show roles, lag, timeline and quorum, and what the cluster waits for').action(
    buildClusterAction(program, status),
  );
}

async function status(target: Target): Promise<CommandOutput> {
  const data = buildStatusReport(await takeSurvey(target, 'if-allowed'));
  return { text: formatStatus(data), data };
}
