import { loadModule } from 'libpg-query';
import { MAX_ADVICE } from '../../../lib/api/v1/cluster/advisor';
import { type Server, visit } from '../../postgres/superuser-session';
import { type Advice, type Assignment, GRACE_MS, type Proposal } from './advice';
import { type Candidate, candidatesOf, definitionOf, tableOf, takesEveryRow, upkeepMs } from './candidates';
import { type Choice, choose, type Option } from './choose';
import { isBarred } from './decisions';
import { describeFault } from './errors';
import { USES } from './plan-scans';
import { type Planned, Planner } from './planner';
import { Counters } from './statement-stats';
import { type Leaf, readTables } from './tables';
import { type PlannedStatement, planWorkload, type Site, type Workload } from './workload';

interface Sized extends Candidate, Option<PlannedStatement> {
  readonly id: number;
  readonly leafBytes: readonly number[];
}

interface Outcome {
  readonly cost: number;
  readonly used: readonly string[];
}

type Ranked = Proposal & { readonly gainMs: number };

const MOST_DATABASES = 20;
const MOST_CANDIDATES = 500;
/** The statements by which an index is later judged. */
const MOST_WATCHED = 20;

const MAY_REFUSE_WRITES =
  'The types of its columns allow values of over 2,600 bytes, whose writes it could make fail. ' +
  'Build it yourself if there will be none, or limit their length.';
const NEEDS_WITHHELD = 'It helps only beside another index, which is left to you.';

/** Finds the indexes that are worth building, in the busiest databases. */
export async function analyse(assignment: Assignment): Promise<Advice> {
  await loadModule();
  const server: Server = { major: assignment.major, address: () => assignment.address };
  const deadline = performance.now() + assignment.limitMs;
  const signal = AbortSignal.timeout(assignment.limitMs + GRACE_MS);
  const [proposals, gaps]: [Ranked[], string[]] = [[], []];
  const totals = { analyzedStatements: 0, skippedStatements: 0 };

  await visit(server, 'postgres', async (own) => {
    const counters = await Counters.open(own, signal);
    const databases = (await counters.databases(signal)).slice(0, MOST_DATABASES);
    for (const [at, { database }] of databases.entries()) {
      // The busier ones come first, and each may take half of what is left.
      const until = deadline - (at < databases.length - 1 ? (deadline - performance.now()) / 2 : 0);
      const outOfTime = (): boolean => performance.now() > until;
      let planner: Planner | undefined;
      try {
        const counted = await counters.statements(database, signal);
        planner = await Planner.connect(server, database, signal);
        const place = { planner, serverPath: assignment.searchPath, signal, outOfTime };
        await visit(server, database, async (session) => {
          const site = { ...place, session };
          const workload = await planWorkload(site, counted);
          totals.analyzedStatements += workload.statements.length;
          totals.skippedStatements += workload.skipped;
          const barred = ({ table, columns }: Candidate): boolean =>
            isBarred({ database, table: table.sql, columns }, assignment.barred);
          proposals.push(...(await propose(site, database, workload, await optionsFor(site, workload, barred))));
        });
        if (outOfTime()) gaps.push(`The analysis of ${database} ran out of time.`);
      } catch (error) {
        gaps.push(`The analysis of ${database} failed: ${describeFault(error)}.`);
      } finally {
        await planner?.close();
      }
    }
  });
  const best = proposals.sort((a, b) => b.gainMs - a.gainMs).slice(0, MAX_ADVICE);
  return { ...totals, gaps, proposals: best.map(({ gainMs, ...proposal }) => proposal) };
}

const ddlOn = (candidate: Candidate, leaf: Leaf): string => `create index on ${definitionOf(candidate, leaf)}`;
const ddlOf = (candidate: Candidate): string[] => candidate.leaves.map((leaf) => ddlOn(candidate, leaf));

async function optionsFor(
  site: Site,
  { statements, writes }: Workload,
  barred: (candidate: Candidate) => boolean,
): Promise<Sized[]> {
  const scans = statements.flatMap((statement) => statement.scans);
  const tables = await readTables(site.session, scans, site.signal);
  const scanned = new Map(scans.map((scan) => [scan, tableOf(scan, tables)]));
  const found = [...scanned].flatMap(([scan, table]) => (table ? candidatesOf(scan, table) : []));
  const candidates = [...new Map(found.map((candidate) => [definitionOf(candidate), candidate])).values()]
    .filter((candidate) => !barred(candidate))
    .slice(0, MOST_CANDIDATES);

  const options: Sized[] = [];
  for (const [id, candidate] of candidates.entries()) {
    const leafBytes = site.outOfTime() ? undefined : await site.planner.sizes(ddlOf(candidate));
    if (!leafBytes) continue;
    const [first = ''] = candidate.columns;
    const demands = statements.filter((statement) =>
      statement.scans.some(
        (scan) => scanned.get(scan) === candidate.table && USES.some((use) => scan[use].includes(first)),
      ),
    );
    options.push({
      ...candidate,
      id,
      leafBytes,
      bytes: sum(leafBytes),
      demands,
      upkeepMs: upkeepMs(candidate, writes),
      safe: takesEveryRow(candidate),
    });
  }
  return options;
}

async function propose(site: Site, database: string, { statements }: Workload, options: Sized[]): Promise<Ranked[]> {
  const known = new Map<string, Outcome>();
  const outcome = async (statement: PlannedStatement, given: readonly Sized[]): Promise<Outcome> => {
    const relevant = given.filter(({ demands }) => demands.includes(statement)).sort((a, b) => a.id - b.id);
    const key = [statements.indexOf(statement), ...relevant.map(({ id }) => id)].join();
    const result = known.get(key) ?? summarize(await site.planner.plan(statement.query, relevant.flatMap(ddlOf)));
    known.set(key, result);
    return result;
  };
  const choices = await choose<PlannedStatement, Sized>({
    demands: statements,
    options,
    most: MAX_ADVICE,
    cost: async (statement, given) => (await outcome(statement, given)).cost,
    narrows: (a, b) => a.table === b.table && a.columns.every((column, at) => b.columns[at] === column),
    outOfTime: () => site.outOfTime(),
  });

  const all = choices.map(({ option }) => option);
  const used = new Set<string>();
  for (const statement of new Set(choices.flatMap(({ helps }) => helps))) {
    for (const ddl of (await outcome(statement, all)).used) used.add(ddl);
  }
  const totalMs = sum(statements.map(({ timeMs }) => timeMs));
  return choices
    .map((choice) => proposalOf(database, choice, used, totalMs))
    .filter(({ targets }) => targets.length > 0);
}

function summarize(planned: Planned): Outcome {
  return 'plan' in planned ? { cost: planned.plan['Total Cost'], used: planned.used } : { cost: Infinity, used: [] };
}

function proposalOf(
  database: string,
  { option, gainMs, helps, helpsAmongSafe }: Choice<PlannedStatement, Sized>,
  used: ReadonlySet<string>,
  totalMs: number,
): Ranked {
  const { table, columns, leaves, leafBytes, safe } = option;
  const wanted = leaves.map((leaf) => used.has(ddlOn(option, leaf)));
  return {
    database,
    table: table.sql,
    columns: [...columns],
    // PostgreSQL cannot build the index of a partitioned table concurrently, only that of each partition.
    ddl: `CREATE INDEX ${table.partitioned ? '' : 'CONCURRENTLY '}ON ${definitionOf(option)}`,
    gainMs,
    estimatedGainPercent: Number(((100 * gainMs) / totalMs).toPrecision(3)),
    estimatedSizeBytes: sum(leafBytes.filter((_, at) => wanted[at])),
    statements: helps.slice(0, 2).map(({ counted, shown }) => ({ queryId: counted.queryId, text: shown })),
    targets: leaves.filter((_, at) => wanted[at]).map(({ schema, name }) => ({ schema, table: name })),
    baseline: helpsAmongSafe.slice(0, MOST_WATCHED).map(({ counted: { sql, rows, ...counter } }) => counter),
    ...(helpsAmongSafe.length === 0 && { withheld: NEEDS_WITHHELD }),
    ...(!safe && { withheld: MAY_REFUSE_WRITES }),
  };
}

function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}
