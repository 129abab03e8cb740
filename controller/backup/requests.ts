import { formatKey, type ObjectKey, type Resource } from '../../kube/objects';
import type { Pod } from '../../kube/resources';
import { reportOf } from '../../lib/api/derive/instances';
import { backupKind, type BackupRequest, isFinished } from '../../lib/api/v1/backup';
import { type Cluster, clusterKind } from '../../lib/api/v1/cluster/kind';
import type { StoreDefaults } from '../../lib/api/v1/store';
import { clusterKeyOf } from '../cluster/names';
import { type Cache, done, type Index, type Manager, nextConditions, type Reconciliation } from '../runtime';
import { type RequestProgress, requestProgress } from './request-status';

const Requests: Resource<BackupRequest> = backupKind;
const Clusters: Resource<Cluster> = clusterKind;

export function clusterOfRequest({ metadata, spec }: BackupRequest): ObjectKey {
  return { name: spec.cluster, namespace: metadata.namespace };
}

/** The PostgreSQLBackups. A cluster's reconciler hands the open ones to its agents, and this one tells how they fare. */
export class BackupRequests {
  readonly cache: Cache<BackupRequest>;
  /** By their cluster's key. */
  readonly open: Index<BackupRequest>;

  constructor(private readonly manager: Manager) {
    this.cache = manager.cache(Requests);
    this.open = this.cache.index((request) => (isFinished(request) ? [] : [formatKey(clusterOfRequest(request))]));
  }

  register(pods: Cache<Pod>, settings: StoreDefaults): void {
    const clusters = this.manager.cache(Clusters);
    const openFor = (cluster: ObjectKey | undefined): ObjectKey[] =>
      cluster ? this.open(formatKey(cluster)).map(({ metadata }) => metadata) : [];
    this.manager
      .controller({
        resource: Requests,
        reconcile: async (run) => {
          if (isFinished(run.object)) return done();
          const key = clusterOfRequest(run.object);
          const cluster = clusters.get(key);
          const primary = pods.get({ ...key, name: cluster?.status?.primary ?? '' });
          await report(run, requestProgress(run.object, cluster, reportOf(primary)?.backup, settings));
          return done();
        },
      })
      .watch(clusters, ({ metadata }) => openFor(metadata))
      .watch(pods, (pod) => openFor(clusterKeyOf(pod)));
  }
}

async function report(run: Reconciliation<BackupRequest>, { reason, ...progress }: RequestProgress): Promise<void> {
  const { metadata, status } = run.object;
  const { phase, message } = progress;
  const completed = { type: 'Completed', status: phase === 'Succeeded', reason, message };
  const conditions = nextConditions(status?.conditions, [completed], metadata.generation);
  await run.writeStatus({ ...progress, conditions, observedGeneration: metadata.generation });
  if (isFinished(run.object)) run.event(phase === 'Failed' ? 'Warning' : 'Normal', reason, message);
}
