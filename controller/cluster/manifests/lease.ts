import type { Lease } from '../../../kube/resources';
import { type ClusterRecord, RECORD_ANNOTATION } from '../../../lib/api/wire/record';
import { childMetadata, type ClusterKey } from '../names';

/** With no record, the agents rebuild it from the copies on their volumes. */
export function buildLease(cluster: ClusterKey, record?: ClusterRecord): Lease {
  const annotations = record && { [RECORD_ANNOTATION]: JSON.stringify(record) };
  return { metadata: { ...childMetadata(cluster, cluster.name), annotations }, spec: {} };
}
