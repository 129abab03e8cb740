import { availableParallelism } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import type { Database } from '../support/database';
import { AGENT, type Instance, untilHealthy } from '../support/instances';
import { markdownTable, median, progress, type Report } from './benchmark';
import { withDatabase } from './databases';
import { startTwin, type Twin } from './overhead/twin';
import { megabytes, readCpuSecondsWithChildren } from './overhead/usage';
import { type Shell, withPlainPostgres } from './plain-postgres';

const VERSION = '16';
const CLIENTS = 8;
const TARGET = { share: 0.97, megabytes: 80, core: 0.01 };
const WATCHDOG = /^bash -c .*howdah-watchdog/s;

const DEFAULTS = { rounds: 14, seconds: 2, scale: 10, idle: 30 };
type Size = typeof DEFAULTS;

interface Supervisor {
  readonly instance: string;
  readonly program: 'agent' | 'watchdog';
  readonly pid: number;
}

interface Round {
  readonly howdah: number;
  readonly plain: number;
  /** The share of the machine that the idle agents took from the plain servers. */
  readonly handicap: number;
}

type Idle = Omit<Supervisor, 'pid'> & ReturnType<typeof megabytes> & { readonly core: number };
type Pgbench = (address: Twin['address'], options: string) => Promise<string>;

export async function run(args: string[]): Promise<Report> {
  const size = parseSize(args);
  return withDatabase({ version: VERSION }, (db) =>
    withPlainPostgres(VERSION, async (shell, folder) => {
      const { primary, standbys, term } = await untilHealthy(db);
      const ours = await db.address({ pod: primary.name });
      const pgbench = await pgbenchOn(db, shell);
      const supervisors = await findSupervisors([primary, ...standbys]);
      await pgbench(ours, `--initialize --scale=${size.scale}`);
      const twin = await startTwin(primary, shell, folder);

      const workloads: Record<string, Round[]> = {};
      // Reads go first, since writes leave vacuuming behind. They vary less, and need fewer rounds.
      for (const [builtin, rounds] of [
        ['select-only', Math.ceil(size.rounds / 2)],
        ['tpcb-like', size.rounds],
      ] as const) {
        const options = `--builtin=${builtin} --no-vacuum --client=${CLIENTS} --jobs=2 --time=${size.seconds}`;
        const tps = async (address: Twin['address']): Promise<number> => parseTps(await pgbench(address, options));
        workloads[builtin] = await alternate(rounds, supervisors, {
          howdah: () => tps(ours),
          plain: () => tps(twin.address),
        });
      }
      const idle = await watchIdle(supervisors, size.idle);

      const faults = twin.differences.map((setting) => `The plain servers lack ${setting}.`);
      if ((await untilHealthy(db)).term !== term) faults.push('The cluster had an election.');
      const text = [describeThroughput(workloads), describeIdle(idle), ...faults].join('\n\n');
      return { figures: { size, workloads, idle, faults }, text, sound: faults.length === 0 };
    }),
  );
}

function parseSize(args: string[]): Size {
  const options = Object.fromEntries(Object.keys(DEFAULTS).map((name) => [name, { type: 'string' as const }]));
  const given = Object.entries(parseArgs({ args, options }).values).map(([name, text]) => {
    if (!/^[1-9]\d*$/.test(String(text))) throw new Error(`--${name} takes a whole number above 0.`);
    return [name, Number(text)];
  });
  const size: Size = { ...DEFAULTS, ...Object.fromEntries(given) };
  if (size.rounds < 3) throw new Error('--rounds takes at least 3, since fewer give no standard error.');
  return size;
}

/**
 * Prepares pgbench. It connects straight to the primary, because a Service in the sandbox may be a proxy, which the
 * plain servers do not have.
 */
async function pgbenchOn(db: Database, shell: Shell): Promise<Pgbench> {
  const { username, password, dbname } = await db.credentials();
  await shell(`umask 077; echo '*:*:*:*:${password}' >passwords`);
  return ({ host, port }, options) =>
    shell(`PGPASSFILE=passwords PGSSLMODE=require pgbench -h ${host} -p ${port} -U ${username} ${options} ${dbname}`);
}

function parseTps(output: string): number {
  const tps = Number(/^tps = ([\d.]+) \(without initial/m.exec(output)?.[1]);
  if (!(tps > 0)) throw new Error(`pgbench gave no throughput:\n${output}`);
  return tps;
}

async function findSupervisors(instances: readonly Instance[]): Promise<Supervisor[]> {
  const found: Supervisor[] = [];
  for (const [index, instance] of instances.entries()) {
    for (const [program, pattern] of [
      ['agent', AGENT],
      ['watchdog', WATCHDOG],
    ] as const) {
      const [pid] = await instance.pids(pattern);
      if (pid === undefined) throw new Error(`${instance.name} has no ${program}.`);
      found.push({ instance: index === 0 ? 'Primary' : `Standby ${index}`, program, pid });
    }
  }
  return found;
}

/** Each round has both sides, and they take turns at going first. Round 0 only warms them up. */
async function alternate(
  count: number,
  supervisors: readonly Supervisor[],
  sides: Record<'howdah' | 'plain', () => Promise<number>>,
): Promise<Round[]> {
  const spent = (): number => supervisors.reduce((sum, { pid }) => sum + readCpuSecondsWithChildren(pid), 0);
  const rounds: Round[] = [];
  for (let round = 0; round <= count; round++) {
    const first = round % 2 === 0 ? await sides.howdah() : undefined;
    const before = spent();
    const since = performance.now();
    const plain = await sides.plain();
    const handicap = (spent() - before) / ((performance.now() - since) / 1000) / availableParallelism();
    const result = { howdah: first ?? (await sides.howdah()), plain, handicap };
    progress(JSON.stringify({ round, ...result }));
    if (round > 0) rounds.push(result);
  }
  return rounds;
}

/**
 * Measures the idle processes, and keeps each one's peak memory. Call this after the load, so that memory which the
 * load made the agents take is counted.
 */
async function watchIdle(supervisors: readonly Supervisor[], seconds: number): Promise<Idle[]> {
  const since = performance.now();
  return Promise.all(
    supervisors.map(async ({ pid, ...which }) => {
      const before = readCpuSecondsWithChildren(pid);
      let most = megabytes(pid);
      for (let second = 0; second < seconds; second++) {
        await sleep(1000);
        const now = megabytes(pid);
        if (now.resident > most.resident) most = now;
      }
      return {
        ...which,
        ...most,
        core: (readCpuSecondsWithChildren(pid) - before) / ((performance.now() - since) / 1000),
      };
    }),
  );
}

const percent = (share: number, digits = 1): string => `${(100 * share).toFixed(digits)}%`;
const mean = (values: readonly number[]): number => values.reduce((sum, value) => sum + value, 0) / values.length;

function describeThroughput(workloads: Record<string, readonly Round[]>): string {
  const spread = (values: number[]): string =>
    `${median(values).toFixed(0)} (${Math.min(...values).toFixed(0)} to ${Math.max(...values).toFixed(0)})`;
  const rows = Object.entries(workloads).map(([name, rounds]) => {
    // The plain servers are credited with what they would have done had the idle agents not been on their machine.
    const shares = rounds.map(({ howdah, plain, handicap }) => (howdah * (1 - handicap)) / plain);
    const variance = mean(shares.map((share) => (share - mean(shares)) ** 2)) / (shares.length - 1);
    return [
      `${name}, ${rounds.length} rounds`,
      spread(rounds.map(({ howdah }) => howdah)),
      spread(rounds.map(({ plain }) => plain)),
      percent(mean(rounds.map(({ handicap }) => handicap))),
      `${percent(mean(shares))} ± ${percent(Math.sqrt(variance))}`,
      percent(TARGET.share, 0),
    ];
  });
  const head = ['Transactions a second', 'Howdah', 'No agent', 'Credited to it', 'Share ± standard error', 'Target'];
  return markdownTable([head, ...rows]);
}

function describeIdle(idle: readonly Idle[]): string {
  const row = (title: string, parts: readonly Idle[]): string[] => {
    const total = (figure: 'resident' | 'own' | 'core'): number => parts.reduce((sum, part) => sum + part[figure], 0);
    return [title, total('resident').toFixed(1), total('own').toFixed(1), percent(total('core'), 2)];
  };
  const rows = [...new Set(idle.map(({ instance }) => instance))].flatMap((instance) => {
    const parts = idle.filter((part) => part.instance === instance);
    return [...parts.map((part) => row(`${instance}: ${part.program}`, [part])), row(`${instance}: both`, parts)];
  });
  const target = ['Target, for both', String(TARGET.megabytes), '', percent(TARGET.core, 0)];
  return markdownTable([['Idle', 'Resident, MB', 'Of that, not shared', 'Of a core'], ...rows, target]);
}
