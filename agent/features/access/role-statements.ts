import { createHash } from 'node:crypto';
import { escapeIdentifier as quoted, escapeLiteral as literal } from 'pg';
import type { Grant } from '../../../lib/api/v1/cluster/access';
import { alternateLogin } from '../../../lib/api/v1/cluster/access-names';
import type { AccessConfig } from '../../../lib/api/wire/access';
import type { LoginInUse } from '../../../lib/api/wire/logins';
import { LOGIN_MARK } from '../../postgres/inherited-logins';
import { scramVerifier } from '../../postgres/roles';

const GROUP = /^howdah_(read|write)_[0-9a-f]{16}$/;

/** The role that holds the privileges of a grant. Taking a grant away is then one statement, in no database. */
export function groupOf({ database, access }: Grant): string {
  const hash = createHash('sha256').update(database).digest('hex').slice(0, 16);
  return `howdah_${access === 'ReadOnly' ? 'read' : 'write'}_${hash}`;
}

export interface StoredRole {
  readonly name: string;
  readonly superuser: boolean;
  readonly login: boolean;
  readonly expires: boolean;
  readonly connectionLimit: number;
  readonly verifier: string | null;
  readonly memberOf: readonly string[];
  /** By the OID of the database that they hold in, where 0 stands for all. */
  readonly settings: Readonly<Record<string, readonly string[]>>;
}

export type StoredRoles = ReadonlyMap<string, StoredRole>;
export type DeclaredRole = AccessConfig['roles'][number];

/**
 * The statements that make a role and its logins as declared, for one transaction. None if they are.
 *
 * @param working The ids of the logins whose passwords are in place.
 */
export function roleSteps(
  role: DeclaredRole,
  logins: readonly LoginInUse[],
  stored: StoredRoles,
  working: readonly string[],
): string[] {
  const own = stored.get(role.name);
  const groups = [...new Set(role.grants.map(groupOf))];
  const revoked = own?.memberOf.filter((name) => GROUP.test(name) && !groups.includes(name)) ?? [];
  return [
    ...(own ? [] : [`create role ${quoted(role.name)}`]),
    ...groups.flatMap((group) => membership(group, role.name, stored)),
    ...revoked.map((group) => `revoke ${group} from ${quoted(role.name)}`),
    ...logins.flatMap((login) => loginSteps(role, login, stored, working.includes(login.id))),
  ];
}

function loginSteps(role: DeclaredRole, { name, password }: LoginInUse, stored: StoredRoles, works: boolean): string[] {
  const limit = role.connectionLimit ?? -1;
  const alter = `alter role ${quoted(name)}`;
  return [
    ...(name === alternateLogin(role.name) ? alternateSteps(role.name, name, stored) : []),
    ...membership(LOGIN_MARK, name, stored),
    ...(works ? [] : [`${alter} login valid until 'infinity' password ${literal(scramVerifier(password))}`]),
    ...(limit === (stored.get(name)?.connectionLimit ?? -1) ? [] : [`${alter} connection limit ${limit}`]),
  ];
}

/** It starts each session as the role, and with the role's settings, which PostgreSQL looks up by the login. */
function alternateSteps(role: string, name: string, stored: StoredRoles): string[] {
  const alternate = stored.get(name);
  const settings = { ...stored.get(role)?.settings };
  const general = settings[0] ?? [];
  settings[0] = general.some((setting) => setting.startsWith('role=')) ? general : [...general, `role=${role}`];
  const oid = `(select oid from pg_roles where rolname = ${literal(name)})`;
  // As they are stored: ALTER ROLE SET would quote a list, such as a search_path, into one element.
  const copy = Object.entries(settings).map(
    ([database, list]) =>
      `insert into pg_db_role_setting values (${Number(database)}, ${oid}, array[${list.map(literal).join(', ')}])`,
  );
  return [
    ...(alternate ? [] : [`create role ${quoted(name)}`]),
    ...(alternate?.memberOf.includes(role) ? [] : [`grant ${quoted(role)} to ${quoted(name)}`]),
    ...(JSON.stringify(alternate?.settings) === JSON.stringify(settings)
      ? []
      : [`delete from pg_db_role_setting where setrole = ${oid}`, ...copy]),
  ];
}

function membership(group: string, member: string, stored: StoredRoles): string[] {
  return stored.get(member)?.memberOf.includes(group) ? [] : [`grant ${group} to ${quoted(member)}`];
}

/** The roles of Howdah's own that the declared ones are members of. */
export function groupsNeeded({ roles }: AccessConfig): string[] {
  return [...new Set([LOGIN_MARK, ...roles.flatMap(({ grants }) => grants.map(groupOf))])];
}

/** Closes the logins that are in use no more. What they own, and may do, stays. */
export function withdrawalSteps(logins: readonly LoginInUse[], stored: StoredRoles): string[] {
  // A role that came with a copy is taken over with its second login, which has the source's password and no mark.
  const isSecondLogin = ({ name, login, memberOf }: StoredRole): boolean =>
    login && logins.some(({ role }) => name === alternateLogin(role) && memberOf.includes(role));
  return [...stored.values()]
    .filter((role) => !role.superuser && (role.memberOf.includes(LOGIN_MARK) || isSecondLogin(role)))
    .filter((role) => !logins.some(({ name }) => name === role.name))
    .flatMap(({ name, memberOf }) => [
      `alter role ${quoted(name)} nologin password null`,
      ...(memberOf.includes(LOGIN_MARK) ? [`revoke ${LOGIN_MARK} from ${quoted(name)}`] : []),
    ]);
}
