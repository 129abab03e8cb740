import { formatKey } from '../../../../kube/objects';
import { Secret } from '../../../../kube/resources';
import type { ClusterFeature } from '../../model/feature';
import { withOrder } from '../../model/status';
import { backupConfigOf } from './config';
import { reconcileBackupKey } from './key';
import { BackupRequests, clusterOfRequest } from './requests';
import { backupFindings, backupTransitions, destinationTransitions } from './status';

/** Backups and the WAL archive: the agents' settings, the encryption key, and the PostgreSQLBackups. */
export const backupFeature: ClusterFeature = {
  name: 'backup',
  statusFields: ['backup'],
  conditionTypes: ['BackupConfigured', 'Archiving', 'LastBackupSucceeded'],
  configOrder: 50,
  setup({ manager, controller, caches, settings }) {
    const secrets = manager.managed(Secret);
    const requests = new BackupRequests(manager);
    requests.register(caches.pods, settings);
    controller.watch(requests.cache, clusterOfRequest);
    return {
      observe: (run) => ({ backupRequests: requests.open(formatKey(run.key)) }),
      steps: ({ run, plan }) => [
        {
          name: 'backup-key',
          at: 'before instance-config',
          needs: 'plan',
          run: () => reconcileBackupKey(run, plan, secrets),
        },
      ],
    };
  },
  plan({ observed, plan, settings }) {
    const backup = backupConfigOf(observed.cluster, plan.spec, settings, observed.backupRequests);
    return backup
      ? { backup, agentSecrets: [...plan.agentSecrets, backup.store.credentialsSecret, backup.keySecret] }
      : {};
  },
  instanceConfig: ({ plan }) => ({ backup: plan.backup }),
  // A paused cluster still learns of requests for a backup.
  pausedConfig: ({ plan }, stored) =>
    stored?.backup ? { backup: { ...stored.backup, requests: plan.backup?.requests ?? [] } } : {},
  status({ observed, plan, primary, now }) {
    const { status, conditions } = backupFindings(plan, primary?.report?.backup, observed.cluster.status?.backup, now);
    return { status: { backup: status }, conditions };
  },
  events: (before, after) => [
    ...withOrder(100, destinationTransitions(before, after)),
    ...withOrder(150, backupTransitions(before, after)),
  ],
};
