import { parseDuration } from '../../../../lib/api/schema/time';
import { backupKind, type BackupRequest, isBackupFinished } from '../../../../lib/api/v1/backup';
import {
  getRotationPeriodMs,
  resolveKeySecretName,
  type VerificationStatus,
} from '../../../../lib/api/v1/cluster/backup';
import type { Cluster, ResolvedClusterSpec } from '../../../../lib/api/v1/cluster/kind';
import type { StoreDefaults } from '../../../../lib/api/v1/store';
import type { BackupCondition, BackupConfig } from '../../../../lib/api/wire/backup';
import { findBackupStore } from '../../model/store';

/** Each request takes room in a ConfigMap and in a pod's annotation. Further requests wait for their turn. */
const MAX_REQUESTS = 10;

/** Builds the agents' backup settings. Returns `undefined` if backups are off or have no destination. */
export function buildBackupConfig(
  { metadata: { name, namespace = '' }, status }: Cluster,
  spec: ResolvedClusterSpec,
  settings: StoreDefaults,
  requests: readonly BackupRequest[],
): BackupConfig | undefined {
  const {
    backup,
    security: { encryption },
  } = spec;
  const store = findBackupStore(spec, settings, { name, namespace });
  if (!backup || !store) return undefined;
  const order = ({ metadata }: BackupRequest): string => `${metadata.creationTimestamp} ${metadata.name}`;
  return {
    store,
    owner: `${settings.clusterName}/${namespace}/${name}`,
    keySecret: resolveKeySecretName(name, encryption, store.destination, status?.backup),
    encrypted: encryption.enabled,
    keyRotationMs: getRotationPeriodMs(encryption.keyRotation),
    schedule: backup.schedule,
    fullEveryMs: parseDuration(backup.fullEvery),
    // The status keeps the longer retention for a while after the spec has shortened it.
    retentionMs: Math.max(
      parseDuration(backup.retention),
      parseDuration(status?.backup?.retention ?? backup.retention),
    ),
    archiveTimeoutMs: parseDuration(backup.archiveTimeout),
    requests: requests
      .filter((request) => !isBackupFinished(request) && (encryption.enabled || !request.spec.rotateKey))
      .sort((a, b) => order(a).localeCompare(order(b)))
      .slice(0, MAX_REQUESTS)
      .map((request) => {
        const { type, rotateKey } = backupKind.withDefaults(request.spec);
        return { uid: request.metadata.uid ?? '', type, rotateKey };
      }),
    lastGoodBackup: backup.verification.enabled ? status?.verification?.lastGoodBackup : undefined,
    verification: backup.verification.enabled ? summarizeVerification(status?.verification) : undefined,
  };
}

function summarizeVerification(status: VerificationStatus | undefined): BackupConfig['verification'] {
  const { result, finishedAt, restoreSeconds, nextAt } = status ?? {};
  return result && { passed: result === 'Succeeded', finishedAt, restoreSeconds, nextAt };
}

export function checkBackupConfigured(
  { backup }: ResolvedClusterSpec,
  config: BackupConfig | undefined,
): BackupCondition {
  if (config) return { ok: true, reason: 'Configured', message: `Backups go to ${config.store.destination}.` };
  if (!backup?.enabled) {
    return { ok: false, reason: 'NoBackup', message: 'No backups are asked for, or taken. Set spec.backup.' };
  }
  const message = "No backups are taken, since they have no place. Set spec.backup.destination, or the platform's.";
  return { ok: false, reason: 'NoDestination', message };
}
