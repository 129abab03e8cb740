import { getErrorMessage } from '../../../kube/errors';
import { pause } from '../../../kube/retry';
import type { InstanceReport } from '../../../lib/api/wire/instance-report';
import { type ClusterRecord, getMemberPod, getServingPrimary } from '../../../lib/api/wire/record';
import { getUpgradeOutcome, type UpgradeOrder, type UpgradeReport } from '../../../lib/api/wire/upgrade';
import { recordOf } from '../../failover/protocol/record';
import { withinLive } from '../../postgres/sql/superuser-session';
import { cancellable } from '../../runtime/cancellable';
import { sparingWarner } from '../../runtime/log';
import { begin, finish, isDue, isRunningBy } from '../../upgrade/record-steps';
import { runsOldMajor, volumeStep } from '../../upgrade/volume-step';
import { attemptUpgrade } from './attempt';
import { checkLive } from './checks';
import type { UpgradeDependencies } from './deps';
import { finishUpgrade } from './finishing';
import { upgradeWait } from './gate';
import type { Job } from './pg-upgrade';

const POLL_MS = 250;
/** Waking up is most of what an idle agent costs. */
const IDLE_POLL_MS = 1000;
const RETRY_MS = { first: 10_000, most: 10 * 60_000 };

/** An instance's part in major upgrades while the failover protocol runs. */
export class Upgrades {
  private progress: UpgradeReport | undefined;
  /** Set once this start of the agent will serve no more. */
  private ending: string | undefined;
  private blocked: { readonly key: string; readonly count: number; readonly until: number } | undefined;
  private seenRevision: number | undefined;
  /** Whether the protocol is retired, or about to be. */
  private inDowntime = false;

  constructor(private readonly deps: UpgradeDependencies) {}

  get report(): Partial<InstanceReport> {
    const down = { ready: false, stuck: false, state: 'Upgrading', message: this.ending };
    return { upgrade: this.progress, ...(this.ending !== undefined && down) };
  }

  async run(signal: AbortSignal): Promise<void> {
    const warn = sparingWarner(this.deps.log);
    const stopping = AbortSignal.any([signal, this.deps.failover.terminating]);
    while (this.ending === undefined && !stopping.aborted) {
      await this.pass(stopping).catch((error: unknown) => warn('Could not go on with the upgrade', error));
      await pause(this.isIdle() ? IDLE_POLL_MS : POLL_MS, signal);
    }
  }

  private isIdle(): boolean {
    const record = recordOf(this.deps.failover.state.stored);
    const outcome = record && getUpgradeOutcome(record);
    return !this.deps.config().upgrade && outcome !== 'running' && outcome !== 'switched' && outcome !== 'opened';
  }

  private async pass(stopping: AbortSignal): Promise<void> {
    const [record, order] = [recordOf(this.deps.failover.state.stored), this.deps.config().upgrade];
    if (record?.upgrade && record.revision !== this.seenRevision) await this.followRecord(record);
    if (record && this.leads() && getUpgradeOutcome(record) === 'opened') return this.finish(record, stopping);
    const due = record && order?.from === this.deps.instance.configuration.major && isDue(record, order);
    if (due && this.leads()) return this.prepare(order, stopping);
    this.progress = this.blocked = undefined;
  }

  /** Only the start of the agent moves folders, and chooses the programs. */
  private async followRecord(record: ClusterRecord): Promise<void> {
    const { me, folders, old, volume, instance } = this.deps;
    const step = volumeStep({ ...(await folders.systems()), made: undefined }, record, me);
    if (step === 'dropKept') await folders.remove(folders.kept);
    const runsOld = instance.configuration.major === old?.major;
    const rightMajor = !old || runsOld === runsOldMajor(old.major, await volume.dataVersion(), record);
    this.seenRevision = record.revision;
    if ((step === 'none' || step === 'dropKept') && rightMajor) return;
    const { switched, from, to } = record.upgrade ?? {};
    this.ending = `Restarting as PostgreSQL ${record.systemId === switched?.systemId ? to : from}.`;
    this.deps.failover.terminate();
  }

  private leads(): boolean {
    const { duty, stored, terminating } = this.deps.failover.state;
    const record = recordOf(stored);
    const open = duty.kind === 'leading' && duty.enforced !== null && duty.handover === null && !terminating;
    return open && record !== undefined && getServingPrimary(record) === this.deps.me;
  }

  private wait({ window }: UpgradeOrder): string | undefined {
    const { state } = this.deps.failover;
    const record = recordOf(state.stored);
    return record ? upgradeWait(state, record, window, new Date()) : 'Waiting for the record.';
  }

  /** What is blocked costs no downtime, so it is tried again, ever more seldom, and at once after a commit. */
  private async prepare(order: UpgradeOrder, stopping: AbortSignal): Promise<void> {
    const { deps } = this;
    const { id } = order;
    const key = `${id} ${deps.config().generation}`;
    if (this.blocked?.key !== key) this.blocked = undefined;
    if (performance.now() < (this.blocked?.until ?? 0)) return;
    const say = (stage: UpgradeReport['stage'], message: string): void => {
      if (!this.blocked) this.progress = { id, stage, message };
    };
    const mayBegin = (): boolean => {
      const waiting = this.wait(order);
      if (waiting !== undefined) say('Waiting', waiting);
      return waiting === undefined;
    };
    if (!mayBegin()) return;

    await this.cancellable(
      stopping,
      () => deps.config().upgrade?.id !== id || (!this.inDowntime && !this.leads()),
      async (signal) => {
        try {
          say('Checking', `Checking the data against PostgreSQL ${order.to}.`);
          const job = await checkLive(deps, order, signal);
          say('BackingUp', `Taking a last backup of PostgreSQL ${order.from}.`);
          if (deps.config().backup) await this.backUp(signal);
          this.blocked = undefined;
          if (mayBegin()) await this.upgrade(order, job, signal);
        } catch (error) {
          if (signal.aborted) return;
          const count = this.blocked?.count ?? 0;
          const until = performance.now() + Math.min(RETRY_MS.most, RETRY_MS.first * 2 ** count);
          this.blocked = { key, count: count + 1, until };
          this.progress = { id, stage: 'Blocked', message: getErrorMessage(error) };
        } finally {
          if (!this.inDowntime) await deps.folders.discardMade();
        }
      },
    );
  }

  private async backUp(signal: AbortSignal): Promise<void> {
    await this.deps.backups.backUpNow('a major upgrade is about to begin', signal).catch((error: unknown) => {
      throw new Error(`The backup before it failed. ${getErrorMessage(error)}`);
    });
  }

  private async upgrade(order: UpgradeOrder, job: Job, signal: AbortSignal): Promise<void> {
    const { deps } = this;
    const { me, amend } = deps;
    const record = await amend((now) => begin(now, order, me), signal);
    if (!record || !isRunningBy(record, me)) return;
    const say = (message: string): void => {
      [this.ending, this.progress] = [message, { id: order.id, stage: 'Upgrading', message }];
    };
    this.inDowntime = true;
    say(`Stopping PostgreSQL ${order.from}.`);
    deps.event(
      'UpgradeStarted',
      `${getMemberPod(me)} stops PostgreSQL ${order.from}, to upgrade it to ${order.to} (attempt ${record.upgrade?.attempt}).`,
    );
    await deps.failover.runDowntime((controls) => attemptUpgrade({ ...deps, ...controls }, order, job, say, signal));
  }

  private async finish({ upgrade }: ClusterRecord, stopping: AbortSignal): Promise<void> {
    const { instance, amend } = this.deps;
    const say = (message: string): void =>
      void (this.progress = upgrade && { id: upgrade.id, stage: 'Finishing', message });
    await this.cancellable(
      stopping,
      () => !this.leads(),
      async (signal) => {
        const note = await finishUpgrade(withinLive(instance), instance.configuration.major, say, signal);
        await amend((now) => finish(now, note), signal);
      },
    );
  }

  private cancellable(
    stopping: AbortSignal,
    isOff: () => boolean,
    work: (signal: AbortSignal) => Promise<void>,
  ): Promise<void> {
    return cancellable(stopping, isOff, work, new Error('The upgrade was called off.'));
  }
}
