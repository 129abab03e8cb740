import type { Policy } from './policy';
import type { Load, Reading } from './readings';

/**
 * The share of a target from which an instance counts as busy. A replica is removed only if the rest would stay below
 * this share. The gap to the target keeps a steady load from adding and removing replicas in turn.
 */
const BUSY_SHARE = 0.5;

export interface InstanceSample {
  readonly name: string;
  readonly primary: boolean;
  /** Whether autoscaling added the instance. */
  readonly added: boolean;
  /** Whether a Service sends clients to the instance. */
  readonly ready: boolean;
  readonly reading: Reading;
}

/** What one sample of all instances calls for. */
export type Pressure =
  /** Another replica would help, or one fewer would do. `load` gives the figures. */
  | { readonly kind: 'high' | 'low'; readonly load: string }
  /** No change is called for. `measuring` means that the next sample is needed to tell. */
  | { readonly kind: 'steady' | 'measuring' }
  /**
   * `who` names the instances concerned.
   * - `missing`, `outdated`: they did not answer, or have an agent that is too old to answer.
   * - `lagging`: they are behind, and another replica would be too.
   * - `uneven`: they have room, while others are above the target.
   * - `primary`: the primary takes reads that the standbys have room for.
   */
  | { readonly kind: 'missing' | 'outdated' | 'lagging' | 'uneven' | 'primary'; readonly who: string };

type Measured = InstanceSample & Load;

const joinNames = (instances: readonly InstanceSample[]): string => instances.map(({ name }) => name).join(', ');

/** Judges from one sample of all instances whether the cluster needs more replicas, or fewer. */
export function computePressure(sample: readonly InstanceSample[], policy: Policy): Pressure {
  const outdated = sample.filter(({ reading }) => reading.kind === 'outdated');
  if (outdated.length > 0) return { kind: 'outdated', who: joinNames(outdated) };

  const measured = sample.flatMap((each) => (each.reading.kind === 'load' ? [{ ...each, ...each.reading }] : []));
  // The read-only Service leads to the standbys. While there is none, reads can only be on the primary.
  const takesReads = ({ primary, ready }: InstanceSample): boolean => ready && (!primary || sample.length === 1);
  const readers = measured.filter(takesReads);
  // An instance that did not answer counts as idle here, so that the average is never too high.
  const count = sample.filter(takesReads).length;
  const share = count > 0 ? computeShare(readers, policy) / count : 0;
  const lagging = measured.filter(({ ready, lagBytes = 0 }) => ready && lagBytes > policy.maxLagBytes);

  // Readers slow down the replay of a busy standby. On a standby that is not busy, lag comes from writes.
  const above = share > 1 || (share >= BUSY_SHARE && lagging.length > 0);
  // Until the added replicas are seen to take their share, the load of the others does not justify another replica.
  const tried = sample.every(({ added, ready, reading }) => !added || (ready && reading.kind === 'load'));
  if (above && tried) {
    if (lagging.some(({ added }) => added)) return { kind: 'lagging', who: joinNames(lagging) };
    const spare = readers.filter((each) => computeShare([each], policy) < BUSY_SHARE);
    if (spare.some((each) => !isComplete(each, policy))) return { kind: 'measuring' };
    if (spare.length > 0) return { kind: 'uneven', who: joinNames(spare) };
    const lag = lagging.length > 0 ? `, and ${joinNames(lagging)} behind by more than maxLag` : '';
    return { kind: 'high', load: `${describeLoad(readers, count, policy)}${lag}` };
  }

  const missing = sample.flatMap(({ name, reading }) =>
    reading.kind === 'missing' ? `${name} (${reading.error})` : [],
  );
  if (missing.length > 0) return { kind: 'missing', who: missing.join(', ') };
  if (lagging.length > 0) return { kind: 'lagging', who: joinNames(lagging) };
  if (!measured.every((each) => isComplete(each, policy))) return { kind: 'measuring' };

  // With the last standby gone, the primary would carry that standby's reads as well as its own.
  const standbys = measured.filter(({ primary }) => !primary);
  const remainingLoads = standbys.length === 1 ? measured : standbys;
  const left = Math.max(1, standbys.length - 1);
  if (sample.length > policy.min && computeShare(remainingLoads, policy) / left < BUSY_SHARE) {
    return { kind: 'low', load: describeLoad(remainingLoads, remainingLoads.length, policy) };
  }
  const overloaded = measured.filter((each) => each.primary && computeShare([each], policy) > 1);
  return overloaded.length > 0 && share < BUSY_SHARE
    ? { kind: 'primary', who: joinNames(overloaded) }
    : { kind: 'steady' };
}

function isComplete({ ready, readsPerSecond, lagBytes }: Measured, policy: Policy): boolean {
  return (readsPerSecond !== undefined || policy.readsPerSecond === Infinity) && (lagBytes !== undefined || !ready);
}

function sumLoads(loads: readonly Load[], measure: 'activeConnections' | 'readsPerSecond'): number {
  return loads.reduce((sum, load) => sum + (load[measure] ?? 0), 0);
}

/** Returns how many instances these loads would fill, measured by the target that they come nearest to. */
function computeShare(loads: readonly Load[], policy: Policy): number {
  return Math.max(
    sumLoads(loads, 'activeConnections') / policy.activeConnections,
    sumLoads(loads, 'readsPerSecond') / policy.readsPerSecond,
  );
}

function describeLoad(loads: readonly Load[], count: number, policy: Policy): string {
  const active = (sumLoads(loads, 'activeConnections') / count).toFixed(1);
  const reads = Math.round(sumLoads(loads, 'readsPerSecond') / count);
  const target = policy.readsPerSecond === Infinity ? '' : ` (target ${policy.readsPerSecond})`;
  return `${active} active connections (target ${policy.activeConnections}) and ${reads} reads a second${target} per instance`;
}
