import type { Session } from '../../postgres/sql/session';

// Reads a database's collations from its catalog. These queries call only PostgreSQL's own functions, and read an
// index's expressions as text without running them.

export type Provider = 'libc' | 'icu';

/** For each provider, a text that changes with the library. It is null if the library has no version, or is missing. */
export type LibraryVersions = Record<Provider, string | null>;

export interface IndexFile {
  readonly oid: number;
  /** Changes whenever the index is built again. */
  readonly filenode: number;
  /** The quoted name with its schema. */
  readonly name: string;
}

export interface Collation {
  /** The quoted name with its schema, or null for the database's default collation. */
  readonly name: string | null;
  readonly provider: Provider;
  readonly locale: string;
  /** The version that PostgreSQL has recorded in its catalog, if any. */
  readonly catalogVersion: string | null;
  readonly version: string | null;
  readonly indexes: readonly IndexFile[];
}

export interface DatabaseCollations {
  /**
   * The default collation, and each collation that an index uses. Collations that depend on no library are left out.
   */
  readonly collations: readonly Collation[];
  readonly libraries: LibraryVersions;
  /** Whether the database's catalog was created with other libraries than the server runs on. */
  readonly librariesChanged: boolean;
}

const DEFAULT_COLLATION_OID = 100;
/** The OIDs of `texteq`, `textne`, `bpchareq` and `bpcharne`. */
const EQUALITY_FUNCTION_OIDS = '67|157|1048|1053';
const CODE_POINT_LOCALES = '^(C|POSIX|C[.].*)$';

/** `ordering` is false where only equality counts, which a deterministic collation decides by comparing bytes. */
const INDEX_USES = String.raw`
  select indexrelid, key.collid, amname <> 'hash' and opcname !~ '_pattern_ops$' as ordering
  from pg_index, unnest(indcollation::oid[], indclass::oid[]) as key (collid, opclass)
    join pg_opclass o on o.oid = opclass join pg_am m on m.oid = opcmethod
  where key.collid <> 0
  union all
  select indexrelid, collid::oid, node[1] !~ ':opfuncid (${EQUALITY_FUNCTION_OIDS}) '
  from pg_index, regexp_matches(concat(indexprs, indpred), '([^{}]*):inputcollids? (?:\(o )?(\d+(?: \d+)*)', 'g') node,
    regexp_split_to_table(node[2], ' ') collid
  union all
  -- Keys with no collation of their own that hold text: jsonb, ranges and composite types.
  select c.oid, inside.collid, true
  from pg_class c join pg_am m on m.oid = relam join pg_index on indexrelid = c.oid
    join pg_attribute a on attrelid = c.oid and attnum <= indnkeyatts join pg_type t on t.oid = atttypid,
    lateral (
      select ${DEFAULT_COLLATION_OID}::oid where amname = 'btree' and 'jsonb'::regtype in (t.oid, typbasetype)
      union all select rngcollation from pg_range where rngtypid = t.oid
      union all select attcollation from pg_attribute where attrelid = typrelid) as inside (collid)
  where amname <> 'hash'`;

// The columns differ between the versions of PostgreSQL, so the rows are read as JSON.
const buildCollationsQuery = (major: number): string => `
  with uses as materialized (${INDEX_USES}),
  known as (
    select c.oid, format('%I.%I', nspname, collname) as name, collprovider::text as provider,
      coalesce(j->>'colllocale', j->>'colliculocale', j->>'collcollate') as locale, collversion as noted,
      collisdeterministic as deterministic
    from pg_collation c join pg_namespace n on n.oid = collnamespace, to_jsonb(c) j
    where c.oid in (select collid from uses) and c.oid <> ${DEFAULT_COLLATION_OID}
    union all
    select ${DEFAULT_COLLATION_OID}, null, coalesce(j->>'datlocprovider', 'c'),
      coalesce(j->>'datlocale', j->>'daticulocale', j->>'datcollate'), j->>'datcollversion', true
    from pg_database d, to_jsonb(d) j where datname = current_database())
  select name, case provider when 'i' then 'icu' else 'libc' end as provider, locale, noted as "catalogVersion",
    case when provider <> 'i' then $1 when name is not null then pg_collation_actual_version(k.oid)
      ${major >= 15 ? 'else pg_database_collation_actual_version((select oid from pg_database where datname = current_database()))' : ''}
    end as version,
    coalesce((
      select json_agg(json_build_object(
        'oid', c.oid::int8, 'filenode', relfilenode::int8, 'name', format('%I.%I', nspname, relname)) order by c.oid)
      from pg_class c join pg_index on indexrelid = c.oid join pg_namespace n on n.oid = relnamespace
      where relkind = 'i' and relpersistence <> 't' and indisready
        and c.oid in (select indexrelid from uses where collid = k.oid and (ordering or not deterministic))), '[]')
      as indexes
  from known k
  where provider = 'i' or (provider = 'c' and locale !~* '${CODE_POINT_LOCALES}')
  order by name nulls first`;

// Two collations are sampled. The root collation's version follows Unicode's rules, and the version of a tailored
// collation also follows ICU's locale data.
const LIBRARIES = `
  select string_agg(actual, ' ' order by collname) as icu,
    coalesce(bool_or(collversion is distinct from actual), false) or exists (
      select from pg_collation
      where collnamespace = 'pg_catalog'::regnamespace and collprovider = 'c' and collversion is not null
        and collcollate !~* '${CODE_POINT_LOCALES}' and collversion is distinct from $1) as changed
  from (select collname, collversion, pg_collation_actual_version(oid) as actual from pg_collation
    where collnamespace = 'pg_catalog'::regnamespace and collname in ('und-x-icu', 'sv-x-icu')) samples`;

/** @param libc The version of the server's C library. */
export async function readCollations(
  session: Session,
  major: number,
  libc: string | null,
  signal: AbortSignal,
): Promise<DatabaseCollations> {
  const values = [libc];
  // The planner overrates these queries, and compiling them would take far longer than running them.
  await session.query('set jit = off', signal);
  const collations = await session.query<Collation>({ text: buildCollationsQuery(major), values }, signal);
  const found = await session.row<{ icu: string | null; changed: boolean }>({ text: LIBRARIES, values }, signal);
  return { collations, libraries: { libc, icu: found.icu }, librariesChanged: found.changed };
}
