import type { Session } from '../../postgres/sql/session';

/** A table that holds rows: an ordinary one, a partition, or a materialized view. */
export interface LeafTable {
  readonly schema: string;
  readonly name: string;
  /** The schema and the name, quoted as in SQL. */
  readonly sql: string;
  /** The key columns of each valid B-tree that is not partial. */
  readonly indexes: readonly (readonly (string | null)[])[];
  readonly indexCount: number;
}

export interface Column {
  readonly name: string;
  readonly sql: string;
  /** The largest size of a value, if the column's type sets a limit. */
  readonly maxBytes: number | null;
}

export interface Table {
  readonly schema: string;
  readonly name: string;
  readonly sql: string;
  readonly partitioned: boolean;
  /** The table itself, or its partitions. */
  readonly leaves: readonly LeafTable[];
  /** The columns that the advisor may index. */
  readonly columns: readonly Column[];
  /** The share of the table's updates that were not heap-only, and so had to write to its indexes. */
  readonly nonHotUpdateRatio: number;
}

/** A B-tree refuses a row whose entry is over about 2,700 bytes, so columns that tend to be long are left alone. */
const MAX_AVERAGE_COLUMN_BYTES = 128;

// A type's modifier is its length plus 4, and for numeric, has the precision in its upper half.
const MAX_VALUE_BYTES = `case when typlen > 0 then typlen
  when base in ('inet'::regtype, 'cidr'::regtype) then 24
  when modifier < 4 then null
  when base = 'numeric'::regtype then 12 + (modifier >> 16) / 2
  when base in ('varchar'::regtype, 'bpchar'::regtype)
    then 4 + (modifier - 4) * pg_encoding_max_length(pg_char_to_encoding(getdatabaseencoding())) end`;

// This query avoids pg_partition_tree, which would lock the tables.
const TABLES = `
  with family as (
    select c.oid, coalesce(pg_partition_root(c.oid)::oid, c.oid) as root, nspname, relname, relkind
    from pg_class c join pg_namespace n on n.oid = relnamespace
    where relkind in ('r', 'm', 'p') and relpersistence <> 't' and nspname !~ '^(pg_|information_schema$)'
  ), wanted as (select distinct root from family join unnest($1::name[], $2::name[]) s(nspname, relname) using (nspname, relname))
  select t.nspname as schema, t.relname as name, format('%I.%I', t.nspname, t.relname) as sql,
    t.relkind = 'p' as partitioned, leaves, "nonHotUpdateRatio",
    (select coalesce(json_agg(json_build_object('name', attname, 'sql', quote_ident(attname), 'maxBytes', ${MAX_VALUE_BYTES})), '[]')
      from pg_attribute a join pg_type y on y.oid = atttypid,
        lateral (select coalesce(nullif(typbasetype, 0), y.oid) as base, greatest(atttypmod, typtypmod) as modifier) declared
      where attrelid = t.oid and attnum > 0 and not attisdropped and attgenerated <> 'v'
        and typcategory <> 'A' and typname not in ('jsonb', 'tsvector')
        and not exists (select from pg_statistic where starelid = t.oid and staattnum = attnum and stawidth > ${MAX_AVERAGE_COLUMN_BYTES})
    ) as columns
  from wanted join family t on t.oid = wanted.root, lateral (
    select coalesce(json_agg(json_build_object('schema', nspname, 'name', relname, 'sql', format('%I.%I', nspname, relname),
        'indexCount', (select count(*) from pg_index where indrelid = l.oid),
        'indexes', array(
          select (select json_agg((select attname from pg_attribute where attrelid = l.oid and attnum = indkey[k]) order by k)
            from generate_series(0, indnkeyatts - 1) k)
          from pg_index join pg_class i on i.oid = indexrelid join pg_am m on m.oid = i.relam
          where indrelid = l.oid and indisvalid and indpred is null and amname = 'btree')) order by l.oid), '[]') as leaves,
      coalesce(1 - sum(pg_stat_get_tuples_hot_updated(l.oid)) / nullif(sum(pg_stat_get_tuples_updated(l.oid)), 0), 1)::float8
        as "nonHotUpdateRatio"
    from family l where l.root = t.oid and relkind <> 'p') parts`;

// The most specific setting wins, as at a login.
const SEARCH_PATH = `
  select (select substr(setting, 13) from pg_db_role_setting, unnest(setconfig) setting
      where setrole in (0, r.oid) and setdatabase in (0, (select oid from pg_database where datname = current_database()))
        and setting like 'search\\_path=%' order by setrole <> 0 desc, setdatabase <> 0 desc limit 1) as path,
    array(select distinct quote_ident(nspname) from pg_class c join pg_namespace n on n.oid = relnamespace
      where relname = any($2) and nspowner = r.oid
        and not exists (select from pg_class o where o.relname = c.relname and o.oid <> c.oid)) as homes
  from pg_roles r where rolname = $1`;

/** Reads the named tables. For a partition it reads the root table instead. System tables are left out. */
export function readTables(
  session: Session,
  named: readonly { schema: string; table: string }[],
  signal: AbortSignal,
): Promise<Table[]> {
  const values = [named.map(({ schema }) => schema), named.map(({ table }) => table)];
  return session.query<Table>({ text: TABLES, values }, signal);
}

/**
 * Reads the `search_path` that a role logs in with. A path that a session sets is not recorded anywhere. So if only one
 * table has a given name, and the role owns that table's schema, the schema is appended to the path.
 */
export async function readSearchPath(
  session: Session,
  { role, tables, defaultSearchPath }: { role: string; tables: readonly string[]; defaultSearchPath: string },
  signal: AbortSignal,
): Promise<string> {
  type Row = { path: string | null; homes: string[] };
  const [row] = await session.query<Row>({ text: SEARCH_PATH, values: [role, tables] }, signal);
  return [row?.path ?? defaultSearchPath, ...(row?.homes ?? [])].filter((part) => part.trim() !== '').join(', ');
}
