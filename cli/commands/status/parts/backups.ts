import type { ConditionFacts } from '../../../../lib/api/derive/health';
import { type Condition, findCondition } from '../../../../lib/api/schema/conditions';
import type { BackupStatus } from '../../../../lib/api/v1/cluster/backup';
import type { BackupCondition } from '../../../../lib/api/wire/backup';
import type { Survey } from '../../../cluster/survey';
import { formatBackup, formatTable } from '../../../terminal/format';
import type { Section, StatusPart } from '../part';

/** The part of `howdah status` on backups. */
interface BackupOverview extends BackupStatus {
  archiving: BackupCondition | null;
  /** Why the last attempt at a backup failed. */
  failure: BackupCondition | null;
  verified: BackupCondition | null;
  /** What a verification that is under way is doing. */
  verifying?: string;
  /** What a recovery needs when this Kubernetes cluster is gone. */
  keepOutside: string[];
}

/** Prefers the primary's own report to the cluster's status, which is not updated while the controller is down. */
function buildBackupOverview({ cluster, instances, primary }: Survey): BackupOverview | null {
  const { backup: status, conditions } = cluster.status ?? {};
  if (!status) return null;
  const report = instances.find(({ name }) => name === primary)?.report?.backup;
  const live = report?.destination === status.destination ? report : undefined;
  const { destination, credentialsSecret, keySecret } = status;
  const attempt = toBackupCondition(findCondition(conditions, 'LastBackupSucceeded'));
  return {
    ...status,
    ...(live?.facts && { running: undefined, ...live.facts }),
    archiving: live?.archiving ?? toBackupCondition(findCondition(conditions, 'Archiving')),
    failure: live ? (live.backupFailure ?? null) : attempt?.ok ? null : attempt,
    verified: toBackupCondition(findCondition(conditions, 'BackupVerified')),
    verifying: cluster.status?.verification?.progress,
    keepOutside: [
      'The Git repository that declares this database.',
      `The bucket: ${destination}.`,
      ...(credentialsSecret ? [`The Secret ${credentialsSecret}, or other keys to that bucket.`] : []),
      ...(keySecret ? [`The Secret ${keySecret}. No backup can be read without it. One copy outlasts rotations.`] : []),
    ],
  };
}

function toBackupCondition(condition: Condition | undefined): BackupCondition | null {
  if (!condition || condition.status === 'Unknown') return null;
  return { ok: condition.status === 'True', reason: condition.reason, message: condition.message };
}

/** Returns the sections on backups. If none are taken, the only section says why. */
function formatBackupSections(overview: BackupOverview | null, conditions: readonly Condition[]): Section[] {
  if (!overview) {
    const why = findCondition(conditions, 'BackupConfigured')?.message;
    return why ? [['Backups', [why]]] : [];
  }
  const { earliestRecoverableTime: from, latestRecoverableTime: to, archiving, failure, verified } = overview;
  const { last, running, nextAt, keyCreatedAt } = overview;
  const rows = {
    Destination: overview.destination,
    Archiving: !archiving ? 'not yet' : archiving.ok ? 'working' : `FAILING. ${archiving.message}`,
    Recoverable: !from ? 'nothing yet' : to ? `from ${from} to ${to}` : `from ${from}`,
    'Last backup': last ? formatBackup(last) : 'none',
    'Last attempt': failure && `FAILED. ${failure.message}`,
    Running: running && `${running.type.toLowerCase()}, ${running.percent}% since ${running.startedAt}`,
    'Next backup': nextAt,
    Verified: !verified ? 'no' : `${verified.ok ? 'yes' : 'FAILED'}. ${verified.message}`,
    Verifying: overview.verifying,
    Encrypted: last && (keyCreatedAt ? `yes, with a key from ${keyCreatedAt}` : 'no'),
  };
  const table = formatTable(Object.entries(rows).flatMap(([label, text]) => (text ? [[`${label}:`, text]] : [])));
  return [
    ['Backups', table.split('\n')],
    ['Keep outside this Kubernetes cluster', overview.keepOutside],
  ];
}

function listBackupFailures(backup: BackupOverview | null): ConditionFacts[] {
  const conditions: ConditionFacts[] = [];
  const { archiving, failure } = backup ?? {};
  if (archiving?.ok === false) conditions.push({ ...archiving, type: 'Archiving', status: 'False' });
  if (failure) conditions.push({ ...failure, type: 'LastBackupSucceeded', status: 'False' });
  return conditions;
}

/** Shows the backups and their verification. The JSON field is null if no backups are taken. */
export const backupsPart: StatusPart<{ backup: BackupOverview | null }> = {
  buildFields: (survey) => ({ backup: buildBackupOverview(survey) }),
  listLiveConditions: ({ backup }) => listBackupFailures(backup),
  listReplacedConditions: ({ backup }) => (backup ? ['Archiving', 'LastBackupSucceeded'] : []),
  formatSections: ({ backup }, conditions) => formatBackupSections(backup, conditions),
};
