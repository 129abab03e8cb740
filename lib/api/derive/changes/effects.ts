import type { ResolvedClusterSpec as Spec } from '../../v1/cluster/kind';
import type { ParameterRule } from '../parameters';

/**
 * The effects of a change, from least to most severe. `Reload` covers whatever takes effect at once with no restart.
 */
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
  /** The explanation that `howdah plan` prints, in a few sentences. */
  readonly reason: string;
}

export function findMostSevereEffect(changes: readonly Pick<Consequence, 'effect'>[]): Effect {
  return EFFECTS.findLast((effect) => changes.some((change) => change.effect === effect)) ?? 'Nothing';
}

export const noEffect = (reason: string): Consequence => ({ effect: 'Nothing', reason });
export const reload = (reason: string): Consequence => ({ effect: 'Reload', reason });

export const UNLOGGED = 'A switchover empties any unlogged tables.';

/**
 * Returns a warning about unlogged tables if the cluster can have a standby. Such a cluster restarts its primary by a
 * switchover, and standbys do not have the rows of unlogged tables.
 */
export function unloggedNote({ instances, autoscaling }: Spec): string {
  return instances > 1 || autoscaling ? ` ${UNLOGGED}` : '';
}

/** The consequence of a change that needs the instances to restart. `why` is the first sentence of the reason. */
export function rollingRestart(why: string, spec: Spec): Consequence {
  const { instances, maintenance, hibernated } = spec;
  if (hibernated) return noEffect(`${why} The instances take it when they wake.`);
  const how = instances === 1 ? 'The only instance restarts, with a short outage' : 'Instances restart one at a time';
  const when = maintenance.window ? `, in the window ${maintenance.window}` : '';
  return { effect: 'RollingRestart', reason: `${why} ${how}${when}.${unloggedNote(spec)}` };
}

export const AT_ONCE = 'It takes effect with no restart.';

/** Says what a change of `field` does. */
type ChangeRule = (from: Spec, to: Spec, field: string) => Consequence;

/** A feature's rules, by the field or section that each one covers. */
export type ChangeRules = Record<string, ChangeRule>;

/** What synth and `howdah plan` need to know about one feature. */
export interface FeatureRules {
  readonly changes: ChangeRules;
  /** The feature's fields that are compared as amounts, so that `1024Mi` to `1Gi` is no change. */
  readonly quantityFields?: readonly RegExp[];
  /** Lists the libraries that PostgreSQL must preload for the feature. */
  listLibraries?(spec: Spec): string[];
  /** Lists the rules by which the feature overrides values in `spec.parameters`. */
  listParameterRules?(spec: Spec): readonly ParameterRule[];
}
