import type { Scan } from './plan-scans';
import type { Write } from './statement';
import type { Column, LeafTable, Table } from './tables';

/** An index that might help. */
export interface Candidate {
  readonly table: Table;
  readonly columns: readonly string[];
  /** The leaf tables that do not have this index yet. */
  readonly leaves: readonly LeafTable[];
}

/** For each kind of use in one scan, at most this many columns are combined. */
const MAX_COLUMNS_PER_USE = 4;
const MAX_KEY_COLUMNS = 3;
/** HypoPG has room for about 2,500 indexes at once. */
const MAX_LEAVES = 200;
/** The time that adding one entry to a B-tree takes, including its WAL. */
const ENTRY_MS = 0.01;
/** A B-tree refuses an entry of over 2,704 bytes, which includes the entry's header and padding. */
const MAX_KEY_BYTES = 2600;

const findColumn = (table: Table, column: string): Column | undefined =>
  table.columns.find(({ name }) => name === column);

export function findScannedTable({ schema, table }: Scan, tables: readonly Table[]): Table | undefined {
  return tables.find(({ leaves }) => leaves.some((leaf) => leaf.schema === schema && leaf.name === table));
}

/**
 * Lists the indexes that could serve a scan: each column alone, and the columns that are compared for equality followed
 * by a column that is used in a range, a sort or a join.
 */
export function listCandidates(scan: Scan, table: Table): Candidate[] {
  const pickIndexable = (columns: string[]): string[] =>
    columns.filter((column) => findColumn(table, column)).slice(0, MAX_COLUMNS_PER_USE);
  const equal = pickIndexable(scan.equal);
  const range = pickIndexable(scan.range);
  const join = pickIndexable(scan.join);
  const order = pickIndexable(scan.order);
  const prefixes = [...[...equal, ...join].map((column) => [column]), equal, join];
  const suffixes = [...[...equal, ...join, ...range].map((column) => [column]), order.slice(0, 1), order];
  const lists = [[], ...prefixes].flatMap((prefix) => [[], ...suffixes].map((suffix) => [...prefix, ...suffix]));
  const keys = lists.map((list) => [...new Set(list)].slice(0, MAX_KEY_COLUMNS)).filter(({ length }) => length > 0);
  return [...new Map(keys.map((columns) => [JSON.stringify(columns), columns])).values()]
    .map((columns) => ({ table, columns, leaves: table.leaves.filter((leaf) => !hasCoveringIndex(leaf, columns)) }))
    .filter(({ leaves }) => leaves.length > 0 && leaves.length <= MAX_LEAVES);
}

/**
 * Whether every row that the table allows fits into an index on these columns. Writing a row that does not fit fails.
 */
export function fitsEveryRow({ table, columns }: Pick<Candidate, 'table' | 'columns'>): boolean {
  return columns.reduce((sum, column) => sum + (findColumn(table, column)?.maxBytes ?? Infinity), 0) <= MAX_KEY_BYTES;
}

export function hasCoveringIndex({ indexes }: LeafTable, columns: readonly string[]): boolean {
  return indexes.some((index) => columns.every((column, position) => index[position] === column));
}

/** Formats what follows `CREATE INDEX ON`, such as `public.orders (customer_id, "Placed")`. */
export function formatIndexTarget({ table, columns }: Candidate, on: Pick<LeafTable, 'sql'> = table): string {
  return `${on.sql} (${columns.map((column) => findColumn(table, column)?.sql).join(', ')})`;
}

/** Estimates the time that the index would have added to these writes. */
export function estimateWriteCostMs(
  { table, columns }: Candidate,
  writes: readonly (Write & { rows: number })[],
): number {
  const existingIndexCount = Math.max(0, ...table.leaves.map(({ indexCount }) => indexCount));
  const entriesPerRow = (write: Write): number => {
    if (!write.columns) return 1;
    // An update that changes an indexed column cannot be heap-only, and so gets an entry in every index.
    const changesKey = write.columns.some((column) => columns.includes(column));
    return changesKey ? 1 + existingIndexCount * (1 - table.nonHotUpdateRatio) : table.nonHotUpdateRatio;
  };
  return writes
    .filter((write) =>
      [table, ...table.leaves].some(({ schema, name }) => name === write.table && schema === (write.schema ?? schema)),
    )
    .reduce((sum, write) => sum + write.rows * entriesPerRow(write) * ENTRY_MS, 0);
}
