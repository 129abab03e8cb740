import type { Session } from './session';
import { SUPERUSER } from './settings';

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
