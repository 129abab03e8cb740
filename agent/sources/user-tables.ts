import type { Session } from '../postgres/sql/session';

/**
 * Lists users' tables. Tables of extensions are left out, since an extension fills them itself and pg_dump skips them.
 */
export const USER_TABLES = `
  select format('%I.%I', nspname, relname) as name, relpersistence = 'u' and pg_is_in_recovery() as unreadable
  from pg_class c join pg_namespace n on n.oid = relnamespace
  where relkind = 'r' and relpersistence <> 't' and nspname !~ '^pg_' and nspname <> 'information_schema'
    and not exists (select from pg_depend where classid = 'pg_class'::regclass and objid = c.oid and deptype = 'e')
  order by 1`;

/** Whether the database has any user's table. The tables that Howdah's own agents keep in a source do not count. */
export async function hasTables(session: Session, signal: AbortSignal): Promise<boolean> {
  const query = `select from (${USER_TABLES}) tables where name not in ('howdah.advisor_indexes', 'howdah.collation_versions') limit 1`;
  return (await session.query(query, signal)).length > 0;
}
