import { wantedInstances } from '../../../../lib/api/v1/cluster/autoscaling';
import type { Cluster } from '../../../../lib/api/v1/cluster/kind';
import type { Cache, Manager } from '../../../runtime';

type Sample = [Record<string, string>, number];

/** What each database is meant to be, which its instances cannot tell once they are gone. */
export function registerClusterMetrics({ metrics }: Manager, clusters: Cache<Cluster>): void {
  const gauge = (name: string, help: string, labelNames: string[], read: (cluster: Cluster) => Sample[]): void =>
    metrics.gauge(name, help, ['namespace', 'cluster', ...labelNames], () =>
      clusters.list().flatMap((object) => {
        const { name: cluster, namespace = '' } = object.metadata;
        return read(object).map(([labels, value]): Sample => [{ namespace, cluster, ...labels }, value]);
      }),
    );
  gauge('cluster_instances', 'The instances that should run.', [], (cluster) => [
    [{}, cluster.spec.hibernated ? 0 : wantedInstances(cluster)],
  ]);
  gauge('cluster_monitored', '1 if its instances should be scraped.', [], ({ spec }) => [
    [{}, Number(spec.monitoring?.enabled === true && !spec.hibernated)],
  ]);
  gauge('cluster_condition', '1 for a condition that is true.', ['condition'], ({ status }) =>
    (status?.conditions ?? []).map(({ type, status }) => [{ condition: type }, Number(status === 'True')]),
  );
}
