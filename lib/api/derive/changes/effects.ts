import type { ResolvedClusterSpec as Spec } from '../../v1/cluster/kind';

/** From the mildest to the gravest. `Reload` is whatever takes effect at once, and restarts no instance. */
export const EFFECTS = [
  'Nothing',
  'Reload',
  'RollingRestart',
  'Downtime',
  'DataRetained',
  'DataDeleted',
  'Refused',
] as const;

export type Effect = (typeof EFFECTS)[number];

export interface Consequence {
  readonly effect: Effect;
  /** A few sentences. */
  readonly reason: string;
}

export function gravestEffect(changes: readonly Pick<Consequence, 'effect'>[]): Effect {
  return EFFECTS.findLast((effect) => changes.some((change) => change.effect === effect)) ?? 'Nothing';
}

export const nothing = (reason: string): Consequence => ({ effect: 'Nothing', reason });
export const reload = (reason: string): Consequence => ({ effect: 'Reload', reason });

export const UNLOGGED = 'A switchover empties any unlogged tables.';

/** No standby has the rows of an unlogged table, and a primary that has a standby hands over to restart. */
export function unloggedNote({ instances, autoscaling }: Spec): string {
  return instances > 1 || autoscaling ? ` ${UNLOGGED}` : '';
}

export function rolling(why: string, spec: Spec): Consequence {
  const { instances, maintenance, hibernated } = spec;
  if (hibernated) return nothing(`${why} The instances take it when they wake.`);
  const how = instances === 1 ? 'The only instance restarts, with a short outage' : 'Instances restart one at a time';
  const when = maintenance.window ? `, in the window ${maintenance.window}` : '';
  return { effect: 'RollingRestart', reason: `${why} ${how}${when}.${unloggedNote(spec)}` };
}

export const AT_ONCE = 'It takes effect with no restart.';

/** Says what a change of `field` does. */
type ChangeRule = (from: Spec, to: Spec, field: string) => Consequence;

/** A feature's rules, by the field or section that each one covers. */
export type ChangeRules = Record<string, ChangeRule>;
