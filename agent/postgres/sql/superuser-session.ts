import type { ClientConfig } from 'pg';
import type { Instance } from '../instance';
import { buildSuperuserOptions, Session } from './session';

/**
 * A database's owner can change these settings for everybody who connects, so the superuser's sessions reset them.
 * `session_replication_role` keeps ordinary event triggers from firing.
 */
const USER_DATABASE_SETTINGS = {
  role: 'none',
  local_preload_libraries: '',
  default_tablespace: '',
  default_table_access_method: 'heap',
  standard_conforming_strings: 'on',
  session_replication_role: 'replica',
};

// Only a superuser can create an event trigger, but imported data may have a trigger whose function an ordinary role
// owns.
const UNSAFE_TRIGGERS_QUERY = `
  select evtname as name from pg_event_trigger join pg_proc p on p.oid = evtfoid join pg_roles r on r.oid = proowner
  where evtenabled in ('A', 'R') and not rolsuper and current_setting('event_triggers', true) is distinct from 'off'`;

export interface ServerEndpoint {
  readonly major: number;
  address(): ClientConfig;
}

/** Returns the endpoint of the instance's regular server, as opposed to a private server. */
export function getLiveEndpoint({ configuration, server }: Instance): ServerEndpoint {
  return {
    major: configuration.major,
    address: () => ({ host: configuration.placement.socketDir, port: server.port, ssl: false }),
  };
}

/** Builds the options for the superuser's sessions in a database that another role owns. */
export function buildUserDatabaseOptions(major: number): string {
  return buildSuperuserOptions(major, { ...USER_DATABASE_SETTINGS, ...(major >= 17 && { event_triggers: 'off' }) });
}

/** Runs work in a new superuser session that the settings of the database's owner cannot influence. */
export async function withSuperuserSession<T>(
  server: ServerEndpoint,
  database: string,
  work: (session: Session) => Promise<T>,
): Promise<T> {
  const session = new Session(() => ({
    ...server.address(),
    database,
    options: buildUserDatabaseOptions(server.major),
  }));
  try {
    return await work(session);
  } finally {
    session.close();
  }
}

/**
 * Throws if an event trigger would run an ordinary role's function. Call this before the superuser runs DDL in another
 * role's database, or that function would run with the superuser's rights.
 */
export async function refuseUnsafeEventTriggers(session: Session, signal: AbortSignal): Promise<void> {
  const [trigger] = await session.query<{ name: string }>(UNSAFE_TRIGGERS_QUERY, signal);
  if (!trigger) return;
  throw new RefusalError(
    `Its event trigger ${trigger.name} would run an ordinary role's function as the superuser. ` +
      'Drop that function with CASCADE.',
  );
}

/** Runs work in a new superuser session in the given database. */
export type WithDatabase = <T>(database: string, work: (session: Session) => Promise<T>) => Promise<T>;

/** Returns a function that runs work in a database of the instance's regular server. */
export function bindLiveServer(instance: Instance): WithDatabase {
  return (database, work) => withSuperuserSession(getLiveEndpoint(instance), database, work);
}

/** Runs work in each database that accepts connections, one after another. */
export async function inEachDatabase<T>(
  withDatabase: WithDatabase,
  signal: AbortSignal,
  work: (session: Session, database: string) => Promise<T>,
): Promise<T[]> {
  // A limit of -2 marks a database whose drop was cut short.
  const list = 'select datname as name from pg_database where datallowconn and datconnlimit <> -2 order by 1';
  const results: T[] = [];
  for (const { name } of await withDatabase('postgres', (session) => session.query<{ name: string }>(list, signal))) {
    results.push(await withDatabase(name, (session) => work(session, name)));
  }
  return results;
}

/** The agent refuses to do something. The message says why, and what to do instead. */
export class RefusalError extends Error {}
