import path from 'node:path';
import { ensurePostgreSQL } from '../../sandbox/tools/catalog';
import type { Database, Route } from './database';

/** Returns the path of pgbench, and the environment with which it logs in on this route as the role `app`. */
export async function preparePgbench(db: Database, route: Route): Promise<{ program: string; env: NodeJS.ProcessEnv }> {
  const [{ host, port }, { username, password, dbname }] = await Promise.all([db.address(route), db.credentials()]);
  return {
    program: path.join(await ensurePostgreSQL('16'), 'pgbench'),
    env: { PGHOST: host, PGPORT: `${port}`, PGUSER: username, PGPASSWORD: password, PGDATABASE: dbname },
  };
}
