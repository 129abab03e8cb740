import { type Condition, findCondition } from '../../../../lib/api/schema/conditions';
import { FORMAT_TOO_NEW } from '../../../../lib/api/schema/stored-format';
import type { ClusterStatus } from '../../../../lib/api/v1/cluster/kind';
import { databaseTransitions } from '../../features/access/databases';
import { accessTransitions } from '../../features/access/status';
import { AUDITING } from '../../features/audit';
import { autoscalingTransitions } from '../../features/autoscaling/status';
import { backupTransitions } from '../../features/backup/status';
import { sourceTransitions } from '../../features/bootstrap';
import { collationTransitions } from '../../features/collations';
import { API_SERVER_UNREACHABLE } from '../../features/failover-contact';
import { EXPORTER_FAILING } from '../../features/monitoring/status';
import { POOLER_READY } from '../../features/pooler/status';
import { predictiveTransitions } from '../../features/predictive/status';
import { upgradeTransitions } from '../../features/upgrade/status';
import { verificationTransitions } from '../../features/verification/status';
import { stuckPodTransitions } from './lost-nodes';
import { placementTransitions } from './placement';
import { provisioningTransitions } from './provisioning';

export interface Transition {
  readonly type: 'Normal' | 'Warning';
  readonly reason: string;
  readonly message: string;
}

const reasonOf = (status: ClusterStatus | undefined, type: string): string | undefined =>
  findCondition(status?.conditions, type)?.reason;

/** The events for a change of status. The agents record their own decisions, such as a promotion. */
export function transitions(before: ClusterStatus | undefined, after: ClusterStatus): Transition[] {
  const events: Transition[] = [];
  const note = (type: Transition['type'], reason: string, condition: Condition | undefined): void => {
    if (condition) events.push({ type, reason, message: condition.message });
  };
  const turned = (type: string, on: boolean): Condition | undefined => {
    const now = findCondition(after.conditions, type);
    const was = findCondition(before?.conditions, type)?.status === 'True';
    return was !== on && (now?.status === 'True') === on ? now : undefined;
  };
  note('Normal', 'Ready', turned('Ready', true));
  const failed = after.phase === 'Failed' && before?.phase !== 'Failed';
  if (failed) note('Warning', 'Failed', findCondition(after.conditions, 'Ready'));
  else if (!reasonOf(after, 'Progressing')?.startsWith('Hibernat')) note('Warning', 'NotReady', turned('Ready', false));
  if (after.phase === 'Succeeded' && before?.phase !== 'Succeeded')
    note('Normal', 'Hibernated', findCondition(after.conditions, 'Ready'));
  note('Warning', EXPORTER_FAILING, turned(EXPORTER_FAILING, true));
  note('Warning', API_SERVER_UNREACHABLE, turned(API_SERVER_UNREACHABLE, true));
  note('Normal', 'Paused', turned('Paused', true));
  note('Normal', 'Resumed', turned('Paused', false));
  const pending = findCondition(after.conditions, 'ChangesPending');
  if (pending?.status === 'True' && pending.reason !== reasonOf(before, 'ChangesPending')) {
    note(pending.reason === 'OutsideMaintenanceWindow' ? 'Normal' : 'Warning', 'ChangesPending', pending);
  }
  note('Normal', POOLER_READY, turned(POOLER_READY, true));
  note('Warning', 'PoolerNotReady', turned(POOLER_READY, false));
  const pooler = findCondition(after.conditions, POOLER_READY);
  if (pooler?.reason === 'PodRefused' && reasonOf(before, POOLER_READY) !== 'PodRefused') {
    note('Warning', 'PoolerPodRefused', pooler);
  }
  const auditing = findCondition(after.conditions, AUDITING);
  if (auditing?.reason !== findCondition(before?.conditions, AUDITING)?.reason && auditing?.reason !== 'Starting') {
    note(
      auditing?.status === 'True' ? 'Normal' : 'Warning',
      auditing?.status === 'True' ? AUDITING : 'AuditFailing',
      auditing,
    );
  }
  return [
    ...events,
    ...refusalTransitions(before, after),
    ...provisioningTransitions(before, after),
    ...placementTransitions(before, after),
    ...databaseTransitions(before, after),
    ...destinationTransitions(before, after),
    ...stuckPodTransitions(before, after),
    ...collationTransitions(before, after),
    ...accessTransitions(before, after),
    ...autoscalingTransitions(before, after),
    ...backupTransitions(before, after),
    ...verificationTransitions(before, after),
    ...predictiveTransitions(before, after),
    ...sourceTransitions(before, after),
    ...upgradeTransitions(before, after),
  ];
}

/** The failures that are found in what was observed. A concern that throws gets its event from the runtime. */
function refusalTransitions(before: ClusterStatus | undefined, after: ClusterStatus): Transition[] {
  const was = findCondition(before?.conditions, 'ReconciliationFailed');
  const now = findCondition(after.conditions, 'ReconciliationFailed');
  // The condition has the first failure's reason, and a line for each.
  const refusedSetting = (condition: Condition | undefined): string | undefined =>
    /^configuration: (.*)/m.exec(condition?.message ?? '')?.[1];
  const refusal = refusedSetting(now);
  const events: Transition[] = [];
  if (refusal !== undefined && refusal !== refusedSetting(was)) {
    events.push({ type: 'Warning', reason: 'ConfigurationRefused', message: refusal });
  }
  if (now && now.reason !== was?.reason && ['VersionBelowData', FORMAT_TOO_NEW].includes(now.reason)) {
    events.push({ type: 'Warning', reason: now.reason, message: now.message });
  }
  return events;
}

/** The platform's `clusterName` and prefix move a default destination with no change to the database's own spec. */
function destinationTransitions(before: ClusterStatus | undefined, { backup }: ClusterStatus): Transition[] {
  const was = before?.backup;
  if (!was?.last || !backup || was.destination === backup.destination) return [];
  const message =
    `Backups now go to ${backup.destination}, so the times that can be restored start anew. The earlier backups stay ` +
    `in ${was.destination}, where nothing expires them and bootstrap.restore.destination can read them. If that was ` +
    "not meant, revert spec.backup.destination, or the platform's clusterName or backup.destination.";
  return [{ type: 'Warning', reason: 'BackupDestinationChanged', message }];
}
