import { Client, escapeIdentifier } from 'pg';
import { SocketServer } from '../../../support/socket-server';

export const SEARCH_PATH = '"$user", public';

/** A PostgreSQL server on its own socket, with pg_stat_statements loaded. It has the roles `app` and `other`. */
export class AdvisedServer extends SocketServer {
  async start(bin: string): Promise<void> {
    this.create(bin, { autovacuum: 'off', shared_preload_libraries: 'pg_stat_statements', search_path: SEARCH_PATH });
    this.launch();
    await this.run('postgres', 'postgres', 'create role app login', 'create role other login');
  }

  /** Creates a database that the role `app` owns. */
  async createDatabase(name: string): Promise<void> {
    await this.run('postgres', 'postgres', `create database ${escapeIdentifier(name)} owner app`);
  }

  async connect(user: string, database: string): Promise<Client> {
    const client = new Client({ ...this.address(), user, database });
    client.on('error', () => undefined);
    await client.connect();
    return client;
  }

  /** Runs the statements on a new connection, and returns the rows of the last statement. */
  async run(user: string, database: string, ...statements: string[]): Promise<any[]> {
    const client = await this.connect(user, database);
    try {
      let rows: any[] = [];
      for (const statement of statements) rows = [await client.query(statement)].flat().at(-1)!.rows;
      return rows;
    } finally {
      await client.end();
    }
  }
}

export const times = (count: number, sql: string): string[] => Array<string>(count).fill(sql);

/**
 * Returns SQL that creates a table with no index. `id` is unique, `a` and `b` have a hundred values each, and `note` is
 * text.
 */
export function table(name: string, rows = 20_000): string {
  return `create table ${name} as select id, id % 100 as a, id / 100 % 100 as b, md5(id::text)::varchar(40) as note
    from generate_series(1, ${rows}) id; analyze ${name}`;
}
