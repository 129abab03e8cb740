import { Lease } from '../../../kube/resources';
import type { Cluster } from '../../../lib/api/v1/cluster/kind';
import { CLUSTER_LABEL } from '../../../lib/api/v1/names';
import { PAUSED_ANNOTATION } from '../../../lib/api/wire/record';
import { getCluster } from '../../cluster/survey';
import type { CommandOutput, Target } from '../../cluster/target';

export async function pause(target: Target): Promise<CommandOutput> {
  const { name, namespace } = target;
  await setPausedAnnotation(target, 'true');
  const text = `${name} is paused: no changes and no failover until \`howdah resume ${name} -n ${namespace}\`.`;
  return { text, data: { paused: true } };
}

export async function resume(target: Target): Promise<CommandOutput> {
  const { spec } = await setPausedAnnotation(target, null);
  if (spec.paused) throw new Error(`${target.name} stays paused, since its spec says so. Remove spec.paused in Git.`);
  return { text: `${target.name} is not paused.`, data: { paused: false } };
}

/** The mark is on the Lease, which no Git repository declares, so it causes no drift. */
async function setPausedAnnotation(target: Target, value: 'true' | null): Promise<Cluster> {
  const { client, name, namespace } = target;
  const cluster = await getCluster(target);
  const lease = await client.get(Lease, { name, namespace });
  if (lease?.metadata.labels?.[CLUSTER_LABEL] !== name) {
    throw new Error(`${name} has no Lease of its own yet. \`howdah status ${name} -n ${namespace}\` says why.`);
  }
  await client.patch(Lease, lease.metadata, { metadata: { annotations: { [PAUSED_ANNOTATION]: value } } });
  return cluster;
}
