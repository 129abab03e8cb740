import { takeSurvey } from '../../cluster/survey';
import type { CommandOutput, Target } from '../../cluster/target';
import { buildStatusReport, formatStatus } from './report';

export async function status(target: Target): Promise<CommandOutput> {
  const data = buildStatusReport(await takeSurvey(target, 'if-allowed'));
  return { text: formatStatus(data), data };
}
