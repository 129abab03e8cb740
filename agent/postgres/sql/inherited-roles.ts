import { escapeIdentifier as quoted, escapeLiteral as literal } from 'pg';
import { alternateLogin, APP_ROLE } from '../../../lib/api/v1/cluster/access-names';
import type { InstanceConfig } from '../../../lib/api/wire/instance-config';
import { SUPERUSER } from '../config/settings';
import type { Session } from './session';

/** The OID of the role that initdb makes. */
const INSTALL_USER_OID = 10;

/** The role that was called `postgres` in data whose first superuser had another name. */
export const FORMER_SUPERUSER = 'howdah_former_postgres';

// ALTER ROLE cannot rename the session's own user. The former role stays a superuser, since the sessions that every
// member's agent has open are still its own. The agent logs in as the install user from now on, so its settings go.
const RENAME_STATEMENTS = `
  update pg_authid set rolname = '${FORMER_SUPERUSER}', rolcanlogin = false, rolpassword = null
    where rolname = '${SUPERUSER}';
  update pg_authid set rolname = '${SUPERUSER}', rolsuper = true, rolcanlogin = true, rolpassword = null
    where oid = ${INSTALL_USER_OID};
  delete from pg_db_role_setting where setrole = ${INSTALL_USER_OID}`;

/**
 * pg_upgrade works only as the role that initdb made. A cluster that began as a copy of another server may have that
 * under another name, so it is given the name that Howdah logs in with. Returns its earlier name, if that has changed.
 */
export async function nameInstallUser(session: Session, signal: AbortSignal): Promise<string | undefined> {
  const { name } = await session.row<{ name: string }>(`select pg_get_userbyid(${INSTALL_USER_OID}) as name`, signal);
  if (name === SUPERUSER) return undefined;
  await session.query(RENAME_STATEMENTS, signal);
  return name;
}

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

/** Its members are the logins that Howdah has opened, and so the ones that it closes when they leave the spec. */
export const LOGIN_MARK = 'howdah_login';

type ClusterAccess = Pick<InstanceConfig, 'clusterUid' | 'access'>;

/** The logins that a spec has opened, here or in the source, and that this cluster's spec does not list. */
export async function findUndeclaredLogins(
  session: Session,
  { access }: ClusterAccess,
  signal: AbortSignal,
): Promise<string[]> {
  const roles = [APP_ROLE, ...(access?.roles.map(({ name }) => name) ?? [])];
  const text = `
    select rolname as name from pg_roles
    where oid in (select member from pg_auth_members where roleid = to_regrole('${LOGIN_MARK}')) and rolname <> all($1)
    order by 1`;
  const values = [roles.flatMap((name) => [name, alternateLogin(name)])];
  return (await session.query<{ name: string }>({ text, values }, signal)).map(({ name }) => name);
}

/**
 * Makes ordinary roles of the logins that only the source's spec has declared, which would otherwise be closed as if
 * this spec had removed them. Returns their names.
 *
 * Each member of a promoted standby cluster calls it when it first becomes the primary. A comment in the database makes
 * all calls but the first do nothing, so a role that this cluster has declared and removed since is still closed.
 */
export async function keepInheritedLogins(
  session: Session,
  owner: ClusterAccess,
  signal: AbortSignal,
): Promise<string[]> {
  const comment = `The logins that the cluster ${owner.clusterUid} has opened.`;
  const find = `select shobj_description(oid, 'pg_authid') as comment from pg_roles where rolname = '${LOGIN_MARK}'`;
  const [mark] = await session.query<{ comment: string | null }>(find, signal);
  if (mark?.comment === comment) return [];
  const names = await findUndeclaredLogins(session, owner, signal);
  const statements = [
    ...(mark ? [] : [`create role ${LOGIN_MARK}`]),
    ...names.map((name) => `revoke ${LOGIN_MARK} from ${quoted(name)}`),
    `comment on role ${LOGIN_MARK} is ${literal(comment)}`,
  ];
  await session.query(statements.join(';\n'), signal);
  return names;
}
