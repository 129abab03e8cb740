import { type InstanceView, primaryPodOf } from '../../../../lib/api/derive/instances';
import { compareQuantities } from '../../../../lib/api/schema/quantity';
import type { ClusterStatus } from '../../../../lib/api/v1/cluster/kind';
import { clusterChildNames } from '../../../../lib/api/v1/names';
import { type Failure, type Observation, reconciliationFailed } from '../../../runtime';
import { databaseStatuses } from '../../features/access/databases';
import { accessFindings, type AccessOutcome } from '../../features/access/status';
import { advisorFindings } from '../../features/advisor';
import { auditFindings } from '../../features/audit';
import type { Samples } from '../../features/autoscaling/sampler';
import { autoscalingFindings } from '../../features/autoscaling/status';
import { backupFindings } from '../../features/backup/status';
import { sourceFindings } from '../../features/bootstrap';
import { collationConditions } from '../../features/collations';
import { failoverConditions } from '../../features/failover-contact';
import { monitoringConditions } from '../../features/monitoring/status';
import { poolerFindings } from '../../features/pooler/status';
import { predictiveFindings } from '../../features/predictive/status';
import { grownSizeStatus } from '../../features/predictive/volumes';
import { upgradeFindings } from '../../features/upgrade/status';
import { verificationFindings } from '../../features/verification/status';
import { serviceHost } from '../../model/names';
import type { Observed } from '../../model/observed';
import type { ChangeFindings } from '../../model/status';
import { hibernation } from '../hibernation';
import { catalogEntry } from '../image';
import { boundClaims, type Plan, sizeOf } from '../plan';
import { rolloutFindings } from '../rollout/status';
import { storageFindings } from '../storage/resize';
import { countedInstances, progress, readiness, viewInstances, withPodProblems, withStuckPods } from './health';
import { placementConditions } from './placement';
import { provisioningConditions } from './provisioning';
import { summarize } from './summary';

export interface Findings {
  readonly failures: readonly Failure[];
  /** Why the StatefulSet could not create a pod or a claim. */
  readonly creationFailure?: string;
  /** What the deletion of the cluster waits for. */
  readonly deleting?: string;
  /** Why the pod that verifies backups could not be created. */
  readonly verificationRefusal?: string;
  readonly access?: AccessOutcome;
  readonly samples?: Samples;
  /** The pods whose agents cannot reach the API server, once they have been asked. */
  readonly cutOff?: readonly string[];
}

export function clusterStatus(observed: Observed, plan: Plan, findings: Findings, now: Date): ClusterStatus {
  const { cluster, record } = observed;
  const instances = withPodProblems(observed, viewInstances(observed, plan, findings.creationFailure), now);
  const counted = countedInstances(plan, instances);
  const upgrade = upgradeFindings(observed, plan, now);
  const failures = [...findings.failures, ...upgrade.failures, ...refusedConfiguration(instances)];
  const pause = paused(observed, plan);
  const sleep = hibernation(observed, plan, pause.status === true);
  const rollout = rolloutFindings(observed, plan, now);
  const changes = [upgrade, storageFindings(observed, plan), rollout];
  const ready = { type: 'Ready', ...(sleep?.ready ?? readiness(observed, plan, counted)) };
  const progressing = findings.deleting
    ? { status: true, reason: 'Deleting', message: findings.deleting }
    : pause.status
      ? { ...pause, status: false }
      : withStuckPods(observed, sleep?.progressing ?? progress(observed, plan, counted, changes), now);
  const primary = instances.find(({ name }) => name === primaryPodOf(record));
  const backups = backupFindings(plan, primary?.report?.backup, cluster.status?.backup, now);
  const sources = sourceFindings(plan, instances, cluster.status);
  const verification = verificationFindings(observed, plan, findings.verificationRefusal, now.getTime());
  const pooler = poolerFindings(plan, observed.pooler, now);
  const predictive = predictiveFindings(observed, plan, now);
  const storageSize = reachedSize(observed, plan);
  const audit = auditFindings(plan, instances);
  const advisor = advisorFindings(plan, instances, primary);
  const access = accessFindings(plan, instances, findings.access ?? {}, cluster.status);
  const underWay = upgrade.underWay ? 'upgrade' : rollout.underWay && rollout.status ? 'rollout' : undefined;
  const autoscaling = autoscalingFindings(observed, plan, { ...findings, underWay }, now);
  const conditions = [
    ready,
    { ...(progressing.status ? progressing : (access.progress ?? progressing)), type: 'Progressing' },
    reconciliationFailed(failures),
    pause,
    changesPending(changes),
    ...provisioningConditions(observed, plan, counted),
    ...placementConditions(observed),
    ...failoverConditions(observed, instances, findings.cutOff),
    ...autoscaling.conditions,
    ...backups.conditions,
    ...verification.conditions,
    ...sources.conditions,
    ...pooler.conditions,
    ...predictive.conditions,
    ...audit.conditions,
    ...advisor.conditions,
    ...access.conditions,
    ...collationConditions(instances, cluster.status),
    ...monitoringConditions(observed, plan),
  ];
  const needsPerson = counted.some(({ stuck }) => stuck) || failures.some(({ reason }) => reason === 'NameConflict');
  return {
    phase: sleep?.asleep ? 'Succeeded' : ready.status ? 'Running' : needsPerson ? 'Failed' : 'Pending',
    observedGeneration: plan.generation,
    ...summarize(cluster.status?.conditions, conditions, plan.generation, now),
    readyInstances: instances.filter((instance) => instance.ready).length,
    primary: sleep?.asleep ? undefined : primaryPodOf(record),
    endpoints: endpoints(plan),
    version: plan.reachedVersion,
    image: plan.reachedVersion === undefined ? undefined : pause.status ? cluster.status?.image : plan.image,
    catalogEntry: catalogEntry(observed, plan),
    pendingRestart: rollout.status,
    storageSize,
    grownSize: grownSizeStatus(cluster, plan.spec.storage.size, storageSize),
    ...predictive.status,
    term: record?.term,
    timeline: record?.primary ? (record.history.at(-1)?.timeline ?? 1) : undefined,
    instances: instances.map(({ report, stuck, ...instance }) => instance),
    databases: databaseStatuses(plan, primary, cluster.status),
    autoscaling: autoscaling.status,
    backup: backups.status,
    verification: verification.status,
    pooler: pooler.status,
    audit: audit.status,
    indexAdvisor: advisor.status,
    upgrade: upgrade.status,
    ...sources.status,
    ...access.status,
  };
}

function endpoints({ name, namespace, spec, instances }: Plan): ClusterStatus['endpoints'] {
  const { readWriteService, readOnlyService, poolerService } = clusterChildNames(name);
  const address = (service: string): string => `${serviceHost(service, namespace)}:${spec.networking.port}`;
  return {
    primary: address(readWriteService),
    replicas: instances > 1 ? [address(readOnlyService)] : [],
    pooler: spec.pooler?.enabled ? address(poolerService) : undefined,
  };
}

/** The API server refuses a spec below this, so a size counts only once a volume has it. */
function reachedSize(observed: Observed, plan: Plan): string | undefined {
  const sizes = boundClaims(observed, plan.pods).map(sizeOf).sort(compareQuantities);
  const { spec, status } = observed.cluster;
  const { size } = spec.storage;
  if (sizes.some((reached) => compareQuantities(reached, size) === 0)) return size;
  // What autoGrow has added is no bound on the spec.
  const grown = sizes.length > 0 && compareQuantities(plan.spec.storage.size, size) > 0;
  return status?.storageSize ?? (grown ? size : sizes[0]);
}

function refusedConfiguration(instances: readonly InstanceView[]): Failure[] {
  const refusing = instances.find(({ report }) => report?.configurationError);
  if (!refusing) return [];
  const message = `${refusing.name} cannot apply the spec: ${refusing.report?.configurationError}`;
  return [{ concern: 'configuration', reason: 'ConfigurationRefused', message }];
}

function paused({ pausedByCommand }: Observed, { name, namespace, spec }: Plan): Observation {
  const type = 'Paused';
  const remedies = [
    ...(spec.paused ? ['remove spec.paused'] : []),
    ...(pausedByCommand ? [`run \`howdah resume ${name} -n ${namespace}\``] : []),
  ];
  if (remedies.length === 0) return { type, status: false, reason: 'Active', message: 'Changes are applied.' };
  const message = `Nothing is changed, and there is no failover. To go on, ${remedies.join(' and ')}.`;
  return { type, status: true, reason: 'Paused', message };
}

function changesPending(findings: readonly ChangeFindings[]): Observation {
  const type = 'ChangesPending';
  const changes = findings.flatMap(({ pending }) => pending ?? []);
  if (!changes[0]) return { type, status: false, reason: 'NonePending', message: 'No change waits.' };
  return { type, status: true, reason: changes[0].reason, message: changes.map(({ message }) => message).join('\n') };
}
