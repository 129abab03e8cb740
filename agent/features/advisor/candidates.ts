import type { Scan } from './plan-scans';
import type { Write } from './statement';
import type { Column, Leaf, Table } from './tables';

/** An index that might help. */
export interface Candidate {
  readonly table: Table;
  readonly columns: readonly string[];
  /** The parts of the table that lack it. */
  readonly leaves: readonly Leaf[];
}

/** Of each use in one scan, only so many columns are combined. */
const MOST_COLUMNS = 4;
const MOST_KEYS = 3;
/** HypoPG has room for about 2,500 indexes at once. */
const MOST_LEAVES = 200;
/** What adding one entry to a B-tree takes, with its WAL. */
const ENTRY_MS = 0.01;
/** A B-tree refuses an entry of over 2,704 bytes, with its header and padding. */
const LONGEST_KEY = 2600;

const columnOf = (table: Table, column: string): Column | undefined =>
  table.columns.find(({ name }) => name === column);

export function tableOf({ schema, table }: Scan, tables: readonly Table[]): Table | undefined {
  return tables.find(({ leaves }) => leaves.some((leaf) => leaf.schema === schema && leaf.name === table));
}

/** Each column alone, and those compared for equality followed by one that is ranged over, sorted by or joined. */
export function candidatesOf(scan: Scan, table: Table): Candidate[] {
  const usable = (columns: string[]): string[] =>
    columns.filter((column) => columnOf(table, column)).slice(0, MOST_COLUMNS);
  const [equal, range, join, order] = [usable(scan.equal), usable(scan.range), usable(scan.join), usable(scan.order)];
  const heads = [...[...equal, ...join].map((column) => [column]), equal, join];
  const tails = [...[...equal, ...join, ...range].map((column) => [column]), order.slice(0, 1), order];
  const lists = [[], ...heads].flatMap((head) => [[], ...tails].map((tail) => [...head, ...tail]));
  const keys = lists.map((list) => [...new Set(list)].slice(0, MOST_KEYS)).filter(({ length }) => length > 0);
  return [...new Map(keys.map((columns) => [JSON.stringify(columns), columns])).values()]
    .map((columns) => ({ table, columns, leaves: table.leaves.filter((leaf) => !covers(leaf, columns)) }))
    .filter(({ leaves }) => leaves.length > 0 && leaves.length <= MOST_LEAVES);
}

/** Whether every row that the table can take fits into an index on these columns. If not, the index fails its write. */
export function takesEveryRow({ table, columns }: Pick<Candidate, 'table' | 'columns'>): boolean {
  return columns.reduce((sum, column) => sum + (columnOf(table, column)?.mostBytes ?? Infinity), 0) <= LONGEST_KEY;
}

export function covers({ indexes }: Leaf, columns: readonly string[]): boolean {
  return indexes.some((index) => columns.every((column, at) => index[at] === column));
}

/** Such as `public.orders (customer_id, "Placed")`. */
export function definitionOf({ table, columns }: Candidate, on: Pick<Leaf, 'sql'> = table): string {
  return `${on.sql} (${columns.map((column) => columnOf(table, column)?.sql).join(', ')})`;
}

/** The time that the index would have added to these writes. */
export function upkeepMs({ table, columns }: Candidate, writes: readonly (Write & { rows: number })[]): number {
  const others = Math.max(0, ...table.leaves.map(({ indexCount }) => indexCount));
  const entriesPerRow = (write: Write): number => {
    if (!write.columns) return 1;
    // An update that changes an indexed column cannot be heap-only, and so gets an entry in every index.
    const changesKey = write.columns.some((column) => columns.includes(column));
    return changesKey ? 1 + others * (1 - table.coldUpdates) : table.coldUpdates;
  };
  return writes
    .filter((write) =>
      [table, ...table.leaves].some(({ schema, name }) => name === write.table && schema === (write.schema ?? schema)),
    )
    .reduce((sum, write) => sum + write.rows * entriesPerRow(write) * ENTRY_MS, 0);
}
