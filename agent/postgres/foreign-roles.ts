import { FORMER_SUPERUSER } from './install-user';
import type { Session } from './session';
import { SUPERUSER } from './settings';

/** Whoever is a member of these can become the superuser. */
export const NEVER_GRANTED = [
  SUPERUSER,
  FORMER_SUPERUSER,
  'pg_execute_server_program',
  'pg_read_server_files',
  'pg_write_server_files',
];

// Before version 16, a role that may create roles may grant itself those above. The role that initdb made stays a
// superuser whatever its name, so it loses its login. So does the one that an upgrade has put out of its place.
const DEMOTION_STATEMENTS_QUERY = `
  with version as (select current_setting('server_version_num')::int < 160000 as old)
  select rolname as role, format('alter role %I %s', rolname, case when oid = 10 or rolname = '${FORMER_SUPERUSER}' then 'nologin'
    else 'nosuperuser noreplication' || case when old then ' nocreaterole' else '' end end) as statement
  from pg_roles, version where rolname <> '${SUPERUSER}' and (rolsuper or rolreplication or rolcreaterole and old)
  union all
  select pg_get_userbyid(member), format('revoke %s from %s%s', roleid::regrole, member::regrole,
    case when old then '' else format(' granted by %s cascade', grantor::regrole) end)
  from pg_auth_members, version
  where member <> '${SUPERUSER}'::regrole
    and (roleid = 10 or pg_get_userbyid(roleid) in (${NEVER_GRANTED.map((name) => `'${name}'`).join(', ')}))
  order by 1`;

/** Leaves no role that came from another server a way to be the superuser. Returns those that it has changed. */
export async function demoteForeignRoles(session: Session, signal: AbortSignal): Promise<string[]> {
  const rows = await session.query<{ role: string; statement: string }>(DEMOTION_STATEMENTS_QUERY, signal);
  for (const { statement } of rows) await session.query(statement, signal);
  return [...new Set(rows.map(({ role }) => role))];
}
