import { loadModule } from 'libpg-query';
import { MAX_ADVICE } from '../../../lib/api/v1/cluster/advisor';
import { type ServerEndpoint, withSuperuserSession } from '../../postgres/sql/superuser-session';
import { type Advice, type AnalysisRequest, GRACE_MS, type Proposal } from './advice';
import {
  type Candidate,
  estimateWriteCostMs,
  findScannedTable,
  fitsEveryRow,
  formatIndexTarget,
  listCandidates,
} from './candidates';
import { type Choice, chooseIndexes, type IndexOption } from './choose';
import { isBarred } from './decisions';
import { describeErrorSafely } from './errors';
import { COLUMN_USES } from './plan-scans';
import { Planner, type PlanResult } from './planner';
import { StatementStats } from './statement-stats';
import { type LeafTable, readTables } from './tables';
import { type AnalysisContext, type PlannedStatement, planWorkload, type Workload } from './workload';

interface SizedCandidate extends Candidate, IndexOption<PlannedStatement> {
  readonly id: number;
  readonly leafBytes: readonly number[];
}

interface PlanSummary {
  readonly cost: number;
  readonly used: readonly string[];
}

type RankedProposal = Proposal & { readonly gainMs: number };

const MAX_DATABASES = 20;
const MAX_CANDIDATES = 500;
/** A trial judges an index by at most this many statements. */
const MAX_BASELINE_STATEMENTS = 20;

const MAY_REFUSE_WRITES =
  'The types of its columns allow values of over 2,600 bytes, whose writes it could make fail. ' +
  'Build it yourself if there will be none, or limit their length.';
const NEEDS_WITHHELD = 'It helps only beside another index, which is left to you.';

/** Finds the indexes that are worth building, in the busiest databases. */
export async function analyse(request: AnalysisRequest): Promise<Advice> {
  await loadModule();
  const server: ServerEndpoint = { major: request.major, address: () => request.address };
  const deadline = performance.now() + request.limitMs;
  const signal = AbortSignal.timeout(request.limitMs + GRACE_MS);
  const proposals: RankedProposal[] = [];
  const gaps: string[] = [];
  const totals = { analyzedStatements: 0, skippedStatements: 0 };

  await withSuperuserSession(server, 'postgres', async (postgresSession) => {
    const stats = await StatementStats.open(postgresSession, signal);
    const databases = (await stats.readDatabases(signal)).slice(0, MAX_DATABASES);
    for (const [position, { database }] of databases.entries()) {
      // The busiest databases come first. Each but the last may take half of the remaining time.
      const databaseDeadline = deadline - (position < databases.length - 1 ? (deadline - performance.now()) / 2 : 0);
      const isOutOfTime = (): boolean => performance.now() > databaseDeadline;
      let planner: Planner | undefined;
      try {
        const counted = await stats.readStatements(database, signal);
        planner = await Planner.connect(server, database, signal);
        const partialContext = { planner, defaultSearchPath: request.searchPath, signal, isOutOfTime };
        await withSuperuserSession(server, database, async (session) => {
          const context = { ...partialContext, session };
          const workload = await planWorkload(context, counted);
          totals.analyzedStatements += workload.statements.length;
          totals.skippedStatements += workload.skipped;
          const isExcluded = ({ table, columns }: Candidate): boolean =>
            isBarred({ database, table: table.sql, columns }, request.barred);
          const options = await listOptions(context, workload, isExcluded);
          proposals.push(...(await buildProposals(context, database, workload, options)));
        });
        if (isOutOfTime()) gaps.push(`The analysis of ${database} ran out of time.`);
      } catch (error) {
        gaps.push(`The analysis of ${database} failed: ${describeErrorSafely(error)}.`);
      } finally {
        await planner?.close();
      }
    }
  });
  const best = proposals.sort((a, b) => b.gainMs - a.gainMs).slice(0, MAX_ADVICE);
  return { ...totals, gaps, proposals: best.map(({ gainMs, ...proposal }) => proposal) };
}

const formatLeafDdl = (candidate: Candidate, leaf: LeafTable): string =>
  `create index on ${formatIndexTarget(candidate, leaf)}`;
const listLeafDdl = (candidate: Candidate): string[] => candidate.leaves.map((leaf) => formatLeafDdl(candidate, leaf));

/**
 * Lists the candidate indexes for a workload, each with its size, its cost to writes and the statements it may affect.
 */
async function listOptions(
  context: AnalysisContext,
  { statements, writes }: Workload,
  isExcluded: (candidate: Candidate) => boolean,
): Promise<SizedCandidate[]> {
  const scans = statements.flatMap((statement) => statement.scans);
  const tables = await readTables(context.session, scans, context.signal);
  const tableByScan = new Map(scans.map((scan) => [scan, findScannedTable(scan, tables)]));
  const found = [...tableByScan].flatMap(([scan, table]) => (table ? listCandidates(scan, table) : []));
  const candidates = [...new Map(found.map((candidate) => [formatIndexTarget(candidate), candidate])).values()]
    .filter((candidate) => !isExcluded(candidate))
    .slice(0, MAX_CANDIDATES);

  const options: SizedCandidate[] = [];
  for (const [id, candidate] of candidates.entries()) {
    const leafBytes = context.isOutOfTime() ? undefined : await context.planner.estimateSizes(listLeafDdl(candidate));
    if (!leafBytes) continue;
    const [firstColumn = ''] = candidate.columns;
    const affected = statements.filter((statement) =>
      statement.scans.some(
        (scan) =>
          tableByScan.get(scan) === candidate.table && COLUMN_USES.some((use) => scan[use].includes(firstColumn)),
      ),
    );
    options.push({
      ...candidate,
      id,
      leafBytes,
      bytes: sum(leafBytes),
      statements: affected,
      writeCostMs: estimateWriteCostMs(candidate, writes),
      safe: fitsEveryRow(candidate),
    });
  }
  return options;
}

/** Chooses among the options, by planning the statements with hypothetical indexes. */
async function buildProposals(
  context: AnalysisContext,
  database: string,
  { statements }: Workload,
  options: SizedCandidate[],
): Promise<RankedProposal[]> {
  const planCache = new Map<string, PlanSummary>();
  const planWith = async (statement: PlannedStatement, indexes: readonly SizedCandidate[]): Promise<PlanSummary> => {
    const relevant = indexes.filter((option) => option.statements.includes(statement)).sort((a, b) => a.id - b.id);
    const key = [statements.indexOf(statement), ...relevant.map(({ id }) => id)].join();
    const result =
      planCache.get(key) ?? summarizePlan(await context.planner.plan(statement.query, relevant.flatMap(listLeafDdl)));
    planCache.set(key, result);
    return result;
  };
  const choices = await chooseIndexes<PlannedStatement, SizedCandidate>({
    statements,
    options,
    maxIndexes: MAX_ADVICE,
    cost: async (statement, indexes) => (await planWith(statement, indexes)).cost,
    isPrefix: (a, b) => a.table === b.table && a.columns.every((column, position) => b.columns[position] === column),
    isOutOfTime: () => context.isOutOfTime(),
  });

  const all = choices.map(({ option }) => option);
  const used = new Set<string>();
  for (const statement of new Set(choices.flatMap(({ helps }) => helps))) {
    for (const ddl of (await planWith(statement, all)).used) used.add(ddl);
  }
  const totalMs = sum(statements.map(({ timeMs }) => timeMs));
  return choices
    .map((choice) => buildProposal(database, choice, used, totalMs))
    .filter(({ targets }) => targets.length > 0);
}

function summarizePlan(planned: PlanResult): PlanSummary {
  return 'plan' in planned ? { cost: planned.plan['Total Cost'], used: planned.used } : { cost: Infinity, used: [] };
}

function buildProposal(
  database: string,
  { option, gainMs, helps, helpsAmongSafe }: Choice<PlannedStatement, SizedCandidate>,
  used: ReadonlySet<string>,
  totalMs: number,
): RankedProposal {
  const { table, columns, leaves, leafBytes, safe } = option;
  const isLeafUsed = leaves.map((leaf) => used.has(formatLeafDdl(option, leaf)));
  return {
    database,
    table: table.sql,
    columns: [...columns],
    // PostgreSQL cannot build the index of a partitioned table concurrently, only that of each partition.
    ddl: `CREATE INDEX ${table.partitioned ? '' : 'CONCURRENTLY '}ON ${formatIndexTarget(option)}`,
    gainMs,
    estimatedGainPercent: Number(((100 * gainMs) / totalMs).toPrecision(3)),
    estimatedSizeBytes: sum(leafBytes.filter((_, position) => isLeafUsed[position])),
    statements: helps.slice(0, 2).map(({ counted, displayText }) => ({ queryId: counted.queryId, text: displayText })),
    targets: leaves.filter((_, position) => isLeafUsed[position]).map(({ schema, name }) => ({ schema, table: name })),
    baseline: helpsAmongSafe.slice(0, MAX_BASELINE_STATEMENTS).map(({ counted: { sql, rows, ...counter } }) => counter),
    ...(helpsAmongSafe.length === 0 && { withheld: NEEDS_WITHHELD }),
    ...(!safe && { withheld: MAY_REFUSE_WRITES }),
  };
}

function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}
