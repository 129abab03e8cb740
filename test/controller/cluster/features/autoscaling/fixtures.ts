import type { Policy } from '../../../../../controller/cluster/features/autoscaling/policy';
import type { InstanceSample, Pressure } from '../../../../../controller/cluster/features/autoscaling/pressure';
import type { Load } from '../../../../../controller/cluster/features/autoscaling/readings';
import { extendTrend, type Trend } from '../../../../../controller/cluster/features/autoscaling/trend';

export const policy: Policy = {
  min: 3,
  max: 5,
  activeConnections: 4,
  readsPerSecond: 1000,
  maxLagBytes: 100,
  upMs: 60_000,
  downMs: 600_000,
  intervalMs: 10_000,
};

export const HIGH: Pressure = { kind: 'high', load: 'much' };
export const LOW: Pressure = { kind: 'low', load: 'little' };
export const STEADY: Pressure = { kind: 'steady' };

export const times = (count: number, pressure: Pressure): Pressure[] => Array<Pressure>(count).fill(pressure);

/** Builds a trend from one sample in each interval. The last sample is at the time 0. */
export function buildTrend(pressures: readonly Pressure[]): Trend | undefined {
  return pressures.reduce<Trend | undefined>(
    (trend, pressure, index) =>
      extendTrend(trend, pressure, (index + 1 - pressures.length) * policy.intervalMs, policy),
    undefined,
  );
}

/** Describes one instance in a sample. A number stands for its active connections. */
export type Given = number | 'missing' | 'outdated' | (Partial<Load> & { ready?: boolean });

/** Builds a sample in which db-0 is the primary. */
export function buildSample(given: readonly Given[], min = policy.min): InstanceSample[] {
  return given.map((each, ordinal) => {
    const instance = { name: `db-${ordinal}`, primary: ordinal === 0, added: ordinal >= min, ready: true };
    if (typeof each === 'string') return { ...instance, reading: { kind: each, error: 'silent' } };
    const { ready = true, ...load } = typeof each === 'number' ? { activeConnections: each } : each;
    const idle = { activeConnections: 0, readsPerSecond: 0, lagBytes: 0 };
    return { ...instance, ready, reading: { kind: 'load', ...idle, ...load } };
  });
}
