import { type Node, parseSync } from 'libpg-query';
import { as, findAll, namesOf } from './parse-tree';

/** A node of `EXPLAIN (VERBOSE, FORMAT JSON)`. */
export interface PlanNode {
  readonly 'Total Cost': number;
  readonly Schema?: string;
  readonly 'Relation Name'?: string;
  readonly 'Index Name'?: string;
  readonly Alias?: string;
  readonly Plans?: readonly PlanNode[];
  readonly [detail: string]: unknown;
}

export const USES = ['equal', 'range', 'join', 'order'] as const;

/** One mention of a table in a plan, and what the plan does with its columns. */
export interface Scan extends Record<(typeof USES)[number], string[]> {
  readonly schema: string;
  readonly table: string;
}

const CONDITIONS = ['Filter', 'Index Cond', 'Recheck Cond', 'Hash Cond', 'Merge Cond', 'Join Filter'];
const RANGE_OPERATORS = ['<', '<=', '>', '>='];

export function nodesOf(plan: PlanNode): PlanNode[] {
  return [plan, ...(plan.Plans ?? []).flatMap(nodesOf)];
}

/**
 * The conditions are taken from the plan and not from the statement, since there the server has already resolved
 * names, expanded views and row policies, and carried equalities across joins.
 */
export function scansOf(plan: PlanNode): Scan[] {
  const nodes = nodesOf(plan);
  const scans = new Map<string, Scan>();
  for (const { Alias: alias, Schema: schema, 'Relation Name': table } of nodes) {
    if (alias && schema && table) scans.set(alias, { schema, table, equal: [], range: [], join: [], order: [] });
  }
  // Above its partitions, a table goes by the alias that theirs are numbered from.
  const partitionsOf = (alias: string): Scan[] =>
    [...scans].flatMap(([name, scan]) => (name.replace(/_\d+$/, '') === alias ? [scan] : []));
  const note = (use: (typeof USES)[number], node: Node | undefined): void => {
    const [alias = '', column] = namesOf(columnOf(node));
    const own = scans.get(alias);
    for (const scan of own ? [own] : partitionsOf(alias)) {
      if (column && !scan[use].includes(column)) scan[use].push(column);
    }
  };

  for (const node of nodes) {
    for (const condition of CONDITIONS.flatMap((key) => node[key] ?? [])) {
      const tree = parseFragment('select where', condition);
      for (const { arg, nulltesttype } of findAll('NullTest', tree)) if (nulltesttype === 'IS_NULL') note('equal', arg);
      for (const { name, lexpr, rexpr } of findAll('A_Expr', tree)) {
        const operator = namesOf(name).at(-1) ?? '';
        const noteSide = (side: Node | undefined, other: Node | undefined): void => {
          const others = findAll('ColumnRef', other).map(({ fields }) => namesOf(fields)[0]);
          if (others.includes(namesOf(columnOf(side))[0])) return;
          if (operator === '=') note(others.length > 0 ? 'join' : 'equal', side);
          if (RANGE_OPERATORS.includes(operator)) note('range', side);
        };
        noteSide(lexpr, rexpr);
        noteSide(rexpr, lexpr);
      }
    }
    for (const key of [node['Sort Key'] ?? []].flat()) {
      for (const { node: sorted } of findAll('SortBy', parseFragment('select order by', key))) note('order', sorted);
    }
    // An index answers min() and max() from one of its ends.
    for (const output of node['Node Type'] === 'Aggregate' ? [node.Output ?? []].flat() : []) {
      for (const { funcname, args } of findAll('FuncCall', parseFragment('select', output))) {
        if (['min', 'max'].includes(namesOf(funcname).join())) note('order', args?.[0]);
      }
    }
  }
  return [...scans.values()];
}

/** A varchar is compared as text, which its index still serves. Whether another cast is served, the planner says. */
function columnOf(node: Node | undefined): Node[] | undefined {
  const cast = as('TypeCast', node);
  return cast ? columnOf(cast.arg) : as('ColumnRef', node)?.fields;
}

/** EXPLAIN writes SQL, but for how it refers to subplans. */
function parseFragment(lead: string, fragment: unknown): unknown {
  const sql = String(fragment)
    .replace(/(alternatives: SubPlan \d+ or )?(hashed |rescan )?(Sub|Init)Plan \d+/g, '$$0')
    .replace(/\((ANY|ALL) \(/g, '((')
    .replace(/(EXISTS|ARRAY)\(\$0\)/g, '$$0');
  try {
    return parseSync(`${lead} ${sql}`).stmts;
  } catch {
    return undefined;
  }
}
