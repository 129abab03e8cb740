import { Lease } from '../../kube/resources';
import type { Cluster } from '../../lib/api/v1/cluster/kind';
import { CLUSTER_LABEL } from '../../lib/api/v1/names';
import { PAUSED_ANNOTATION } from '../../lib/api/wire/record';
import { findCluster } from '../survey';
import type { Result, Target } from '../target';

export async function pause(target: Target): Promise<Result> {
  const { name, namespace } = target;
  await markLease(target, 'true');
  const text = `${name} is paused: no changes and no failover until \`howdah resume ${name} -n ${namespace}\`.`;
  return { text, data: { paused: true } };
}

export async function resume(target: Target): Promise<Result> {
  const { spec } = await markLease(target, null);
  if (spec.paused) throw new Error(`${target.name} stays paused, since its spec says so. Remove spec.paused in Git.`);
  return { text: `${target.name} is not paused.`, data: { paused: false } };
}

/** The mark is on the Lease, which no Git repository declares, so it causes no drift. */
async function markLease(target: Target, value: 'true' | null): Promise<Cluster> {
  const { client, name, namespace } = target;
  const cluster = await findCluster(target);
  const lease = await client.get(Lease, { name, namespace });
  if (lease?.metadata.labels?.[CLUSTER_LABEL] !== name) {
    throw new Error(`${name} has no Lease of its own yet. \`howdah status ${name} -n ${namespace}\` says why.`);
  }
  await client.patch(Lease, lease.metadata, { metadata: { annotations: { [PAUSED_ANNOTATION]: value } } });
  return cluster;
}
