import { escapeIdentifier as quoted } from 'pg';
import { APP_ROLE } from '../../../lib/api/v1/cluster/access-names';
import type { AccessConfig } from '../../../lib/api/wire/access';
import type { Session } from './session';

export const DATABASES_QUERY = `
  select datname as name, pg_get_userbyid(datdba) as owner, not datallowconn and datacl is null as unopened
  from pg_database where datname = any($1)`;

export interface StoredDatabase {
  readonly name: string;
  readonly owner: string;
  /** True if an agent created the database, but stopped before it allowed connections. */
  readonly unopened: boolean;
}

/**
 * Builds the transactions that make a database match its declaration. A new database is never open to every role, even
 * for a moment.
 */
export function buildDatabaseStatements(
  { name, owner }: AccessConfig['databases'][number],
  stored: StoredDatabase | undefined,
): string[] {
  const database = `database ${quoted(name)}`;
  const open = `revoke all on ${database} from public; alter ${database} allow_connections true`;
  if (!stored) {
    return [`create ${database} owner ${quoted(owner ?? APP_ROLE)} template template0 allow_connections false`, open];
  }
  return [
    ...(stored.unopened ? [open] : []),
    ...(owner !== undefined && owner !== stored.owner ? [`alter ${database} owner to ${quoted(owner)}`] : []),
  ];
}

/** Creates the database, owned by the application's role, unless it exists. */
export async function ensureDatabase(session: Session, name: string, signal: AbortSignal): Promise<void> {
  const [stored] = await session.query<StoredDatabase>({ text: DATABASES_QUERY, values: [[name]] }, signal);
  for (const step of buildDatabaseStatements({ name, extensions: [] }, stored)) await session.query(step, signal);
}
