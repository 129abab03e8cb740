import { Lease } from '../../kube/resources';
import type { Cluster } from '../../lib/api/v1/cluster/kind';
import { CLUSTER_LABEL } from '../../lib/api/v1/names';
import { PAUSED_ANNOTATION } from '../../lib/api/wire/record';
import { getCluster } from './survey';
import type { Target } from './target';

/**
 * Sets or removes the annotation that pauses a cluster. It is on the Lease, which no Git repository declares, so it
 * causes no drift.
 */
export async function setPausedAnnotation(target: Target, value: 'true' | null): Promise<Cluster> {
  const { client, name, namespace } = target;
  const cluster = await getCluster(target);
  const lease = await client.get(Lease, { name, namespace });
  if (lease?.metadata.labels?.[CLUSTER_LABEL] !== name) {
    throw new Error(`${name} has no Lease of its own yet. \`howdah status ${name} -n ${namespace}\` says why.`);
  }
  await client.patch(Lease, lease.metadata, { metadata: { annotations: { [PAUSED_ANNOTATION]: value } } });
  return cluster;
}
