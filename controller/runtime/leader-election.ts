import type { Logger } from 'pino';
import type { KubeClient, WriteOptions } from '../../kube/client';
import { getErrorMessage, isAlreadyExists, isConflict } from '../../kube/errors';
import { microTime, type ObjectKey } from '../../kube/objects';
import { Lease } from '../../kube/resources';
import { hedged, pause } from '../../kube/retry';

/** The durations that control a controller's leader election, in milliseconds. */
export interface ElectionTimes {
  /** How long the other replicas wait after the last renewal that they saw. */
  readonly leaseDurationMs: number;
  /** How long the leader keeps working without a successful renewal. */
  readonly renewDeadlineMs: number;
  /** The time between renewals, and between attempts to take the Lease. */
  readonly retryPeriodMs: number;
}

/**
 * Fills in the missing durations. The renew deadline follows from the lease duration, and the retry period from the
 * renew deadline, so raising the lease duration alone is enough.
 */
export function completeElectionTimes(given: Partial<ElectionTimes>): ElectionTimes {
  const leaseDurationMs = given.leaseDurationMs ?? 15_000;
  const renewDeadlineMs = given.renewDeadlineMs ?? (leaseDurationMs * 2) / 3;
  return { leaseDurationMs, renewDeadlineMs, retryPeriodMs: given.retryPeriodMs ?? renewDeadlineMs / 5 };
}

interface ElectionTimeProblem {
  readonly time: 'renewDeadline' | 'retryPeriod';
  readonly problem: string;
}

/** Finds a duration that would let two replicas lead at once, or would make the leader give up before it renews. */
export function findElectionTimeProblem(given: Partial<ElectionTimes>): ElectionTimeProblem | undefined {
  const { leaseDurationMs, renewDeadlineMs, retryPeriodMs } = completeElectionTimes(given);
  const seconds = (ms: number): string => `${Math.round(ms) / 1000}s`;
  if (renewDeadlineMs >= leaseDurationMs) {
    return { time: 'renewDeadline', problem: `must be shorter than the lease duration of ${seconds(leaseDurationMs)}` };
  }
  if (retryPeriodMs > renewDeadlineMs / 2) {
    return {
      time: 'retryPeriod',
      problem: `must be at most half of the renew deadline of ${seconds(renewDeadlineMs)}`,
    };
  }
  return undefined;
}

export interface ElectionOptions {
  readonly lease: ObjectKey;
  /** The name under which this process holds the Lease. It must be unique to the process. */
  readonly identity: string;
  /** How long the other replicas wait after they last saw the Lease change. @default 15 */
  readonly leaseSeconds?: number;
  /** How long the leader keeps working without a successful renewal. @default two thirds of `leaseSeconds` */
  readonly renewDeadlineMs?: number;
  /** The time between renewals. @default a fifth of `renewDeadlineMs` */
  readonly retryPeriodMs?: number;
}

type LeaseSpec = NonNullable<Lease['spec']>;

/** Returns the spec to write in order to hold the Lease, or `undefined` while another replica holds it. */
export function nextLeaseSpec(
  spec: LeaseSpec | undefined,
  unchangedForMs: number,
  { identity, leaseSeconds }: { identity: string; leaseSeconds: number },
  now: Date,
): LeaseSpec | undefined {
  const renewed = { holderIdentity: identity, leaseDurationSeconds: leaseSeconds, renewTime: microTime(now) };
  if (spec?.holderIdentity === identity) return { ...spec, ...renewed };
  if (spec?.holderIdentity && unchangedForMs < (spec.leaseDurationSeconds ?? leaseSeconds) * 1000) return undefined;
  return { ...renewed, acquireTime: microTime(now), leaseTransitions: spec ? (spec.leaseTransitions ?? 0) + 1 : 0 };
}

/**
 * Elects a leader on a Lease, without comparing the clocks of different machines. A candidate measures on its own clock
 * how long the Lease has not changed. The leader gives up earlier than that, at its renew deadline, which is counted
 * from when it sent its last successful renewal.
 */
export class LeaderElection {
  private readonly leaseSeconds: number;
  private readonly deadlineMs: number;
  private readonly periodMs: number;
  private seen: { lease: Lease | undefined; since: number } | undefined;
  private renewedAt = -Infinity;

  constructor(
    private readonly client: KubeClient,
    private readonly options: ElectionOptions,
    private readonly log: Logger,
  ) {
    const times = completeElectionTimes({
      ...options,
      leaseDurationMs: options.leaseSeconds && options.leaseSeconds * 1000,
    });
    // A Lease's duration is an integer of seconds, and rounding up only makes the other replicas wait longer.
    this.leaseSeconds = Math.ceil(times.leaseDurationMs / 1000);
    this.deadlineMs = times.renewDeadlineMs;
    this.periodMs = times.retryPeriodMs;
  }

  /** Resolves with true once this process leads, or with false if the signal aborts first. */
  async acquire(signal: AbortSignal): Promise<boolean> {
    while (!signal.aborted) {
      if ((await this.attempt(this.deadlineMs)) === 'held') return true;
      await pause(this.periodMs * (1 - Math.random() / 2), signal);
    }
    return false;
  }

  /** Renews the Lease until the signal aborts. Rejects as soon as this process cannot be sure that it leads. */
  async hold(signal: AbortSignal): Promise<void> {
    const remainingMs = (): number => this.renewedAt + this.deadlineMs - performance.now();
    const untilRenewalMs = (): number => Math.max(0, this.renewedAt + this.periodMs - performance.now());
    let waitMs = untilRenewalMs();
    for (;;) {
      await pause(Math.min(waitMs, Math.max(0, remainingMs())), signal);
      if (signal.aborted) return;
      if (remainingMs() <= 0)
        throw new Error(`Leadership is lost: the Lease was not renewed for ${this.deadlineMs} ms.`);
      const result = await this.attempt(remainingMs());
      if (result === 'taken') throw new Error(`Leadership is lost to ${this.seen?.lease?.spec?.holderIdentity}.`);
      waitMs = result === 'held' ? untilRenewalMs() : this.periodMs / 8;
    }
  }

  /** Releases the Lease, so that the next leader can start at once. Call this only when all work has stopped. */
  async release(): Promise<void> {
    const options = { timeoutMs: Math.ceil(this.deadlineMs / 2) };
    try {
      const lease = await this.client.get(Lease, this.options.lease, options);
      if (lease?.spec?.holderIdentity !== this.options.identity) return;
      await this.client.replace(Lease, { ...lease, spec: { ...lease.spec, holderIdentity: undefined } }, options);
    } catch (error) {
      this.log.warn({ error: getErrorMessage(error) }, 'The Lease was not released, and will run out instead');
    }
  }

  private async attempt(timeoutMs: number): Promise<'held' | 'taken' | 'unknown'> {
    const endsAt = performance.now() + timeoutMs;
    try {
      return await hedged((signal) => this.tryAcquireOrRenew(endsAt, signal), this.deadlineMs / 4);
    } catch (error) {
      if (!isConflict(error) && !isAlreadyExists(error))
        this.log.warn({ error: getErrorMessage(error) }, 'The Lease is out of reach');
      return 'unknown';
    }
  }

  /** The Lease is always read first, so a write that timed out but was stored is recognised as ours. */
  private async tryAcquireOrRenew(endsAt: number, signal: AbortSignal): Promise<'held' | 'taken'> {
    const { lease: key, identity } = this.options;
    const startedAt = performance.now();
    const options = (): WriteOptions => ({ signal, timeoutMs: Math.ceil(Math.max(1, endsAt - performance.now())) });
    const lease = await this.client.get(Lease, key, options());
    const unchangedForMs = this.observe(lease);
    // If the Lease was deleted, its holder may not know yet, so the last Lease that was seen still counts.
    const last = this.seen?.lease?.spec;
    const spec = nextLeaseSpec(last, unchangedForMs, { identity, leaseSeconds: this.leaseSeconds }, new Date());
    if (!spec) return 'taken';
    this.observe(
      lease
        ? await this.client.replace(Lease, { ...lease, spec }, options())
        : await this.client.create(Lease, { metadata: key, spec }, options()),
    );
    this.renewedAt = Math.max(this.renewedAt, startedAt);
    return 'held';
  }

  private observe(lease: Lease | undefined): number {
    const changed = lease && lease.metadata.resourceVersion !== this.seen?.lease?.metadata.resourceVersion;
    if (!this.seen || changed) this.seen = { lease, since: performance.now() };
    return performance.now() - this.seen.since;
  }
}
