import { findCondition } from '../../../../lib/api/schema/conditions';
import {
  AUTOSCALING_CONDITION,
  type AutoscalingStatus,
  getDesiredInstances,
} from '../../../../lib/api/v1/cluster/autoscaling';
import type { Cluster } from '../../../../lib/api/v1/cluster/kind';
import type { Section, StatusPart } from '../part';

interface AutoscalingOverview extends AutoscalingStatus {
  minInstances: number;
  maxInstances: number;
  /** The reason and the message are those of the condition Autoscaling. */
  reason?: string;
  message?: string;
}

function buildAutoscalingOverview(cluster: Cluster): AutoscalingOverview | undefined {
  const { spec, status } = cluster;
  if (!spec.autoscaling) return undefined;
  const { reason, message } = findCondition(status?.conditions, AUTOSCALING_CONDITION) ?? {};
  const bounds = { minInstances: spec.instances, maxInstances: spec.autoscaling.maxInstances };
  return { ...status?.autoscaling, instances: getDesiredInstances(cluster), ...bounds, reason, message };
}

/** Returns one section if the cluster is autoscaled, and otherwise none. */
function formatAutoscalingSections(overview: AutoscalingOverview | undefined): Section[] {
  if (!overview) return [];
  const { instances, minInstances, maxInstances, reason, message, lastScaleTime, lastScaleMessage } = overview;
  const lines = [
    `Instances: ${instances}, from ${minInstances} to ${maxInstances}`,
    ...(reason ? [`${reason}: ${message}`] : []),
    ...(lastScaleTime ? [`Last change, at ${lastScaleTime}: ${lastScaleMessage}`] : []),
  ];
  return [['Autoscaling', lines]];
}

/** Shows the state of autoscaling. The JSON field is left out unless the spec asks for autoscaling. */
export const autoscalingPart: StatusPart<{ autoscaling?: AutoscalingOverview }> = {
  buildFields: ({ cluster }) => ({ autoscaling: buildAutoscalingOverview(cluster) }),
  formatSections: ({ autoscaling }) => formatAutoscalingSections(autoscaling),
};
