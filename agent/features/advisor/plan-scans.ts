import { type Node, parseSync } from 'libpg-query';
import { asNode, findAll, getNameParts } from './parse-tree';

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

export const COLUMN_USES = ['equal', 'range', 'join', 'order'] as const;

/** One mention of a table in a plan, and what the plan does with its columns. */
export interface Scan extends Record<(typeof COLUMN_USES)[number], string[]> {
  readonly schema: string;
  readonly table: string;
}

const CONDITIONS = ['Filter', 'Index Cond', 'Recheck Cond', 'Hash Cond', 'Merge Cond', 'Join Filter'];
const RANGE_OPERATORS = ['<', '<=', '>', '>='];

export function flattenPlan(plan: PlanNode): PlanNode[] {
  return [plan, ...(plan.Plans ?? []).flatMap(flattenPlan)];
}

/**
 * Lists the tables that a plan scans, and how it uses their columns. The conditions are taken from the plan and not
 * from the statement, since in the plan the server has already resolved names, expanded views and row policies, and
 * carried equalities across joins.
 */
export function listScans(plan: PlanNode): Scan[] {
  const nodes = flattenPlan(plan);
  const scans = new Map<string, Scan>();
  for (const { Alias: alias, Schema: schema, 'Relation Name': table } of nodes) {
    if (alias && schema && table) scans.set(alias, { schema, table, equal: [], range: [], join: [], order: [] });
  }
  // In the nodes above its partitions, a table has an alias such as `t`, while the partitions have `t_1`, `t_2` and so
  // on.
  const findPartitionScans = (alias: string): Scan[] =>
    [...scans].flatMap(([name, scan]) => (name.replace(/_\d+$/, '') === alias ? [scan] : []));
  const recordUse = (use: (typeof COLUMN_USES)[number], node: Node | undefined): void => {
    const [alias = '', column] = getNameParts(findColumnRef(node));
    const tableScan = scans.get(alias);
    for (const scan of tableScan ? [tableScan] : findPartitionScans(alias)) {
      if (column && !scan[use].includes(column)) scan[use].push(column);
    }
  };

  for (const node of nodes) {
    for (const condition of CONDITIONS.flatMap((key) => node[key] ?? [])) {
      const tree = parseFragment('select where', condition);
      for (const { arg, nulltesttype } of findAll('NullTest', tree))
        if (nulltesttype === 'IS_NULL') recordUse('equal', arg);
      for (const { name, lexpr, rexpr } of findAll('A_Expr', tree)) {
        const operator = getNameParts(name).at(-1) ?? '';
        const recordOperand = (side: Node | undefined, other: Node | undefined): void => {
          const otherAliases = findAll('ColumnRef', other).map(({ fields }) => getNameParts(fields)[0]);
          if (otherAliases.includes(getNameParts(findColumnRef(side))[0])) return;
          if (operator === '=') recordUse(otherAliases.length > 0 ? 'join' : 'equal', side);
          if (RANGE_OPERATORS.includes(operator)) recordUse('range', side);
        };
        recordOperand(lexpr, rexpr);
        recordOperand(rexpr, lexpr);
      }
    }
    for (const key of [node['Sort Key'] ?? []].flat()) {
      for (const { node: sorted } of findAll('SortBy', parseFragment('select order by', key)))
        recordUse('order', sorted);
    }
    // An index answers min() and max() from one of its ends.
    for (const output of node['Node Type'] === 'Aggregate' ? [node.Output ?? []].flat() : []) {
      for (const { funcname, args } of findAll('FuncCall', parseFragment('select', output))) {
        if (['min', 'max'].includes(getNameParts(funcname).join())) recordUse('order', args?.[0]);
      }
    }
  }
  return [...scans.values()];
}

/**
 * Returns the name of the column that a node refers to, looking through casts. A varchar is compared as text, which its
 * index still serves. The planner decides later whether an index serves any other cast.
 */
function findColumnRef(node: Node | undefined): Node[] | undefined {
  const cast = asNode('TypeCast', node);
  return cast ? findColumnRef(cast.arg) : asNode('ColumnRef', node)?.fields;
}

/** Parses an expression from a plan. EXPLAIN writes valid SQL except for references to subplans, which are replaced. */
function parseFragment(prefix: string, fragment: unknown): unknown {
  const sql = String(fragment)
    .replace(/(alternatives: SubPlan \d+ or )?(hashed |rescan )?(Sub|Init)Plan \d+/g, '$$0')
    .replace(/\((ANY|ALL) \(/g, '((')
    .replace(/(EXISTS|ARRAY)\(\$0\)/g, '$$0');
  try {
    return parseSync(`${prefix} ${sql}`).stmts;
  } catch {
    return undefined;
  }
}
