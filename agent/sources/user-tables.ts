import type { Session } from '../postgres/sql/session';

/** An extension fills its own tables, and pg_dump leaves them out. */
export const TABLES = `
  select format('%I.%I', nspname, relname) as name, relpersistence = 'u' and pg_is_in_recovery() as unreadable
  from pg_class c join pg_namespace n on n.oid = relnamespace
  where relkind = 'r' and relpersistence <> 't' and nspname !~ '^pg_' and nspname <> 'information_schema'
    and not exists (select from pg_depend where classid = 'pg_class'::regclass and objid = c.oid and deptype = 'e')
  order by 1`;

/** The tables that Howdah's own agents keep in a source do not count. */
export async function hasTables(session: Session, signal: AbortSignal): Promise<boolean> {
  const query = `select from (${TABLES}) tables where name not in ('howdah.advisor_indexes', 'howdah.collation_versions') limit 1`;
  return (await session.query(query, signal)).length > 0;
}
