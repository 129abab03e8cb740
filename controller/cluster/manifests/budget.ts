import type { PodDisruptionBudget } from '../../../kube/resources';
import { clusterLabels } from '../../../lib/api/v1/names';
import { childMetadata, type ClusterKey } from '../names';

/** Any instance may be evicted, a lone one and the primary too: that one hands over as its pod ends. */
export function buildDisruptionBudget(cluster: ClusterKey, maxUnavailable: number): PodDisruptionBudget {
  return {
    metadata: childMetadata(cluster, cluster.name),
    spec: {
      selector: { matchLabels: clusterLabels(cluster.name) },
      maxUnavailable,
      unhealthyPodEvictionPolicy: 'AlwaysAllow',
    },
  };
}
