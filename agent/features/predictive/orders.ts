import type { Command } from '../../../lib/api/wire/commands';
import type { InstanceReport } from '../../../lib/api/wire/instance-report';
import type { PredictiveConfig, PredictiveReport } from '../../../lib/api/wire/predictive';

export interface InstanceStatus
  extends Pick<InstanceReport, 'role' | 'state' | 'term'>, Pick<PredictiveReport, 'damage'> {
  readonly pod: string;
  readonly paused: boolean;
}

/**
 * Returns the command that the controller has ordered for this instance, if any. An order is ignored if the term or the
 * damage has changed since it was given.
 */
export function findOrderedCommand(
  orders: PredictiveConfig | undefined,
  instance: InstanceStatus,
): Command | undefined {
  const { move, rebuild } = orders ?? {};
  if (instance.paused) return undefined;
  if (move?.term === instance.term && instance.role === 'primary' && instance.state === 'Serving')
    return { kind: 'switchover', to: move.to };
  const isRebuildOrdered =
    rebuild?.pod === instance.pod && rebuild.term === instance.term && rebuild.since === instance.damage?.since;
  return isRebuildOrdered && instance.state !== 'Copying' ? { kind: 'rebuild' } : undefined;
}
