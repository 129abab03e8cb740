import { APP_ROLE, EXTENSION_SCHEMA } from '../../lib/api/v1/cluster/access-names';
import { SUPERUSER } from '../postgres/config/settings';
import type { Session } from '../postgres/sql/session';

const OWNER = `'${SUPERUSER}'::regrole`;
/** The objects that initdb creates have lower OIDs. */
const FIRST_USER_OID = 16384;

// REASSIGN OWNED refuses the superuser that initdb created, so each object is altered by itself. Members of an
// extension keep their owner. An object that is part of another, such as a column's sequence, changes owner with its
// parent.
const ALTER_OWNER_STATEMENTS = `
  select format('alter %s %s owner to ${APP_ROLE}', kind, (pg_identify_object(catalog, oid, 0)).identity) as statement
  from (
    select 'pg_database'::regclass, oid, 'database' from pg_database where datdba = ${OWNER} and datname = current_database()
    union all select 'pg_namespace'::regclass, oid, 'schema' from pg_namespace where nspowner = ${OWNER} and nspname !~ '^pg_'
      and not (nspname = '${EXTENSION_SCHEMA}' and has_schema_privilege('public', oid, 'usage'))
    union all select 'pg_class'::regclass, oid, case relkind when 'S' then 'sequence' else 'table' end from pg_class
      where relowner = ${OWNER} and relkind in ('r', 'p', 'v', 'm', 'f', 'S')
    union all select 'pg_type'::regclass, t.oid, 'type' from pg_type t left join pg_class c on c.oid = typrelid
      where typowner = ${OWNER} and (typtype in ('e', 'd', 'r') or relkind = 'c')
    union all select 'pg_proc'::regclass, oid, 'routine' from pg_proc where proowner = ${OWNER}
    union all select 'pg_largeobject'::regclass, oid, 'large object' from pg_largeobject_metadata where lomowner = ${OWNER}
  ) as owned (catalog, oid, kind)
  where (oid >= ${FIRST_USER_OID} or kind = 'large object') and not exists (
    select from pg_depend where classid = catalog and objid = owned.oid and objsubid = 0
      and (deptype in ('e', 'i') or deptype = 'a' and kind = 'sequence'))`;

/**
 * Gives the superuser's objects to the role `app`, and returns whether there were any. No client can log in as the
 * superuser, so these objects would otherwise be out of reach.
 */
export async function reassignToApp(session: Session, signal: AbortSignal): Promise<boolean> {
  const rows = await session.query<{ statement: string }>(ALTER_OWNER_STATEMENTS, signal);
  for (const { statement } of rows) await session.query(statement, signal);
  return rows.length > 0;
}
