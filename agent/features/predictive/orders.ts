import type { Command } from '../../../lib/api/wire/commands';
import type { InstanceReport } from '../../../lib/api/wire/instance-report';
import type { PredictiveConfig, PredictiveReport } from '../../../lib/api/wire/predictive';

export interface Standing extends Pick<InstanceReport, 'role' | 'state' | 'term'>, Pick<PredictiveReport, 'damage'> {
  readonly pod: string;
  readonly paused: boolean;
}

/** The command that the controller's orders mean for this instance. One that the facts have overtaken means none. */
export function commandFor(orders: PredictiveConfig | undefined, me: Standing): Command | undefined {
  const { move, rebuild } = orders ?? {};
  if (me.paused) return undefined;
  if (move?.term === me.term && me.role === 'primary' && me.state === 'Serving')
    return { kind: 'switchover', to: move.to };
  const meant = rebuild?.pod === me.pod && rebuild.term === me.term && rebuild.since === me.damage?.since;
  return meant && me.state !== 'Copying' ? { kind: 'rebuild' } : undefined;
}
