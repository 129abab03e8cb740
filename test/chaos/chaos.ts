import { setTimeout as sleep } from 'node:timers/promises';
import type { Database } from '../support/database';
import { eventually } from '../support/eventually';
import { faults } from '../support/faults';
import { type Instance, whole } from '../support/instances';
import { type Fault, FAULTS, type Scene, type Undo } from './nemesis';
import { Random } from './random';
import { type Findings, startWorkload } from './workload';

export interface ChaosOptions {
  readonly seed: number;
  /** It goes on until at least this many have been injected. */
  readonly faults: number;
  readonly log?: (line: string) => void;
}

export interface ChaosResult extends Findings {
  readonly injected: Record<string, number>;
  readonly terms: number;
  /** The longest wait, from the end of a round's faults until every member was back. */
  readonly slowestReturnMs: number;
}

/**
 * Rounds of one or two faults, held for up to twice the failover time-out, under writing clients. After each round every
 * member must come back by itself, or this throws.
 */
export async function runChaos(db: Database, { seed, faults: wanted, log }: ChaosOptions): Promise<ChaosResult> {
  const random = new Random(seed);
  const first = await whole(db);
  const workload = await startWorkload(db);
  const injected: Record<string, number> = {};
  let [roles, count, slowestReturnMs] = [first, 0, 0];
  let deck: Fault[] = [];

  try {
    while (count < wanted) {
      // Dealt from a deck, so that a run meets every kind before it meets one again.
      if (deck.length === 0) deck = random.shuffled(FAULTS);
      const round = [deck.pop()!];
      const overlapping = FAULTS.filter((fault) => fault.overlaps && fault !== round[0]);
      if (random.next() < 0.5) round.push(random.pick(overlapping));

      const all = [roles.primary, ...roles.standbys];
      const victims = [random.next() < 0.7 ? roles.primary : random.pick(roles.standbys)];
      victims.push(random.pick(all.filter((instance) => instance !== victims[0])));
      const scenes = await Promise.all(victims.map((victim) => sceneOf(db, victim, all, random)));

      const undos: Undo[] = [];
      const told: string[] = [];
      for (const [index, fault] of round.entries()) {
        if (index > 0) await sleep(random.between(0, 5000));
        const scene = scenes[index]!;
        const undo = await fault.inject(scene).catch((error: Error) => {
          // The first fault may have ended a pod that the second one cuts off.
          if (index > 0 && round[0]!.endsPods && error.message.startsWith('No node runs the pod')) return null;
          throw error;
        });
        if (undo === null) break;
        if (undo) undos.push(undo);
        injected[fault.name] = (injected[fault.name] ?? 0) + 1;
        told.push(`${fault.name} (${scene.victim === roles.primary ? 'primary' : 'standby'} ${scene.victim.name})`);
        count++;
      }
      await sleep(random.between(1000, 8000));
      for (const undo of undos.reverse()) await undo();

      const healedAt = performance.now();
      await whole(db, 180_000).catch((error: Error) => {
        throw new Error(`Seed ${seed}: not whole after ${told.join(' and ')}: ${error.message}`);
      });
      await workload.writers.nextCommit();
      roles = await whole(db, 180_000);
      const tookMs = performance.now() - healedAt;
      slowestReturnMs = Math.max(slowestReturnMs, tookMs);
      log?.(`${count}: ${told.join(' and ')}; whole after ${(tookMs / 1000).toFixed(1)} s, in term ${roles.term}`);
    }
    return { ...(await workload.finish()), injected, terms: roles.term - first.term, slowestReturnMs };
  } finally {
    await workload.stop();
    await faults().restoreAll();
  }
}

async function sceneOf(db: Database, victim: Instance, all: readonly Instance[], random: Random): Promise<Scene> {
  return { db, victim, others: all.filter((instance) => instance !== victim), node: await victim.node(), random };
}

/**
 * The control of the experiment, for an asynchronous cluster: its primary takes writes that no standby gets, and is
 * replaced. A checker that finds no loss here would find none anywhere.
 */
export async function loseCommits(db: Database): Promise<Findings> {
  const { primary, term } = await whole(db);
  const workload = await startWorkload(db);
  try {
    const scene = await sceneOf(db, primary, [primary, ...(await whole(db)).standbys], new Random(0));
    await FAULTS.find(({ name }) => name === 'cut off from all but clients')!.inject(scene);
    await eventually(async () => {
      if ((await db.record()).primaryTerm === term) throw new Error('No other instance has taken over.');
    });
    await workload.writers.nextCommit();
    await faults().heal();
    return await workload.finish();
  } finally {
    await workload.stop();
    await faults().restoreAll();
  }
}
