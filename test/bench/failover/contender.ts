import { setTimeout as sleep } from 'node:timers/promises';
import type { ClientConfig } from 'pg';
import type { Undo } from '../../chaos/faults';
import { type Acknowledgement, checkHistory, longestGap } from '../../chaos/history';
import { Random } from '../../chaos/random';
import { CREATE_LEDGER, readStoredIds, Writers } from '../../chaos/writers';
import { progress } from '../benchmark';

export const SCENARIOS = {
  switchover: 'Planned switchover',
  deleted: "The primary's pod deleted",
  killed: 'PostgreSQL killed',
  dead: "The primary's node dead",
  cut: "The primary's node cut off",
} as const;

export type Scenario = keyof typeof SCENARIOS;

/** A replicated PostgreSQL whose failover is measured. */
export interface Contender {
  readonly name: string;
  readonly login: ClientConfig;
  /** The addresses at which the primary may be. The client tries all of them at once. */
  readonly addresses: readonly { host: string; port: number }[];
  /** The period of the loop that detects failures. Each fault is injected at a random point in that period. */
  readonly cycleMs: number;
  /** The setting that says how long its primary may be silent, such as `ttl 30 s`. */
  readonly timeout: string;
  query(sql: string): Promise<any[]>;
  /** Waits until every member is back, and synchronous replication is in force. */
  untilHealthy(): Promise<unknown>;
  injectFault(scenario: Scenario): Promise<Undo | void>;
  /** Waits for whatever follows once the fault is undone. A stall during this wait counts as a gap too. */
  untilRecovered(): Promise<unknown>;
}

export interface Gaps {
  readonly gapsMs: number[];
  readonly lost: number;
}

/**
 * Starts the client that all contenders share. It writes every 10 ms, and by default reconnects after half a second of
 * silence.
 */
export async function startClient(contender: Contender, patienceMs = 500): Promise<Writers> {
  await contender.query(CREATE_LEDGER);
  const lanes = contender.addresses.map((address) => ({ address: () => address, patienceMs, pauseMs: 10 }));
  const writers = new Writers(contender.login, lanes);
  await writers.nextCommit();
  return writers;
}

export async function countLost(contender: Contender, acknowledgements: readonly Acknowledgement[]): Promise<number> {
  return checkHistory(acknowledgements, await readStoredIds((sql) => contender.query(sql))).lost.length;
}

export async function measure(contender: Contender, scenario: Scenario, runs: number): Promise<Gaps> {
  const random = new Random(`${contender.name} ${scenario}`);
  const gapsMs: number[] = [];
  const acknowledgements: Acknowledgement[][] = [];

  async function run(): Promise<void> {
    const writers = await startClient(contender);
    try {
      await sleep(300);
      const before = await writers.nextCommit();
      const struckAt = performance.now();
      const undo = await contender.injectFault(scenario);
      await untilReplaced(writers, scenario === 'killed' ? undefined : before.server);
      await undo?.();
      await contender.untilRecovered();
      await writers.nextCommit();
      gapsMs.push(longestGap(writers.acknowledgements, struckAt));
      progress(`${contender.name}: ${SCENARIOS[scenario]}, run ${gapsMs.length}: ${Math.round(gapsMs.at(-1)!)} ms`);
    } finally {
      await writers.stop();
      acknowledgements.push(writers.acknowledgements);
    }
  }

  while (gapsMs.length < runs) {
    await contender.untilHealthy();
    await sleep(random.between(0, contender.cycleMs));
    await run();
  }
  await contender.untilHealthy();
  return { gapsMs, lost: await countLost(contender, acknowledgements.flat()) };
}

/**
 * Waits for a commit on a server other than `server`. A killed server may restart in place, so then `server` is
 * undefined and any commit will do.
 */
async function untilReplaced(writers: Writers, server: string | undefined): Promise<void> {
  const deadline = performance.now() + 120_000;
  // The sessions of a killed postmaster can outlive it by a moment.
  await sleep(200);
  while ((await writers.nextCommit(120_000)).server === server) {
    if (performance.now() > deadline) throw new Error(`${server} is still the primary.`);
  }
}
