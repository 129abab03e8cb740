import { execFileSync } from 'node:child_process';
import { chownSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { Client, escapeIdentifier } from 'pg';
import { formatParameters } from '../../../agent/postgres/settings';
import { runningAsRoot } from '../../../sandbox/layout';

const NOBODY = 65534;
export const SEARCH_PATH = '"$user", public';

/** A PostgreSQL on a socket of its own, which counts statements. It has the roles `app` and `other`. */
export class AdvisedServer {
  private readonly folder = mkdtempSync('/tmp/howdah-advisor-');
  private readonly data = path.join(this.folder, 'data');
  private bin = '';

  constructor(readonly major: number) {}

  address() {
    return { host: this.folder, port: 5432 };
  }

  async start(bin: string): Promise<void> {
    this.bin = bin;
    if (runningAsRoot) chownSync(this.folder, NOBODY, NOBODY);
    this.program('initdb', ['-U', 'postgres', '--no-sync', '--locale=C', '-E', 'UTF8', '--auth=trust']);
    const settings = {
      ...{ listen_addresses: '', unix_socket_directories: this.folder, fsync: 'off', autovacuum: 'off' },
      ...{ shared_preload_libraries: 'pg_stat_statements', search_path: SEARCH_PATH },
    };
    writeFileSync(path.join(this.data, 'postgresql.conf'), formatParameters(settings));
    this.program('pg_ctl', ['-l', 'log', '-w', 'start']);
    await this.run('postgres', 'postgres', 'create role app login', 'create role other login');
  }

  stop(): void {
    this.program('pg_ctl', ['-m', 'immediate', 'stop']);
    rmSync(this.folder, { recursive: true });
  }

  log(): string {
    return readFileSync(path.join(this.folder, 'log'), 'utf8');
  }

  /** A database of the role `app`'s. */
  async createDatabase(name: string): Promise<void> {
    await this.run('postgres', 'postgres', `create database ${escapeIdentifier(name)} owner app`);
  }

  async connect(user: string, database: string): Promise<Client> {
    const client = new Client({ ...this.address(), user, database });
    client.on('error', () => undefined);
    await client.connect();
    return client;
  }

  /** The rows of the last statement, on a connection of their own. */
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

  private program(name: string, args: string[]): void {
    const user = runningAsRoot ? { uid: NOBODY, gid: NOBODY } : {};
    const env = { ...process.env, PGDATA: this.data };
    execFileSync(path.join(this.bin, name), args, { cwd: this.folder, env, stdio: 'ignore', ...user });
  }
}

export const times = (count: number, sql: string): string[] => Array<string>(count).fill(sql);

/** A table with no index: `id` is unique, `a` and `b` have a hundred values each, and `note` is text. */
export function table(name: string, rows = 20_000): string {
  return `create table ${name} as select id, id % 100 as a, id / 100 % 100 as b, md5(id::text)::varchar(40) as note
    from generate_series(1, ${rows}) id; analyze ${name}`;
}
