import { messageOf } from '../../../kube/errors';
import { PodDisruptionBudget, Service } from '../../../kube/resources';
import type { PlatformSettings } from '../../../lib/api/v1/platform/settings';
import { again, type Concern, type ConcernsReport, done, type Outcome } from '../../runtime';
import type { CacheBudget } from '../../runtime/cache-budget';
import { combine } from '../../runtime/outcome';
import type { Access } from '../features/access';
import { markAutoscaledClaims } from '../features/autoscaling/claims';
import type { Sampler } from '../features/autoscaling/sampler';
import { reconcileBackupKey } from '../features/backup/key';
import type { ContactPoller } from '../features/failover-contact/contact-poller';
import { buildDatabaseMonitors } from '../features/monitoring/manifests';
import { monitorConcerns } from '../features/monitoring/monitors';
import { reconcilePooler } from '../features/pooler/reconcile';
import { predictiveOutcome } from '../features/predictive/status';
import { reconcilePreflight } from '../features/upgrade/preflight';
import { reconcileVerification } from '../features/verification';
import { type ClusterKey, FINALIZER } from '../model/names';
import type { Observed } from '../model/observed';
import type { Run } from '../model/run';
import { deleteData, reconcileFinalizer } from './deletion';
import { allowedDisruptions, buildDisruptionBudget } from './disruption-budget';
import { newerFormatFailure } from './formats';
import { passOnPause, reconcileInstanceConfig } from './instance-config';
import { reconcileLease } from './lease';
import type { Observer } from './observer';
import { planCluster, podCount } from './plan';
import { reconcileAccess } from './rbac';
import { reconcileRollout } from './rollout/reconcile';
import { ScheduleWarnings } from './schedule-warnings';
import { buildHeadlessService, buildReadOnlyService, reconcileReadWriteService } from './services';
import { findCreationFailure, lacksPods, reconcileStatefulSet, replaceUnstartedPods } from './stateful-set';
import { clusterStatus, type Findings } from './status';
import { transitions } from './status/events';
import { viewInstances } from './status/health';
import { mayBecomeStuck } from './status/lost-nodes';
import { overflowFailure, statusWithFailure } from './status/summary';
import { removeScaledAwayClaims } from './storage/pvcs';
import { renewClaimTemplate, resizeClaims } from './storage/reconcile';

/** No watch shows a pod that was refused, or a claim that has lost its labels. */
const LOOK_AGAIN_MS = 5000;
const STUCK_CHECK_MS = 30_000;

export class ClusterReconciler {
  private readonly scheduleWarnings = new ScheduleWarnings();

  constructor(
    private readonly observer: Observer,
    private readonly access: Access,
    private readonly settings: PlatformSettings,
    private readonly sampler: Sampler,
    private readonly contacts: ContactPoller,
    private readonly budget: CacheBudget,
  ) {}

  async reconcile(run: Run): Promise<Outcome> {
    const cluster = { name: run.key.name, namespace: run.key.namespace ?? '' };
    if (this.budget.isExceeded(cluster.namespace)) return this.standBack(run, cluster);
    if (run.object.metadata.deletionTimestamp) return this.finalize(run, cluster);
    this.scheduleWarnings.give(run);
    const found = this.observer.observe(run);
    const refusal = newerFormatFailure(run, found);
    if (refusal) return this.report(run, found, { failures: [refusal] }).then(done);
    const paused = run.object.spec.paused === true || found.pausedByCommand;
    const reports = paused ? [await this.hold(run)] : await this.converge(run, cluster);
    let verificationRefusal: string | undefined;
    if (!paused) reports.push(await this.verify(run, (why) => (verificationRefusal = why)));

    const observed = this.observer.observe(run);
    const creationFailure = await findCreationFailure(run, observed).catch((error: unknown) => {
      run.log.warn({ error: messageOf(error) }, "The StatefulSet's events could not be read");
      return undefined;
    });
    await this.report(run, observed, {
      failures: reports.flatMap(({ failures }) => failures),
      creationFailure,
      verificationRefusal,
      access: this.access.outcomeOf(run),
    });
    return combine([
      ...reports.map(({ outcome }) => outcome),
      lacksPods(observed) ? again(LOOK_AGAIN_MS) : done(),
      mayBecomeStuck(observed) ? again(STUCK_CHECK_MS) : done(),
    ]);
  }

  private async converge(run: Run, cluster: ClusterKey): Promise<ConcernsReport[]> {
    // The plan rests on the record, so the Lease comes first.
    const foundation = await run.runConcerns({
      finalizer: () => reconcileFinalizer(run),
      lease: () => reconcileLease(run, cluster),
    });
    const cached = this.observer.observe(run);
    const shrinking = podCount(cached) < (cached.statefulSet?.spec?.replicas ?? 0);
    const observed = shrinking ? await this.observer.observeAfresh(run) : cached;
    return [foundation, await run.runConcerns(this.concerns(run, observed))];
  }

  /** In the order in which a new cluster needs them. None waits for another to succeed, unless it says so. */
  private concerns(run: Run, observed: Observed): Record<string, Concern> {
    const plan = planCluster(observed, this.settings);
    const budget = buildDisruptionBudget(plan, allowedDisruptions(observed, plan.pods, new Date()));
    return {
      'backup-key': () => reconcileBackupKey(run, plan, this.observer.secrets),
      'instance-config': () => reconcileInstanceConfig(run, plan, observed),
      ...this.access.concerns(run, plan, viewInstances(observed, plan), observed.pods),
      'read-write-service': () => reconcileReadWriteService(run, plan, observed.record, viewInstances(observed, plan)),
      'read-only-service': async () =>
        void (await run.children.apply(Service, buildReadOnlyService(plan, observed.pods))),
      'headless-service': async () => void (await run.children.apply(Service, buildHeadlessService(plan))),
      access: () => reconcileAccess(run, plan, observed),
      'stateful-set': () => reconcileStatefulSet(run, plan, observed, this.settings),
      'disruption-budget': async () =>
        void (await run.children.apply(PodDisruptionBudget, budget, { exclusive: true })),
      pooler: () => reconcilePooler(run, plan, observed.pooler, this.settings),
      'unstarted-pods': () => replaceUnstartedPods(run, this.observer.observe(run)),
      volumes: () => resizeClaims(run, plan, observed),
      outlook: () => Promise.resolve(predictiveOutcome(observed)),
      'claim-template': () => renewClaimTemplate(run, plan, this.observer.observe(run)),
      rollout: () => reconcileRollout(run, plan, this.observer),
      upgrade: () => reconcilePreflight(run, plan, observed, this.settings),
      'autoscaled-claims': () => markAutoscaledClaims(run, plan, observed),
      'scaled-away-claims': () => removeScaledAwayClaims(run, this.observer),
      ...monitorConcerns(
        run.children,
        this.observer.monitoringKinds,
        buildDatabaseMonitors(plan, this.settings),
        plan.spec.monitoring.enabled,
      ),
    };
  }

  private verify(run: Run, refused: (why: string) => void): Promise<ConcernsReport> {
    const observed = this.observer.observe(run);
    const plan = planCluster(observed, this.settings);
    return run.runConcerns({ verification: () => reconcileVerification(run, plan, observed, this.settings, refused) });
  }

  private hold(run: Run): Promise<ConcernsReport> {
    const observed = this.observer.observe(run);
    const plan = planCluster(observed, this.settings);
    return run.runConcerns({
      finalizer: () => reconcileFinalizer(run),
      clients: () => this.access.keepClients(run, plan, observed.pods),
      ...((observed.statefulSet ?? observed.configMap) && { 'instance-config': () => passOnPause(run, plan) }),
    });
  }

  /** Withdrawing a client goes on, since it rests on guarded objects alone. */
  private async standBack(run: Run, { namespace }: ClusterKey): Promise<Outcome> {
    const failure = overflowFailure(namespace);
    await run.writeStatus(statusWithFailure(run.object, failure, new Date()));
    run.event('Warning', failure.reason, failure.message);
    if (!run.object.metadata.deletionTimestamp) {
      const observed = this.observer.observe(run);
      const plan = planCluster(observed, this.settings);
      await run.runConcerns({ clients: () => this.access.keepClients(run, plan, observed.pods) });
    }
    return again(LOOK_AGAIN_MS);
  }

  private async finalize(run: Run, cluster: ClusterKey): Promise<Outcome> {
    const { metadata, spec } = run.object;
    if (!metadata.finalizers?.includes(FINALIZER)) return done();
    if (spec.deletionPolicy === 'Delete') {
      let deleting: string | undefined = 'The data could not be deleted yet.';
      const { outcome, failures } = await run.runConcerns({
        deletion: async () => void (deleting = await deleteData(run, cluster)),
      });
      if (deleting) {
        await this.report(run, this.observer.observe(run), { failures, deleting });
        return combine([outcome, again(LOOK_AGAIN_MS)]);
      }
    }
    await run.removeFinalizer(FINALIZER);
    return done();
  }

  private async report(run: Run, observed: Observed, findings: Findings): Promise<void> {
    // The caches may have filled up during the run, and then the next one tells of it.
    if (this.budget.isExceeded(run.key.namespace ?? '')) return;
    const before = run.object.status;
    const plan = planCluster(observed, this.settings);
    const samples = this.sampler.follow(observed, plan);
    const cutOff = this.contacts.follow(run.key, observed.pods);
    const status = clusterStatus(observed, plan, { ...findings, samples, cutOff }, new Date());
    await run.writeStatus(status);
    if (findings.deleting) return;
    for (const { type, reason, message } of transitions(before, status)) run.event(type, reason, message);
  }
}
