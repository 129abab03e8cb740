import { parseQuantity, parseWalSize } from '../../../../lib/api/schema/quantity';
import { parseDuration } from '../../../../lib/api/schema/time';
import type { AutoscalingSpec } from '../../../../lib/api/v1/cluster/autoscaling';
import type { ResolvedClusterSpec } from '../../../../lib/api/v1/cluster/kind';

/** `spec.autoscaling` in numbers. */
export interface Policy {
  readonly min: number;
  readonly max: number;
  readonly activeConnections: number;
  /** The target is infinite if the spec sets none. */
  readonly readsPerSecond: number;
  readonly maxLagBytes: number;
  readonly upMs: number;
  readonly downMs: number;
  /** The pause between two samples. */
  readonly intervalMs: number;
}

export function buildScalingPolicy(
  { instances, resources }: ResolvedClusterSpec,
  autoscaling: AutoscalingSpec,
): Policy {
  const upMs = parseDuration(autoscaling.scaleUpCooldown);
  const downMs = parseDuration(autoscaling.scaleDownCooldown);
  return {
    min: instances,
    max: autoscaling.maxInstances,
    activeConnections:
      autoscaling.targetActiveConnections ?? Math.max(2, Math.round(4 * parseQuantity(resources.requests.cpu))),
    readsPerSecond: autoscaling.targetReadsPerSecond ?? Infinity,
    maxLagBytes: parseWalSize(autoscaling.maxLag),
    upMs,
    downMs,
    intervalMs: Math.min(10_000, upMs / 5, downMs / 5),
  };
}
