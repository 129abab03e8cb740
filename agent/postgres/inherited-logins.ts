import { escapeIdentifier as quoted, escapeLiteral as literal } from 'pg';
import { alternateLogin, APP_ROLE } from '../../lib/api/v1/cluster/access-names';
import type { InstanceConfig } from '../../lib/api/wire/instance-config';
import type { Session } from './session';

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
