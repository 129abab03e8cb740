import { execFile } from 'node:child_process';
import path from 'node:path';
import { parseArgs, promisify } from 'node:util';
import type { Client } from 'pg';
import type { AdviceReport } from '../../cli/commands/advise/report';
import { MAX_ADVICE } from '../../lib/api/v1/cluster/advisor';
import { ensurePostgreSQL } from '../../sandbox/tools/catalog';
import type { Database } from '../support/database';
import { howdah } from '../support/howdah';
import { PGBENCH_INDEXES, SHOP_INDEXES, shopRows, shopStatements, shopTables } from './advisor/workloads';
import { markdownTable, progress, type Report } from './benchmark';
import { withDatabase } from './databases';

const TARGET_PERCENT = 90;
/** The advisor sees one run, and is measured on another, with other values. */
const SEEDS = { warmUp: 1, seen: 3, measured: 10 };
const WARM_UP = 3;
/**
 * The two indexed databases are measured in alternating turns, so that a change in the machine's speed affects both.
 */
const TURNS = 10;

interface Workload {
  readonly name: string;
  readonly unit: string;
  readonly count: number;
  readonly wellChosen: readonly string[];
  load(db: Database, database: string): Promise<void>;
  /** Runs `count` units of the workload, and returns the mean milliseconds for one. */
  run(db: Database, database: string, count: number, seed: number): Promise<number>;
}

interface Measurement {
  readonly ms: number;
  readonly indexes: number;
  readonly bytes: number;
}

export async function run(args: string[]): Promise<Report> {
  const size = Number(parseArgs({ args, options: { size: { type: 'string', default: '1' } } }).values.size);
  if (!(size >= 0.1)) throw new Error('--size takes a number from 0.1 up.');
  const workloads = [pgbench(size), shop(size)];
  const databases = workloads.flatMap(({ name }) => [{ name }, { name: `${name}_indexed` }]);
  const spec = { instances: 1, version: '15', image: 'postgresql-debian:15', databases };
  const resources = { requests: { memory: '2Gi' } };
  const results = await withDatabase({ ...spec, resources, indexAdvisor: { mode: 'Recommend' } }, async (db) => {
    const measured = await measure(db, workloads);
    await db.remove();
    return measured;
  });

  const row = (label: string, cell: (result: (typeof results)[number]) => string, target = ''): string[] => [
    label,
    ...results.map(cell),
    target,
  ];
  const way = ({ ms, indexes, bytes }: Measurement): string =>
    `${ms.toFixed(2)} ms${indexes > 0 ? ` (${indexes}, ${(bytes / 2 ** 20).toFixed(0)} MiB)` : ''}`;
  const table = markdownTable([
    row('Mean time (indexes added, their size)', ({ name, unit }) => `${name}, ${unit}`, 'Target'),
    row('No indexes', ({ none }) => way(none)),
    row("The advisor's", ({ advised }) => way(advised)),
    row('The well-chosen ones', ({ wellChosen }) => way(wellChosen)),
    row('Share of their gain', ({ gainPercent }) => `${gainPercent.toFixed(1)}%`, `${TARGET_PERCENT}%`),
    row('Recommendations when already indexed', ({ onIndexed }) => String(onIndexed.length), '0'),
    row('Statements analysed / skipped, in all', ({ statements }) => statements),
    row('The analysis of all four databases', ({ analysisSeconds }) => `${analysisSeconds.toFixed(1)} s`),
  ]);
  const advice = results.flatMap(({ name, ddl, onIndexed }) => [
    ...ddl.map((line) => `${name}: ${line}`),
    ...onIndexed.map((line) => `${name}, already indexed: ${line}`),
  ]);
  return { figures: { size, results }, text: `${table}\n\n${advice.join('\n')}`, sound: true };
}

/** Each workload has two databases, so that the advisor sees the indexed one with no history of having been slow. */
async function measure(db: Database, workloads: readonly Workload[]) {
  const prepare = async (
    workload: Workload,
    database: string,
    indexes: readonly string[],
  ): Promise<Omit<Measurement, 'ms'>> => {
    const bytes = async (): Promise<number> => {
      const sql = `select coalesce(sum(pg_relation_size(indexrelid)), 0) as bytes from pg_stat_user_indexes`;
      return Number((await db.query(sql, 'rw', { database }))[0].bytes);
    };
    const before = await bytes();
    await execute(db, database, [...indexes, 'vacuum']);
    const added = (await bytes()) - before;
    await workload.run(db, database, WARM_UP, SEEDS.warmUp);
    progress(`${database} has ${indexes.length} indexes added.`);
    return { indexes: indexes.length, bytes: added };
  };

  const baselines = [];
  for (const workload of workloads) {
    const bare = workload.name;
    const indexed = `${workload.name}_indexed`;
    await Promise.all([bare, indexed].map((database) => workload.load(db, database)));
    const none = {
      ...(await prepare(workload, bare, [])),
      ms: await workload.run(db, bare, workload.count, SEEDS.seen),
    };
    baselines.push({ workload, none, reference: await prepare(workload, indexed, workload.wellChosen) });
    await workload.run(db, indexed, workload.count, SEEDS.seen);
  }

  const since = performance.now();
  const advice: AdviceReport = await howdah('advise', db, '--refresh');
  const analysisSeconds = (performance.now() - since) / 1000;
  if (!advice.ready) throw new Error(`The advisor has no advice: ${advice.message}`);
  // In either of these cases, having no recommendation for the indexed databases would prove nothing.
  if (advice.skippedStatements !== 0) throw new Error(`The advisor skipped ${advice.skippedStatements} statements.`);
  if (advice.recommendations?.length === MAX_ADVICE) throw new Error('The list of recommendations may be cut short.');
  const ddlFor = (name: string): string[] =>
    (advice.recommendations ?? []).filter(({ database }) => database === name).map(({ ddl }) => ddl);

  const results = [];
  for (const { workload, none, reference } of baselines) {
    const { name, unit } = workload;
    const advised = { ...(await prepare(workload, name, ddlFor(name))), ms: 0 };
    const wellChosen = { ...reference, ms: 0 };
    const ways: [string, { ms: number }][] = [
      [name, advised],
      [`${name}_indexed`, wellChosen],
    ];
    for (let turn = 0; turn < TURNS; turn += 1) {
      for (const [database, way] of ways.reverse()) {
        way.ms += (await workload.run(db, database, workload.count, SEEDS.measured + turn)) / TURNS;
      }
    }
    results.push({
      ...{ name, unit, none, advised, wellChosen, analysisSeconds },
      gainPercent: (100 * (none.ms - advised.ms)) / (none.ms - wellChosen.ms),
      ddl: ddlFor(name),
      onIndexed: ddlFor(`${name}_indexed`),
      statements: `${advice.analyzedStatements} / ${advice.skippedStatements}`,
    });
  }
  return results;
}

async function withConnection<T>(db: Database, database: string, work: (client: Client) => Promise<T>): Promise<T> {
  const client = await db.connect('rw', { database, query_timeout: 600_000 });
  return work(client).finally(() => client.end());
}

function execute(db: Database, database: string, statements: readonly string[]): Promise<void> {
  return withConnection(db, database, async (client) => {
    for (const statement of statements) await client.query(statement);
  });
}

function pgbench(size: number): Workload {
  const program = async (db: Database, database: string, ...args: string[]): Promise<string> => {
    const [{ host, port }, { username, password }] = await Promise.all([db.address('rw'), db.credentials()]);
    const env = { ...process.env, PGHOST: host, PGPORT: String(port), PGUSER: username, PGPASSWORD: password };
    const file = path.join(await ensurePostgreSQL('16'), 'pgbench');
    return (await promisify(execFile)(file, [...args, database], { env })).stdout;
  };
  return {
    name: 'pgbench',
    unit: 'a transaction',
    count: 100,
    wellChosen: PGBENCH_INDEXES,
    // This runs every step of pgbench's initialization except creating the primary keys.
    load: async (db, database) => void (await program(db, database, '-i', '-IdtGv', `-s${Math.round(10 * size)}`)),
    run: async (db, database, count, seed) => {
      const output = await program(db, database, '-n', `-t${count}`, `--random-seed=${seed}`);
      const ms = /latency average = ([\d.]+) ms/.exec(output)?.[1];
      if (!ms) throw new Error(`pgbench printed no latency:\n${output}`);
      return Number(ms);
    },
  };
}

function shop(size: number): Workload {
  const rows = shopRows(size);
  return {
    name: 'shop',
    unit: 'a round of 20 statements',
    count: 15,
    wellChosen: SHOP_INDEXES,
    load: (db, database) => execute(db, database, shopTables(rows)),
    run: (db, database, count, seed) =>
      withConnection(db, database, async (client) => {
        let state = seed * 7919;
        const pick = (most: number): number => 1 + ((state = (state * 48_271) % 2_147_483_647) % most);
        const since = performance.now();
        for (let round = 0; round < count; round += 1) {
          for (const statement of shopStatements(rows, pick)) await client.query(statement);
        }
        return (performance.now() - since) / count;
      }),
  };
}
