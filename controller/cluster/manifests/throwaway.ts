import type { ObjectMeta } from '../../../kube/objects';
import { clusterKind } from '../../../lib/api/v1/cluster/kind';
import { CLUSTER_LABEL, MANAGED_LABELS } from '../../../lib/api/v1/names';
import type { Plan } from '../decide/plan';

/**
 * For what a single run needs, such as a verification's pod. It has the label that the tenant's network policy lets
 * reach the store, and none that a Service or a budget selects.
 *
 * @param inherited The labels of an instance's pod.
 */
export function throwawayMetadata(
  { name: cluster, namespace, uid }: Plan,
  name: string,
  app: string,
  inherited: Readonly<Record<string, string>> = {},
): ObjectMeta {
  const { apiVersion, kind } = clusterKind;
  const { cluster: _, ...labels } = inherited;
  return {
    name,
    namespace,
    labels: { ...labels, app, [CLUSTER_LABEL]: cluster, ...MANAGED_LABELS },
    ownerReferences: [{ apiVersion, kind, name: cluster, uid, controller: true }],
  };
}
