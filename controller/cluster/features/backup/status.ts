import { timestamp } from '../../../../kube/objects';
import { findCondition } from '../../../../lib/api/schema/conditions';
import { parseDuration } from '../../../../lib/api/schema/time';
import type { BackupStatus } from '../../../../lib/api/v1/cluster/backup';
import type { ClusterStatus } from '../../../../lib/api/v1/cluster/kind';
import type { BackupCondition, BackupConfig, BackupReport } from '../../../../lib/api/wire/backup';
import type { Observation } from '../../../runtime';
import type { Plan } from '../../model/plan';
import type { StatusEvent } from '../../model/status';
import { checkBackupConfigured } from './config';

const SHORTENING_DELAY_MS = parseDuration('1d');

interface BackupFindings {
  readonly status: BackupStatus | undefined;
  readonly conditions: Observation[];
}

/** @param report The report of the primary, if there is a primary. */
export function buildBackupFindings(
  { spec, backup: config }: Pick<Plan, 'spec' | 'backup'>,
  report: BackupReport | undefined,
  before: BackupStatus | undefined,
  now: Date,
): BackupFindings {
  const configured = buildCondition('BackupConfigured', checkBackupConfigured(spec, config));
  if (!config || !spec.backup) return { status: undefined, conditions: [configured] };
  const { destination } = config.store;
  const current = report?.destination === destination ? report : undefined;
  const known = before?.destination === destination ? before : undefined;
  const status = {
    ...buildBackupStatus(config, current?.facts, known),
    ...computeRetention(spec.backup.retention, known, now),
  };
  const archiving = current?.archiving
    ? buildCondition('Archiving', current.archiving)
    : buildUnknownCondition('Archiving', 'WaitingForPrimary', 'No primary has begun to archive.');
  return { status, conditions: [configured, archiving, buildLastBackupCondition(status, current?.backupFailure)] };
}

/** What the store holds does not change with a failover or an outage, so what was last known stays. */
function buildBackupStatus(
  config: BackupConfig,
  facts: BackupReport['facts'],
  before: BackupStatus | undefined,
): BackupStatus {
  const { destination, endpoint, auth, credentialsSecret } = config.store;
  const known = facts ?? { ...before, running: undefined };
  const latest = known.latestRecoverableTime ?? (known.last && before?.latestRecoverableTime);
  return {
    ...known,
    latestRecoverableTime: latest,
    archiveKeySecret: known.archiveKeySecret ?? before?.archiveKeySecret,
    destination,
    endpoint,
    credentialsSecret: auth === 'Secret' ? credentialsSecret : undefined,
    // The Secret stays named after encryption is turned off, since the earlier backups still need it.
    keySecret: config.encrypted || before?.keySecret ? config.keySecret : undefined,
  };
}

function computeRetention(
  wanted: string,
  before: BackupStatus | undefined,
  now: Date,
): Pick<BackupStatus, 'retention' | 'shorterRetention'> {
  const { retention = wanted, shorterRetention: waiting } = before ?? {};
  const from = waiting?.retention === wanted ? waiting.from : timestamp(new Date(now.getTime() + SHORTENING_DELAY_MS));
  return parseDuration(wanted) >= parseDuration(retention) || now.getTime() >= Date.parse(from)
    ? { retention: wanted, shorterRetention: undefined }
    : { retention, shorterRetention: { retention: wanted, from } };
}

function buildLastBackupCondition({ last }: BackupStatus, failure: BackupCondition | undefined): Observation {
  const type = 'LastBackupSucceeded';
  if (failure) return buildCondition(type, failure);
  if (!last) return buildUnknownCondition(type, 'NoBackupYet', 'The first backup is not finished.');
  return { type, status: true, reason: 'BackupCompleted', message: `The last backup ended at ${last.finishedAt}.` };
}

function buildCondition(type: string, { ok, reason, message }: BackupCondition): Observation {
  return { type, status: ok, reason, message };
}

function buildUnknownCondition(type: string, reason: string, message: string): Observation {
  return { type, status: 'Unknown', reason, message };
}

/** The events for the backups themselves come from the agent. */
export function buildBackupEvents(before: ClusterStatus | undefined, after: ClusterStatus): StatusEvent[] {
  const was = before?.backup?.shorterRetention;
  const now = after.backup?.shorterRetention;
  if (!now || now.from === was?.from) return buildArchivingEvents(before, after);
  const message = `From ${now.from}, backups are kept for ${now.retention}, not ${after.backup?.retention}. To keep them, revert spec.backup.retention.`;
  return [{ type: 'Warning', reason: 'RetentionShortened', message }, ...buildArchivingEvents(before, after)];
}

function buildArchivingEvents(before: ClusterStatus | undefined, after: ClusterStatus): StatusEvent[] {
  const was = findCondition(before?.conditions, 'Archiving');
  const now = findCondition(after.conditions, 'Archiving');
  if (!now || now.reason === was?.reason) return [];
  if (now.status === 'False') return [{ type: 'Warning', reason: 'ArchivingFailed', message: now.message }];
  const resumed = now.status === 'True' && was?.status === 'False';
  return resumed ? [{ type: 'Normal', reason: 'ArchivingResumed', message: now.message }] : [];
}

/** The platform's `clusterName` and prefix move a default destination with no change to the database's own spec. */
export function buildDestinationEvents(before: ClusterStatus | undefined, { backup }: ClusterStatus): StatusEvent[] {
  const was = before?.backup;
  if (!was?.last || !backup || was.destination === backup.destination) return [];
  const message =
    `Backups now go to ${backup.destination}, so the times that can be restored start anew. The earlier backups stay ` +
    `in ${was.destination}, where nothing expires them and bootstrap.restore.destination can read them. If that was ` +
    "not meant, revert spec.backup.destination, or the platform's clusterName or backup.destination.";
  return [{ type: 'Warning', reason: 'BackupDestinationChanged', message }];
}
