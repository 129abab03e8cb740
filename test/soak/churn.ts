import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeClient } from '../../kube/client';
import { getErrorMessage, isTransient } from '../../kube/errors';
import { formatKey, type ObjectKey } from '../../kube/objects';
import { progress } from '../bench/benchmark';
import type { Fleet } from '../fleet/members';
import {
  type Change,
  type Check,
  CLUSTER_CHANGES,
  createCluster,
  deleteCluster,
  pickRandom,
  removeLeftovers,
  TENANT_CHANGES,
} from './changes';

/**
 * The time allowed for an answer. It is twice what a cache may need to catch up, and far less than the interval of the
 * periodic reconcile, which would hide a missed change.
 */
export const ANSWER_TIMEOUT_MS = 120_000;
const POLL_MS = 250;

/**
 * A tenant or cluster of the fleet. It gets one change at a time, because the reconcile that a second change causes
 * would also repair the first.
 */
interface Slot {
  key: ObjectKey;
  state: 'free' | 'waiting' | 'deleted' | 'missed';
}

export interface Tally {
  made: number;
  missed: number;
  /** The slowest answer to a change, including any outage of the API server in between. */
  slowestMs: number;
}

/** Changes a fleet at random, and follows each change until the controller has answered it. */
export class Churn {
  readonly tallies = new Map<string, Tally>();
  private readonly slots: Slot[];
  private readonly pending = new Set<Promise<void>>();
  private serial = 0;
  private servingSince = 0;

  constructor(
    private readonly client: KubeClient,
    { tenants, clusters }: Fleet,
  ) {
    this.slots = [...tenants, ...clusters].map(({ metadata }) => ({ key: metadata, state: 'free' }));
  }

  /** The tenants and clusters that should exist. */
  get members(): ObjectKey[] {
    return this.slots.filter(({ state }) => state === 'free').map(({ key }) => key);
  }

  /** Resolves when a change is made, not when it is answered. */
  async step(): Promise<void> {
    const serial = this.serial++;
    const emptied = this.slots.find(({ state }) => state === 'deleted');
    if (emptied) {
      await retryTransient(() => removeLeftovers(this.client, emptied.key));
      // Each cluster gets a new name, so that anything which the controller keeps by name or UID piles up.
      emptied.key = { name: `new-${serial}`, namespace: emptied.key.namespace };
      return this.make(emptied, 'A cluster created', createCluster, serial);
    }
    const free = this.slots.filter(({ state }) => state === 'free');
    if (free.length === 0) return;
    const slot = pickRandom(free);
    const changes = slot.key.namespace ? { ...CLUSTER_CHANGES, 'A cluster deleted': deleteCluster } : TENANT_CHANGES;
    const [name, change] = pickRandom(Object.entries(changes));
    return this.make(slot, name, change, serial);
  }

  /** Runs an outage. The time allowed for each answer starts again when the outage is over. */
  async during(outage: () => Promise<void>): Promise<void> {
    this.servingSince = Infinity;
    await outage().finally(() => (this.servingSince = performance.now()));
  }

  async finish(): Promise<void> {
    await Promise.all(this.pending);
  }

  private async make(slot: Slot, name: string, change: Change, serial: number): Promise<void> {
    const tally = this.tallies.get(name) ?? { made: 0, missed: 0, slowestMs: 0 };
    this.tallies.set(name, tally);
    slot.state = 'waiting';
    const check = await retryTransient(() => change(this.client, slot.key, serial));
    const madeAt = performance.now();
    tally.made++;
    const followed = this.follow(check, madeAt).then((problem) => {
      this.pending.delete(followed);
      slot.state = problem ? 'missed' : change === deleteCluster ? 'deleted' : 'free';
      if (!problem) return void (tally.slowestMs = Math.max(tally.slowestMs, performance.now() - madeAt));
      tally.missed++;
      progress(`Missed: ${name}, ${formatKey(slot.key)}: ${problem}`);
    });
    this.pending.add(followed);
  }

  /** Resolves with what was wrong at the end, if no answer came in time. */
  private async follow(check: Check, madeAt: number): Promise<string | undefined> {
    let problem = '';
    while (performance.now() < Math.max(madeAt, this.servingSince) + ANSWER_TIMEOUT_MS) {
      await sleep(POLL_MS);
      try {
        if (await check()) return undefined;
        problem = `no answer within ${ANSWER_TIMEOUT_MS / 1000} s`;
      } catch (error) {
        problem = getErrorMessage(error);
      }
    }
    return problem;
  }
}

/** Retries a request on transient errors, because an API server that has just started refuses some requests. */
async function retryTransient<T>(request: () => Promise<T>): Promise<T> {
  for (const deadline = performance.now() + ANSWER_TIMEOUT_MS; ; await sleep(POLL_MS)) {
    try {
      return await request();
    } catch (error) {
      if (!isTransient(error) || performance.now() > deadline) throw error;
    }
  }
}
