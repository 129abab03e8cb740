import { ALL_ON_ONE_NODE, INSTANCES_COLOCATED } from '../../../../lib/api/derive/health';
import { findCondition } from '../../../../lib/api/schema/conditions';
import type { ClusterStatus } from '../../../../lib/api/v1/cluster/kind';
import type { Observation } from '../../../runtime';
import type { Observed } from '../../model/observed';
import type { StatusEvent } from '../../model/status';

const REMEDY =
  'The scheduler only prefers other nodes. Make room on more nodes that spec.scheduling allows, and then delete a ' +
  "standby's pod, with its claim if the volume is tied to the node.";

/** Builds `InstancesColocated`, which is present only while instances share a node. */
export function buildPlacementConditions({ pods }: Observed): Observation[] {
  const podsByNode = new Map<string, string[]>();
  for (const { metadata, spec } of pods) {
    if (spec?.nodeName) podsByNode.set(spec.nodeName, [...(podsByNode.get(spec.nodeName) ?? []), metadata.name]);
  }
  const shared = [...podsByNode].filter(([, names]) => names.length > 1);
  if (shared.length === 0) return [];
  const where = shared.map(([node, names]) => `${names.join(', ')} run on the node ${node}.`).join(' ');
  const isOneNode = podsByNode.size === 1;
  const reason = isOneNode ? ALL_ON_ONE_NODE : 'SomeShareNode';
  const risk = isOneNode
    ? 'If it fails, no instance is left to take over.'
    : 'The failure of one node takes several instances with it.';
  return [{ type: INSTANCES_COLOCATED, status: true, reason, message: `${where} ${risk} ${REMEDY}` }];
}

export function buildPlacementEvents(before: ClusterStatus | undefined, after: ClusterStatus): StatusEvent[] {
  const now = findCondition(after.conditions, INSTANCES_COLOCATED);
  const was = findCondition(before?.conditions, INSTANCES_COLOCATED);
  if (now?.reason !== ALL_ON_ONE_NODE || was?.reason === ALL_ON_ONE_NODE) return [];
  return [{ type: 'Warning', reason: ALL_ON_ONE_NODE, message: now.message }];
}
