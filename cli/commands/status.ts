import { buildStatusReport, formatStatus } from '../status-report';
import { takeSurvey } from '../survey';
import type { CommandOutput, Target } from '../target';

export async function status(target: Target): Promise<CommandOutput> {
  const data = buildStatusReport(await takeSurvey(target, 'if-allowed'));
  return { text: formatStatus(data), data };
}
