import { escapeIdentifier as quoted } from 'pg';
import { alternateLogin } from '../../../lib/api/v1/cluster/access-names';
import type { AccessConfig } from '../../../lib/api/wire/access';
import { ensureExtension } from '../../postgres/extensions';
import type { Session } from '../../postgres/session';
import { refusePlantedTriggers, type Server, visit } from '../../postgres/superuser-session';
import { closePublicSchema, keepGrant } from './grants';
import type { Problems } from './problems';
import { groupOf } from './role-statements';

// A session of a second login that says SET ROLE NONE creates objects of its own.
const STRAYS = `
  select distinct datname as database, rolname as login
  from pg_shdepend join pg_database d on d.oid = dbid join pg_roles r on r.oid = refobjid
  where refclassid = 'pg_authid'::regclass and deptype = 'o' and rolname = any($1) and not rolsuper`;

/** Keeps what lies inside the databases: extensions, privileges, and the owners of objects. */
export async function keepContents(
  server: Server,
  catalog: Session,
  config: AccessConfig,
  problems: Problems,
  signal: AbortSignal,
): Promise<void> {
  const roleOf = new Map(config.roles.map(({ name }) => [alternateLogin(name), name]));
  const values = [[...roleOf.keys()]];
  const strays = await catalog.query<{ database: string; login: string }>({ text: STRAYS, values }, signal);
  const grants = [...new Map(config.roles.flatMap((role) => role.grants).map((g) => [groupOf(g), g])).values()];
  const names = [...config.databases.map(({ name }) => name), ...[...grants, ...strays].map((each) => each.database)];

  for (const name of new Set(names)) {
    await problems.attempt('DatabaseFailed', `The database ${name}`, () =>
      visit(server, name, async (session) => {
        await refusePlantedTriggers(session, signal);
        await closePublicSchema(session, signal);
        for (const extension of config.databases.find((database) => database.name === name)?.extensions ?? []) {
          await problems.attempt('ExtensionFailed', `The extension ${extension} in ${name}`, () =>
            ensureExtension(session, extension, signal),
          );
        }
        for (const grant of grants.filter(({ database }) => database === name)) {
          await problems.attempt('GrantFailed', `${grant.access} on ${name}`, () => keepGrant(session, grant, signal));
        }
        for (const { login } of strays.filter(({ database }) => database === name)) {
          // The application's queries queue behind a lock that is waited for.
          const reassign = `reassign owned by ${quoted(login)} to ${quoted(roleOf.get(login) ?? login)}`;
          await session.query(`set local lock_timeout = '200ms'; ${reassign}`, signal);
        }
      }),
    );
  }
}
