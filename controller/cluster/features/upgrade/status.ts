import type { Pod } from '../../../../kube/resources';
import { getPrimaryPod } from '../../../../lib/api/derive/instances';
import { describeWindowWait, getWindowState } from '../../../../lib/api/derive/maintenance-window';
import type { ClusterStatus } from '../../../../lib/api/v1/cluster/kind';
import type { UpgradeStatus } from '../../../../lib/api/v1/cluster/upgrade';
import { parseMajorVersion } from '../../../../lib/api/v1/versions';
import { getMemberPod } from '../../../../lib/api/wire/record';
import { getUpgradeOutcome, type UpgradeReport } from '../../../../lib/api/wire/upgrade';
import type { Failure } from '../../../runtime';
import type { Observed } from '../../model/observed';
import type { Plan, UpgradePlan, UpgradeTarget } from '../../model/plan';
import { getInstanceView, getPodReport } from '../../model/reports';
import type { ChangeFindings, StatusEvent } from '../../model/status';
import { findPreflightPod, listNotUpgraded } from './plan';

type Stage = Pick<UpgradeStatus, 'stage' | 'message'>;

interface UpgradeFindings extends ChangeFindings {
  readonly status?: UpgradeStatus;
  readonly failures: Failure[];
}

/** Builds `status.upgrade`, and reports the upgrade as under way, waiting or failed. */
export function buildUpgradeFindings(observed: Observed, plan: Plan, now: Date): UpgradeFindings {
  const { upgrade, reachedVersion, spec } = plan;
  const failure = (reason: string, message: string): Failure[] => [{ concern: 'upgrade', reason, message }];
  const status = upgrade && {
    ...upgrade.target,
    ...warnOfUnloggedTables(computeStage(observed, plan, upgrade, now), plan),
    prepared: isPrepared(upgrade),
  };
  // The CRD accepts a revert until the status has the new version, which is a moment after the switch.
  if (reachedVersion !== undefined && parseMajorVersion(spec.version) < parseMajorVersion(reachedVersion)) {
    const major = parseMajorVersion(reachedVersion);
    const message = `spec.version is ${spec.version}, but the data is of PostgreSQL ${major}, which keeps running. Set spec.version to "${major}".`;
    return { status, failures: failure('VersionBelowData', message) };
  }
  if (!status || status.stage === 'Completed') return { status, failures: [] };
  const { stage, from, to } = status;
  const change = {
    reason: stage === 'Upgrading' ? stage : `Upgrade${stage}`,
    message: `Upgrade from PostgreSQL ${from} to ${to}: ${status.message}`,
  };
  if (stage === 'Blocked' || stage === 'Failed') return { status, failures: failure(change.reason, change.message) };
  return stage === 'Waiting' ? { status, pending: change, failures: [] } : { status, underWay: change, failures: [] };
}

function warnOfUnloggedTables({ stage, message }: Stage, { instances }: Plan): Stage {
  const ahead = instances > 1 && (stage === 'Preparing' || stage === 'Waiting');
  return { stage, message: ahead ? `${message} The upgrade's switchovers empty any unlogged tables.` : message };
}

function isPrepared({ imagePair, target }: UpgradePlan): boolean {
  return imagePair?.image === target.image;
}

function computeStage(observed: Observed, plan: Plan, upgrade: UpgradePlan, now: Date): Stage {
  const { record, cluster } = observed;
  const { target, step } = upgrade;
  const recorded = record?.upgrade?.id === target.id ? record.upgrade : undefined;
  const known = cluster.status?.upgrade?.id === target.id ? cluster.status.upgrade : undefined;
  if (step === 'completed') {
    const message = [`PostgreSQL ${target.to} serves, with the data of ${target.from}.`, recorded?.note]
      .join(' ')
      .trim();
    return { stage: 'Completed', message: known?.stage === 'Completed' ? known.message : message };
  }
  if (step === 'committed')
    return (
      computeCommittedStage(observed, target) ?? { stage: known?.stage ?? 'Upgrading', message: known?.message ?? '' }
    );
  if (record && recorded && getUpgradeOutcome(record) === 'failed') {
    const why =
      recorded.stage === 'failed'
        ? recorded.note
        : `It was cut short ${recorded.attempt} times. ${recorded.note ?? ''}`.trim();
    const advice = `PostgreSQL ${target.from} keeps running with all its data, and the upgrade is not tried again. Revert spec.version, remove the cause, and raise it again.`;
    return { stage: 'Failed', message: `${why} ${advice}` };
  }
  const held = findHeldStage(observed, plan);
  if (held) return held;
  if (step !== 'prepared') return computePreflightStage(findPreflightPod(observed, target.id), target);

  const report = upgrade.order && findUpgradeReport(observed, getPrimaryPod(record), target);
  if (report?.stage === 'Blocked') {
    const advice = `PostgreSQL ${target.from} keeps running, and the checks are repeated. To give up, revert spec.version.`;
    return { stage: 'Blocked', message: `${report.message} ${advice}` };
  }
  const { window } = plan.spec.maintenance;
  const state = getWindowState(window, now);
  if (!state.open) return { stage: 'Waiting', message: describeWindowWait(window, state.opensAt) };
  // With the window open, the primary waits only for its standbys, and needs no person.
  if (report) return { stage: report.stage === 'Waiting' ? 'Preparing' : report.stage, message: report.message };
  const message = upgrade.order
    ? 'Waiting for the primary to begin.'
    : `Restarting the instances, one at a time, into pods that can run both versions.`;
  return { stage: 'Preparing', message };
}

function findHeldStage({ pausedByCommand }: Observed, { spec, source }: Plan): Stage | undefined {
  if (source?.kind === 'standby') {
    const message =
      'A standby cluster has the major version of its source. Revert spec.version, or remove spec.standby to promote it, and then it is upgraded.';
    return source.promote
      ? { stage: 'Waiting', message: 'It begins once the cluster is promoted.' }
      : { stage: 'Blocked', message };
  }
  if (spec.paused || pausedByCommand) return { stage: 'Waiting', message: 'It begins once the cluster is resumed.' };
  return spec.hibernated ? { stage: 'Waiting', message: 'It begins once the cluster is woken.' } : undefined;
}

function computePreflightStage(pod: Pod | undefined, { image, to }: UpgradeTarget): Stage {
  const blocked = (why: string): Stage => ({
    stage: 'Blocked',
    message: `The image ${image} cannot be used, and no instance was touched. ${why} Correct spec.image or the platform's catalog for ${to}, or revert spec.version. If the image was pushed anew, delete the pod ${pod?.metadata.name}.`,
  });
  const { phase, initContainerStatuses = [], containerStatuses = [] } = pod?.status ?? {};
  if (phase === 'Failed') {
    const failed = [...initContainerStatuses, ...containerStatuses].find(({ state }) => state?.terminated?.exitCode);
    const { message, reason = 'Its pod was evicted.' } = failed?.state?.terminated ?? {};
    return blocked(message?.trim().slice(-500) || reason);
  }
  const view = pod && getInstanceView(pod.metadata.name, pod, undefined);
  if (view?.stuck) return blocked(view.message ?? view.state);
  const wait = view && view.state !== 'Starting' ? ` ${view.message}` : '';
  return { stage: 'Preparing', message: `Trying the image ${image} in a throwaway pod.${wait}` };
}

function computeCommittedStage(observed: Observed, target: UpgradeTarget): Stage | undefined {
  const { record } = observed;
  if (!record?.upgrade) return undefined;
  const upgrader = getMemberPod(record.upgrade.by);
  const outcome = getUpgradeOutcome(record);
  if (outcome === 'running') {
    const report = findUpgradeReport(observed, upgrader, target);
    return {
      stage: 'Upgrading',
      message: `${upgrader}: ${report?.stage === 'Upgrading' ? report.message : 'Stopping.'}`,
    };
  }
  if (outcome === 'switched') {
    const { k } = record.quorum;
    const copies = k > 0 ? ` It opens to clients once ${k} of its standbys ${k === 1 ? 'has' : 'have'} copied it.` : '';
    return { stage: 'Upgrading', message: `${upgrader} starts PostgreSQL ${target.to}.${copies}` };
  }
  const behind = listNotUpgraded(observed, target.to);
  const currentTask =
    outcome === 'opened'
      ? (findUpgradeReport(observed, getPrimaryPod(record), target)?.message ?? 'Gathering statistics.')
      : undefined;
  const rest = behind.length > 0 ? `Waiting for ${behind.join(', ')}.` : 'Waiting for its first full backup.';
  return { stage: 'Finishing', message: `The new version is open to clients. ${currentTask ?? rest}` };
}

function findUpgradeReport(
  { pods }: Observed,
  name: string | undefined,
  { id }: UpgradeTarget,
): UpgradeReport | undefined {
  const report = getPodReport(pods.find(({ metadata }) => metadata.name === name))?.upgrade;
  return report?.id === id ? report : undefined;
}

/** The events for the beginning and end of the downtime come from the agents. */
export function buildUpgradeEvents(before: ClusterStatus | undefined, { upgrade }: ClusterStatus): StatusEvent[] {
  const was = before?.upgrade;
  if (!upgrade) {
    if (!was || was.stage === 'Completed') return [];
    return [
      { type: 'Normal', reason: 'UpgradeWithdrawn', message: `The spec asks for PostgreSQL ${was.to} no longer.` },
    ];
  }
  const { id, from, to, stage, message } = upgrade;
  const events: StatusEvent[] = [];
  if (id !== was?.id && stage !== 'Completed') {
    events.push({
      type: 'Normal',
      reason: 'UpgradePlanned',
      message: `PostgreSQL ${from} is to be upgraded to ${to}. With more than one instance, that empties any unlogged tables.`,
    });
  }
  if ((id !== was?.id || stage !== was.stage) && ['Blocked', 'Failed', 'Completed'].includes(stage)) {
    events.push({ type: stage === 'Completed' ? 'Normal' : 'Warning', reason: `Upgrade${stage}`, message });
  }
  return events;
}
