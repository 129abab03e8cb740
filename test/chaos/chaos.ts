import { setTimeout as sleep } from 'node:timers/promises';
import { getErrorMessage } from '../../kube/errors';
import { getMemberPod } from '../../lib/api/wire/record';
import type { Database } from '../support/database';
import { eventually } from '../support/eventually';
import { faults } from '../support/faults';
import {
  DEFAULT_FAILOVER_TIMEOUT_MS,
  type Instance,
  resetFailoverTimeout,
  type Roles,
  untilHealthy,
} from '../support/instances';
import { type Fault, FAULTS, type FaultTarget, type Undo } from './faults';
import type { Acknowledgement } from './history';
import type { Operations } from './operations';
import { Random } from './random';
import { type Findings, startWorkload } from './workload';

const TARGET_GONE = /^No node runs the pod|^No container \S+ is running|has no process like/;

export interface ChaosOptions {
  readonly seed: number;
  /** The run continues until at least this many faults have been injected. */
  readonly faults: number;
  /** If set, every third round injects its faults during one of these operations, and clients also use the pooler. */
  readonly operations?: Operations;
  readonly log?: (line: string) => void;
}

export interface ChaosResult extends Findings {
  readonly injected: Record<string, number>;
  /** How many faults struck each kind of operation. */
  readonly during: Record<string, number>;
  readonly acknowledgements: readonly Acknowledgement[];
  readonly terms: number;
  /** The longest wait, from the end of a round's faults until every member was back. */
  readonly slowestReturnMs: number;
}

/**
 * Runs rounds of one or two faults while clients write. Each round's faults last for up to twice the failover timeout.
 * After each round every member must come back by itself, or this throws.
 */
export async function runChaos(db: Database, options: ChaosOptions): Promise<ChaosResult> {
  const { seed, faults: wanted, operations, log } = options;
  const random = new Random(seed);
  const first = await untilHealthy(db);
  const workload = await startWorkload(db, { pooled: operations !== undefined });
  const injected: Record<string, number> = {};
  const during: Record<string, number> = {};
  let roles = first;
  let count = 0;
  let slowestReturnMs = 0;
  let deck: Fault[] = [];

  try {
    for (let rounds = 0; count < wanted; rounds++) {
      // Faults are drawn from a shuffled list, so that a run injects every kind before it repeats any.
      if (deck.length === 0) deck = random.shuffled(FAULTS);
      const round = [deck.pop()!];
      const overlapping = FAULTS.filter((fault) => fault.overlaps && fault !== round[0]);
      if (random.next() < 0.5) round.push(random.pick(overlapping));

      const operation = rounds % 3 === 0 ? operations?.next(random) : undefined;
      const ended = await operation?.begin();
      if (operation) {
        await sleep(random.between(0, 2000));
        roles = await rolesByRecord(db, roles);
      }

      const all = [roles.primary, ...roles.standbys];
      const victims = [random.next() < 0.7 ? roles.primary : random.pick(roles.standbys)];
      victims.push(random.pick(all.filter((instance) => instance !== victims[0])));
      const scenes = await eventually(() =>
        Promise.all(victims.map((victim) => buildFaultTarget(db, victim, all, random))),
      );

      const undos: Undo[] = [];
      const told: string[] = [];
      for (const [index, fault] of round.entries()) {
        if (index > 0) await sleep(random.between(0, 5000));
        const scene = scenes[index]!;
        const undo = await fault.inject(scene).catch((error: Error) => {
          // An operation or the first fault may have ended this fault's target. The fault is then not counted.
          if ((operation || index > 0) && TARGET_GONE.test(error.message)) return null;
          throw error;
        });
        if (undo === null) break;
        if (undo) undos.push(undo);
        injected[fault.name] = (injected[fault.name] ?? 0) + 1;
        told.push(`${fault.name} (${scene.victim === roles.primary ? 'primary' : 'standby'} ${scene.victim.name})`);
        if (operation) during[operation.name] = (during[operation.name] ?? 0) + 1;
        count++;
      }
      await sleep(random.between(1000, 2 * DEFAULT_FAILOVER_TIMEOUT_MS));
      for (const undo of undos.reverse()) await undo();

      const healedAt = performance.now();
      const story = `${told.join(' and ') || 'no fault'}${operation ? `, during ${operation.name}` : ''}`;
      try {
        await ended?.();
        await untilHealthy(db, 180_000);
      } catch (error) {
        throw new Error(`Seed ${seed}: not whole after ${story}: ${getErrorMessage(error)}`);
      }
      if (operation) await workload.renewLogin();
      await workload.writers.nextCommit();
      roles = await untilHealthy(db, 180_000);
      const tookMs = performance.now() - healedAt;
      // Rounds with an operation are left out, because the operation adds its own time.
      if (!operation) slowestReturnMs = Math.max(slowestReturnMs, tookMs);
      log?.(`${count}: ${story}; whole after ${(tookMs / 1000).toFixed(1)} s, in term ${roles.term}`);
      // Without a reset, the failover timeout would grow until no cut or pause outlasts it.
      await resetFailoverTimeout(db);
    }
    const { acknowledgements } = workload.writers;
    return {
      ...(await workload.finish()),
      injected,
      during,
      acknowledgements,
      terms: roles.term - first.term,
      slowestReturnMs,
    };
  } finally {
    await workload.stop();
    await faults().restoreAll();
  }
}

/** Reads the roles from the record alone, because the cluster is not healthy while an operation moves the primary. */
async function rolesByRecord(db: Database, before: Roles): Promise<Roles> {
  const { term, primary: id } = await db.record();
  const all = [before.primary, ...before.standbys];
  const primary = all.find(({ name }) => name === getMemberPod(id!))!;
  return { term, primary, standbys: all.filter((instance) => instance !== primary) };
}

async function buildFaultTarget(
  db: Database,
  victim: Instance,
  all: readonly Instance[],
  random: Random,
): Promise<FaultTarget> {
  return { db, victim, others: all.filter((instance) => instance !== victim), node: await victim.node(), random };
}

/**
 * Makes an asynchronous cluster lose commits, as the control of the experiment: its primary takes writes that no
 * standby gets, and is then replaced. A checker that finds no loss here would find none anywhere.
 */
export async function loseCommits(db: Database): Promise<Findings> {
  const { primary, term } = await untilHealthy(db);
  const workload = await startWorkload(db);
  try {
    const scene = await buildFaultTarget(db, primary, [primary, ...(await untilHealthy(db)).standbys], new Random(0));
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
