import type { Session } from '../../postgres/session';
import type { Demand } from './choose';
import { type PlanNode, type Scan, scansOf } from './plan-scans';
import type { Planner, Query } from './planner';
import { readStatement, type Statement, type Write } from './statement';
import type { CountedStatement } from './statement-stats';
import { searchPathOf } from './tables';

export interface PlannedStatement extends Demand {
  readonly counted: CountedStatement;
  readonly shown: string;
  readonly query: Query;
  readonly scans: readonly Scan[];
}

export interface Workload {
  readonly statements: readonly PlannedStatement[];
  readonly skipped: number;
  readonly writes: readonly (Write & { rows: number })[];
}

export interface Site {
  readonly session: Session;
  readonly planner: Planner;
  readonly serverPath: string;
  readonly signal: AbortSignal;
  outOfTime(): boolean;
}

const MOST_PLANNED = 100;
/** Time beyond this went to waiting for locks, or to a plan that has since been bettered. No new index saves it. */
const MOST_MS_PER_COST = 0.1;
/** An operator or function is unknown, or ambiguous, or the types do not fit. */
const MISTYPED = ['42883', '42725', '42804'];
const MOST_GUESSES = 32;

/** Parses the statements of one database, and plans the costliest as things are. */
export async function planWorkload(site: Site, counted: readonly CountedStatement[]): Promise<Workload> {
  const { session, planner, serverPath, signal } = site;
  const read = counted.map((each) => ({ each, statement: readStatement(each.sql, each.rows / each.calls) }));
  const writes = read.flatMap(({ each, statement }) =>
    (statement?.writes ?? []).map((w) => ({ ...w, rows: each.rows })),
  );
  const costliest = read.filter(({ statement }) => !statement || statement.sql).slice(0, MOST_PLANNED);
  await planner.begin([...new Set(costliest.map(({ each }) => each.role))]);

  const statements: PlannedStatement[] = [];
  for (const { each, statement } of costliest) {
    if (!statement?.sql || site.outOfTime()) continue;
    const { role } = each;
    const { sql, unqualified } = statement;
    const searchPath = await searchPathOf(session, { role, tables: unqualified, serverPath }, signal);
    const found = await planGuessingTypes(planner, { role, searchPath, sql, unqualified }, statement);
    if (!found) continue;
    const cost = Math.max(0.01, found.plan['Total Cost']);
    const timeMs = Math.min(each.totalMs, each.calls * cost * MOST_MS_PER_COST);
    const scans = scansOf(found.plan);
    statements.push({ counted: each, shown: statement.shown, query: found.query, scans, cost, timeMs });
  }
  return { statements, skipped: costliest.length - statements.length, writes };
}

/** A literal had a type, which the parameter in its place has lost. */
async function planGuessingTypes(
  planner: Planner,
  given: Omit<Query, 'types'>,
  { numeric }: Statement,
): Promise<{ query: Query; plan: PlanNode } | undefined> {
  let types: string[] = numeric.map(() => 'unknown');
  for (let guesses = 0; guesses < MOST_GUESSES; guesses += 1) {
    const query = { ...given, types };
    const result = await planner.plan(query);
    if ('plan' in result) return { query, plan: result.plan };
    types = types.map((type, at) => {
      if (result.untyped === at + 1) return 'text';
      return MISTYPED.includes(result.error) && numeric[at] ? 'integer' : type;
    });
    if (types.join() === query.types.join()) break;
  }
  return undefined;
}
