import type { Session } from '../../postgres/sql/session';
import type { CostedStatement } from './choose';
import { listScans, type PlanNode, type Scan } from './plan-scans';
import type { Planner, Query } from './planner';
import { parseStatement, type Statement, type Write } from './statement';
import type { CountedStatement } from './statement-stats';
import { readSearchPath } from './tables';

export interface PlannedStatement extends CostedStatement {
  readonly counted: CountedStatement;
  readonly displayText: string;
  readonly query: Query;
  readonly scans: readonly Scan[];
}

export interface Workload {
  readonly statements: readonly PlannedStatement[];
  readonly skipped: number;
  readonly writes: readonly (Write & { rows: number })[];
}

/** What the analysis of one database works with. */
export interface AnalysisContext {
  readonly session: Session;
  readonly planner: Planner;
  readonly defaultSearchPath: string;
  readonly signal: AbortSignal;
  isOutOfTime(): boolean;
}

const MAX_PLANNED_STATEMENTS = 100;
/**
 * Time beyond this many milliseconds per unit of cost was spent waiting for locks, or in a plan that has since
 * improved. A new index cannot save that time.
 */
const MAX_MS_PER_COST = 0.1;
/** The SQLSTATEs for an unknown or ambiguous operator or function, and for mismatched types. */
const TYPE_ERROR_CODES = ['42883', '42725', '42804'];
const MAX_TYPE_GUESSES = 32;

/** Parses the statements of one database, and plans the costliest of them with the existing indexes. */
export async function planWorkload(context: AnalysisContext, counted: readonly CountedStatement[]): Promise<Workload> {
  const { session, planner, defaultSearchPath, signal } = context;
  const parsed = counted.map((stats) => ({ stats, statement: parseStatement(stats.sql, stats.rows / stats.calls) }));
  const writes = parsed.flatMap(({ stats, statement }) =>
    (statement?.writes ?? []).map((write) => ({ ...write, rows: stats.rows })),
  );
  const costliest = parsed.filter(({ statement }) => !statement || statement.sql).slice(0, MAX_PLANNED_STATEMENTS);
  await planner.begin([...new Set(costliest.map(({ stats }) => stats.role))]);

  const statements: PlannedStatement[] = [];
  for (const { stats, statement } of costliest) {
    if (!statement?.sql || context.isOutOfTime()) continue;
    const { role } = stats;
    const { sql, unqualified } = statement;
    const searchPath = await readSearchPath(session, { role, tables: unqualified, defaultSearchPath }, signal);
    const planned = await planGuessingTypes(planner, { role, searchPath, sql, unqualified }, statement);
    if (!planned) continue;
    const cost = Math.max(0.01, planned.plan['Total Cost']);
    const timeMs = Math.min(stats.totalMs, stats.calls * cost * MAX_MS_PER_COST);
    const scans = listScans(planned.plan);
    statements.push({ counted: stats, displayText: statement.displayText, query: planned.query, scans, cost, timeMs });
  }
  return { statements, skipped: costliest.length - statements.length, writes };
}

/**
 * Plans a statement, guessing the types of its parameters where needed. Each parameter replaces a literal, whose type
 * pg_stat_statements has lost.
 */
async function planGuessingTypes(
  planner: Planner,
  untypedQuery: Omit<Query, 'types'>,
  { numeric }: Statement,
): Promise<{ query: Query; plan: PlanNode } | undefined> {
  let types: string[] = numeric.map(() => 'unknown');
  for (let guesses = 0; guesses < MAX_TYPE_GUESSES; guesses += 1) {
    const query = { ...untypedQuery, types };
    const result = await planner.plan(query);
    if ('plan' in result) return { query, plan: result.plan };
    types = types.map((type, position) => {
      if (result.untyped === position + 1) return 'text';
      return TYPE_ERROR_CODES.includes(result.error) && numeric[position] ? 'integer' : type;
    });
    if (types.join() === query.types.join()) break;
  }
  return undefined;
}
