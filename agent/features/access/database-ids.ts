import type { DatabaseId } from '../../../lib/api/v1/cluster/access';
import type { AccessConfig } from '../../../lib/api/wire/access';
import type { Session } from '../../postgres/session';

const DATABASE_IDS = `
  select datname as name, oid, current_setting('server_version_num')::int / 10000 as major
  from pg_database where datname = any($1) order by datname`;

/** The OIDs of the declared databases, by which the controller notices that one was dropped and made anew. */
export async function readDatabaseIds(
  session: Session,
  { databases }: AccessConfig,
  signal: AbortSignal,
): Promise<DatabaseId[] | undefined> {
  if (databases.length === 0) return undefined;
  return session.query<DatabaseId>({ text: DATABASE_IDS, values: [databases.map(({ name }) => name)] }, signal);
}
