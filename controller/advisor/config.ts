import { parseQuantity } from '../../lib/api/schema/quantity';
import { parseDuration } from '../../lib/api/schema/time';
import type { AdvisorConfig } from '../../lib/api/wire/advisor';
import type { Plan } from '../cluster/decide/plan';

export function advisorConfigOf({ spec, storageBytes }: Plan): AdvisorConfig | undefined {
  const { mode, interval, diskBudget, trialPeriod, unusedAfter } = spec.indexAdvisor;
  if (mode === 'Disabled') return undefined;
  return {
    apply: mode === 'Apply',
    intervalMs: parseDuration(interval),
    budgetBytes: Math.floor(diskBudget === undefined ? storageBytes / 10 : parseQuantity(diskBudget)),
    trialMs: parseDuration(trialPeriod),
    unusedAfterMs: parseDuration(unusedAfter),
    window: spec.maintenance.window,
  };
}
