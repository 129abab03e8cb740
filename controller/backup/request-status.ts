import type { BackupRequest, BackupRequestStatus } from '../../lib/api/v1/backup';
import { type Cluster, resolveClusterSpec } from '../../lib/api/v1/cluster/kind';
import type { StoreDefaults } from '../../lib/api/v1/store';
import type { BackupReport } from '../../lib/api/wire/backup';
import { backupConfigOf, backupConfigured } from './config';

export type RequestProgress = Pick<BackupRequestStatus, 'percent' | 'backup'> &
  Required<Pick<BackupRequestStatus, 'phase' | 'message'>> & { readonly reason: string };

/** @param report That of the cluster's primary, if there is one. */
export function requestProgress(
  { metadata, spec }: BackupRequest,
  cluster: Cluster | undefined,
  report: BackupReport | undefined,
  settings: StoreDefaults,
): RequestProgress {
  const pending = (reason: string, message: string): RequestProgress => ({ phase: 'Pending', reason, message });
  const failed = (reason: string, message: string): RequestProgress => ({ phase: 'Failed', reason, message });
  // It may be on its way in the same commit.
  if (!cluster) return pending('ClusterMissing', `There is no PostgreSQLCluster ${spec.cluster} in this namespace.`);

  const { backup, error, uid } = report?.requests.find((answer) => answer.uid === metadata.uid) ?? {};
  if (backup) {
    return { phase: 'Succeeded', reason: 'BackupCompleted', message: 'It is in the store.', percent: 100, backup };
  }
  if (error) return failed('BackupFailed', error);

  const resolved = resolveClusterSpec(cluster.spec);
  const configured = backupConfigured(resolved, backupConfigOf(cluster, resolved, settings, []));
  if (!configured.ok) return failed(configured.reason, configured.message);
  if (spec.rotateKey && !resolved.security.encryption.enabled) {
    return failed('NotEncrypted', `${spec.cluster} has no key to rotate. Set its spec.security.encryption.enabled.`);
  }
  if (uid) {
    const percent = report?.facts?.running?.percent ?? 0;
    return { phase: 'Running', reason: 'Copying', message: 'The primary is copying its data.', percent };
  }
  if (!report) return pending('WaitingForPrimary', `${spec.cluster} has no primary that archives.`);
  if (report.facts?.running) return pending('WaitingForBackup', 'Another backup is being taken.');
  return pending('Requested', 'Waiting for the primary to begin.');
}
