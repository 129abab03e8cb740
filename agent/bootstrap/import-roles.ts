import { escapeIdentifier, escapeLiteral } from 'pg';
import { SUPERUSER } from '../postgres/config/settings';
import { SUPERUSER_EQUIVALENT_ROLES } from '../postgres/sql/inherited-roles';
import type { Session } from '../postgres/sql/session';

export interface SourceRole {
  readonly name: string;
  readonly superuser: boolean;
  readonly replication: boolean;
  readonly inherit: boolean;
  readonly createrole: boolean;
  readonly createdb: boolean;
  readonly login: boolean;
  readonly bypassrls: boolean;
  readonly connectionLimit: number;
  readonly validUntil: string | null;
  /** The stored password hash. It is null if the role has none, or if the source's login may not read it. */
  readonly password: string | null;
  readonly comment: string | null;
  readonly settings: string[] | null;
}

export interface Membership {
  readonly role: string;
  readonly member: string;
  readonly admin: boolean;
  /** `inherit` and `set` are null before PostgreSQL 16. */
  readonly inherit: boolean | null;
  readonly set: boolean | null;
}

export interface SourceRoles {
  readonly roles: readonly SourceRole[];
  readonly memberships: readonly Membership[];
  readonly passwordsReadable: boolean;
}

export async function readRoles(source: Session, signal: AbortSignal): Promise<SourceRoles> {
  const privilege = "select has_table_privilege('pg_authid', 'select') as yes";
  const passwordsReadable = (await source.row<{ yes: boolean }>(privilege, signal)).yes;
  const roles = await source.query<SourceRole>(
    `select rolname as name, rolsuper as superuser, rolreplication as replication, rolinherit as inherit,
       rolcreaterole as createrole, rolcreatedb as createdb, rolcanlogin as login, rolbypassrls as bypassrls,
       rolconnlimit as "connectionLimit", rolvaliduntil::text as "validUntil", rolconfig as settings,
       shobj_description(r.oid, 'pg_authid') as comment,
       ${passwordsReadable ? '(select rolpassword from pg_authid a where a.oid = r.oid)' : 'null'} as password
     from pg_roles r where rolname !~ '^pg_' and rolname <> '${SUPERUSER}' order by 1`,
    signal,
  );
  const memberships = await source.query<Membership>(
    `select pg_get_userbyid(roleid) as role, pg_get_userbyid(member) as member, admin_option as admin,
       (to_json(m) ->> 'inherit_option')::boolean as inherit, (to_json(m) ->> 'set_option')::boolean as set
     from pg_auth_members m order by 1, 2`,
    signal,
  );
  return { roles, memberships, passwordsReadable };
}

/**
 * Builds the statements that create the source's roles, none as a superuser, and notes on what differs from the source.
 */
export function buildRoleStatements({ roles, memberships, passwordsReadable }: SourceRoles): {
  statements: string[];
  notes: string[];
} {
  const names = new Set(roles.map(({ name }) => name));
  const granted = mergeGrants(memberships).filter(({ member }) => names.has(member));
  const withheld = granted.filter(({ role }) => SUPERUSER_EQUIVALENT_ROLES.includes(role));
  const statements = [
    ...roles.flatMap(buildCreateRole),
    ...granted.filter((membership) => !withheld.includes(membership)).map(buildGrant),
  ];
  const formatRoleNote = (roleNames: readonly string[], text: string): string[] =>
    roleNames.length > 0 ? [`${text}: ${[...new Set(roleNames)].join(', ')}.`] : [];
  const findNames = (test: (role: SourceRole) => boolean): string[] => roles.filter(test).map(({ name }) => name);
  const notes = [
    ...formatRoleNote(
      [...findNames((role) => role.superuser || role.replication), ...withheld.map(({ member }) => member)],
      "These roles lost their rights to be superuser, to replicate, or to use the server's files",
    ),
    ...formatRoleNote(
      findNames(({ login, password }) => login && (!passwordsReadable || password?.startsWith('md5') === true)),
      `These roles need a new password, since theirs ${passwordsReadable ? 'is stored as MD5' : 'could not be read'}`,
    ),
  ];
  return { statements, notes };
}

/**
 * Merges repeated grants. From PostgreSQL 16, each grantor can grant a role to the same member, who then has the
 * options of all grants. In the new cluster the superuser is the only grantor, so a second grant would overwrite the
 * first.
 */
function mergeGrants(memberships: readonly Membership[]): Membership[] {
  const merged = new Map<string, Membership>();
  for (const membership of memberships) {
    const key = JSON.stringify([membership.role, membership.member]);
    const { admin, inherit, set } = merged.get(key) ?? {};
    merged.set(key, { ...membership, ...(admin && { admin }), ...(inherit && { inherit }), ...(set && { set }) });
  }
  return [...merged.values()];
}

function buildCreateRole(role: SourceRole): string[] {
  const name = escapeIdentifier(role.name);
  const flags = (['inherit', 'createrole', 'createdb', 'login', 'bypassrls'] as const).map((flag) =>
    role[flag] ? flag : `no${flag}`,
  );
  const options = [
    `connection limit ${Math.trunc(role.connectionLimit)}`,
    role.password !== null && `password ${escapeLiteral(role.password)}`,
    role.validUntil !== null && `valid until ${escapeLiteral(role.validUntil)}`,
  ].filter((option) => option !== false);
  const statements = [`create role ${name} ${[...flags, ...options].join(' ')}`];
  if (role.comment !== null) statements.push(`comment on role ${name} is ${escapeLiteral(role.comment)}`);
  // The settings are inserted as stored, since ALTER ROLE SET would quote a list, such as a search_path, into one
  // element.
  if (role.settings?.length) {
    const settings = `array[${role.settings.map(escapeLiteral).join(', ')}]`;
    statements.push(
      `insert into pg_db_role_setting select 0, oid, ${settings} from pg_roles where rolname = ${escapeLiteral(role.name)}`,
    );
  }
  return statements;
}

function buildGrant({ role, member, admin, inherit, set }: Membership): string {
  const options =
    inherit === null ? (admin ? ['admin option'] : []) : [`admin ${admin}, inherit ${inherit}, set ${set}`];
  return [`grant ${escapeIdentifier(role)} to ${escapeIdentifier(member)}`, ...options].join(' with ');
}
