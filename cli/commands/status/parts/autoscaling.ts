import { findCondition } from '../../../../lib/api/schema/conditions';
import { AUTOSCALING, type AutoscalingStatus, wantedInstances } from '../../../../lib/api/v1/cluster/autoscaling';
import type { Cluster } from '../../../../lib/api/v1/cluster/kind';

export interface AutoscalingOverview extends AutoscalingStatus {
  minInstances: number;
  maxInstances: number;
  /** Those of the condition Autoscaling. */
  reason?: string;
  message?: string;
}

export function buildAutoscalingOverview(cluster: Cluster): AutoscalingOverview | undefined {
  const { spec, status } = cluster;
  if (!spec.autoscaling) return undefined;
  const { reason, message } = findCondition(status?.conditions, AUTOSCALING) ?? {};
  const bounds = { minInstances: spec.instances, maxInstances: spec.autoscaling.maxInstances };
  return { ...status?.autoscaling, instances: wantedInstances(cluster), ...bounds, reason, message };
}

/** A title and its lines, if the cluster is autoscaled. */
export function autoscalingSection(overview: AutoscalingOverview | undefined): [string, string[]][] {
  if (!overview) return [];
  const { instances, minInstances, maxInstances, reason, message, lastScaleTime, lastScaleMessage } = overview;
  const lines = [
    `Instances: ${instances}, from ${minInstances} to ${maxInstances}`,
    ...(reason ? [`${reason}: ${message}`] : []),
    ...(lastScaleTime ? [`Last change, at ${lastScaleTime}: ${lastScaleMessage}`] : []),
  ];
  return [['Autoscaling', lines]];
}
