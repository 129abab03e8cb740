import { cpus } from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { run } from '../../../sandbox/process/run';
import { longestGap } from '../../chaos/history';
import type { Database } from '../../support/database';
import { stopApiServer } from '../../support/faults';
import { untilHealthy } from '../../support/instances';
import { countLost, startClient } from './contender';
import { howdahContender } from './howdah';

/** What a client saw of a condition that should cost it nothing. */
export interface Endured {
  readonly seconds: number;
  readonly acknowledged: number;
  readonly failedWrites: number;
  readonly lost: number;
  readonly elections: number;
  readonly longestGapMs: number;
  readonly cpuBusy: number;
}

/** Returns a function that tells which share of all cores' time has been in use since. */
export function watchCpu(): () => number {
  const read = () =>
    cpus().reduce(
      (sum, { times }) => ({
        idle: sum.idle + times.idle,
        all: sum.all + Object.values(times).reduce((a, b) => a + b),
      }),
      { idle: 0, all: 0 },
    );
  const before = read();
  return () => {
    const after = read();
    return 1 - (after.idle - before.idle) / (after.all - before.all);
  };
}

async function endure(db: Database, seconds: number, condition: () => Promise<unknown>): Promise<Endured> {
  const contender = await howdahContender(db, 'Howdah');
  const { term } = await untilHealthy(db);
  // The client waits long, because the question is whether writes fail, not how soon a client gives up. Stalls show in
  // the longest gap.
  const writers = await startClient(contender, 10_000);
  const since = performance.now();
  const busy = watchCpu();
  await condition();
  const cpuBusy = busy();
  // An election that the condition has caused may come only now.
  await sleep(10_000);
  await writers.stop();
  return {
    seconds,
    acknowledged: writers.acknowledgements.length,
    failedWrites: writers.failures.filter(({ at }) => at > since).length,
    lost: await countLost(contender, writers.acknowledgements),
    elections: (await untilHealthy(db)).term - term,
    longestGapMs: longestGap(writers.acknowledgements, since),
    cpuBusy,
  };
}

export function endureApiOutage(db: Database, seconds: number): Promise<Endured> {
  return endure(db, seconds, async () => {
    const restart = await stopApiServer();
    await sleep(seconds * 1000);
    await restart();
  });
}

export async function endureSaturation(db: Database, seconds: number, postgresBin: string): Promise<Endured> {
  const { host, port } = await db.address('rw');
  const { username, password, dbname } = await db.credentials();
  const env = { PGHOST: host, PGPORT: `${port}`, PGUSER: username, PGPASSWORD: password, PGDATABASE: dbname };
  const pgbench = (...args: string[]) => run([path.join(postgresBin, 'pgbench'), ...args], { env });
  await pgbench('--initialize', '--scale=20');
  const clients = 16 * cpus().length;
  return endure(db, seconds, () => pgbench(`--client=${clients}`, `--jobs=${cpus().length}`, `--time=${seconds}`));
}
