import { setImmediate as breathe } from 'node:timers/promises';
import { alternateLogin } from '../../../lib/api/v1/cluster/access-names';
import type { AccessConfig } from '../../../lib/api/wire/access';
import type { LoginInUse } from '../../../lib/api/wire/logins';
import { LOGIN_MARK } from '../../postgres/inherited-logins';
import { verifies } from '../../postgres/roles';
import type { Session } from '../../postgres/session';
import { Refusal } from '../../postgres/superuser-session';
import type { Problems } from './problems';
import { groupsNeeded, roleSteps, type StoredRole, type StoredRoles, withdrawalSteps } from './role-statements';

const ROLES = `
  select rolname as name, rolsuper as superuser, rolcanlogin as login, rolconnlimit as "connectionLimit",
    coalesce(rolvaliduntil <> 'infinity', false) as expires, rolpassword as verifier,
    array(select pg_get_userbyid(roleid)::text from pg_auth_members where member = a.oid) as "memberOf",
    coalesce((select json_object_agg(setdatabase, setconfig) from pg_db_role_setting where setrole = a.oid), '{}')
      as settings
  from pg_authid a
  where rolname = any($1) or oid in (select member from pg_auth_members where roleid = to_regrole('${LOGIN_MARK}'))`;

/** The declared roles and their logins, in one server. */
export class Roles {
  /** By a login's id, the verifier and password that were last found to fit. Checking one takes milliseconds. */
  private verified = new Map<string, string>();

  constructor(private readonly session: Session) {}

  /** The ids of the logins that this server lets in. It also does on a standby. */
  async working(config: AccessConfig, logins: readonly LoginInUse[], signal: AbortSignal): Promise<string[]> {
    return this.check(logins, await this.read(config, signal));
  }

  async keep(
    config: AccessConfig,
    logins: readonly LoginInUse[],
    problems: Problems,
    signal: AbortSignal,
  ): Promise<void> {
    const run = async (steps: string[]): Promise<void> => {
      if (steps.length > 0) await this.session.query(steps.join(';\n'), signal);
    };
    const stored = await this.read(config, signal);
    const working = await this.check(logins, stored);
    await run(groupsNeeded(config).flatMap((name) => (stored.has(name) ? [] : [`create role ${name}`])));
    for (const role of config.roles) {
      await problems.attempt('RoleFailed', `The role ${role.name}`, async () => {
        if ([role.name, alternateLogin(role.name)].some((name) => stored.get(name)?.superuser)) {
          throw new Refusal('It exists as a superuser, which gets no password. Declare a role of another name.');
        }
        const own = logins.filter((login) => login.role === role.name);
        await run(roleSteps(role, own, stored, working));
      });
    }
    await problems.attempt('RoleFailed', 'A login that is in use no more', () => run(withdrawalSteps(logins, stored)));
  }

  private async read(config: AccessConfig, signal: AbortSignal): Promise<StoredRoles> {
    const names = [...config.roles.flatMap(({ name }) => [name, alternateLogin(name)]), ...groupsNeeded(config)];
    const rows = await this.session.query<StoredRole>({ text: ROLES, values: [names] }, signal);
    return new Map(rows.map((row) => [row.name, row]));
  }

  private async check(logins: readonly LoginInUse[], stored: StoredRoles): Promise<string[]> {
    const verified = new Map<string, string>();
    for (const { id, name, password } of logins) {
      const role = stored.get(name);
      if (!role?.login || role.expires || role.verifier === null) continue;
      const pair = `${role.verifier} ${password}`;
      if (this.verified.get(id) !== pair) {
        // A hundred of them in a row would hold up the heartbeats.
        await breathe();
        if (!verifies(role.verifier, password)) continue;
      }
      verified.set(id, pair);
    }
    this.verified = verified;
    return [...verified.keys()];
  }
}
