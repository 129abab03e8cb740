import type { ReadOptions } from '../../manifests/inspect';
import { compareSides, type Plan } from './compare';
import { formatPlanAsMarkdown, formatPlanAsText } from './report';
import { readSides } from './sides';

export interface PlanOptions extends ReadOptions {
  readonly path?: string;
  readonly strict?: boolean;
}

export async function plan(before: string, after: string, options: PlanOptions = {}): Promise<Plan> {
  return compareSides(await readSides([before, after], options.path), options);
}

export function formatPlan(result: Plan, format: 'text' | 'json' | 'markdown'): string {
  if (format === 'json') return JSON.stringify(result, null, 2);
  return format === 'markdown' ? formatPlanAsMarkdown(result) : formatPlanAsText(result);
}

export function getExitCode({ safe, resources }: Plan, { strict }: PlanOptions = {}): 0 | 2 {
  return !safe || (strict && resources.some(({ warnings }) => warnings.length > 0)) ? 2 : 0;
}
