import { execFileSync } from 'node:child_process';
import { chownSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { formatParameters } from '../../../../agent/postgres/config/settings';
import { CsvReader } from '../../../../agent/postgres/logs/csv';
import { parseCsvRecord, type ServerRecord } from '../../../../agent/postgres/logs/record';
import { Session } from '../../../../agent/postgres/sql/session';
import { runningAsRoot } from '../../../../sandbox/layout';
import { ensurePostgreSQL } from '../../../../sandbox/tools/catalog';

const NOBODY = 65534;

/** A PostgreSQL server with data checksums. Its folders and its log format are those of an instance. */
export class CheckedServer {
  readonly folder = mkdtempSync('/tmp/howdah-pages-');
  readonly dataDir = path.join(this.folder, 'pgdata');
  private bin = '';

  constructor(readonly major: number) {}

  newSession(): Session {
    return new Session(() => ({ host: this.folder, port: 5432 }));
  }

  async start(): Promise<void> {
    this.bin = await ensurePostgreSQL(String(this.major));
    mkdirSync(path.join(this.folder, 'howdah'));
    if (runningAsRoot) chownSync(this.folder, NOBODY, NOBODY);
    this.run('initdb', '-U', 'postgres', '--no-sync', '--locale=C', '--auth=trust', '--data-checksums');
    const place = { listen_addresses: '', unix_socket_directories: this.folder, fsync: 'off', autovacuum: 'off' };
    const logging = { logging_collector: 'on', log_destination: 'csvlog', log_filename: 'server.log' };
    const settings = { ...place, ...logging, log_error_verbosity: 'verbose', shared_buffers: '1MB' };
    writeFileSync(path.join(this.dataDir, 'postgresql.conf'), formatParameters({ ...settings, max_wal_size: '96MB' }));
    this.run('pg_ctl', '-l', 'log', '-w', 'start');
  }

  /** Restarts the server, which empties its buffers. */
  restart(): void {
    this.run('pg_ctl', '-l', 'log', '-w', 'restart');
  }

  /** Kills the server, and starts it as a standby that keeps every page that it replays in its buffers. */
  crashAndStandBy(meanwhile: () => void): void {
    this.run('pg_ctl', '-m', 'immediate', 'stop');
    meanwhile();
    writeFileSync(path.join(this.dataDir, 'standby.signal'), '');
    this.run('pg_ctl', '-l', 'log', '-o', '-c shared_buffers=32MB -c bgwriter_lru_maxpages=0', '-w', 'start');
  }

  stop(): void {
    this.run('pg_ctl', '-m', 'immediate', 'stop');
    rmSync(this.folder, { recursive: true });
  }

  /** Runs the statements one after the other, and returns the first value of the last statement. */
  async ask(...statements: string[]): Promise<any> {
    const session = this.newSession();
    try {
      let rows: object[] = [];
      for (const statement of ['set search_path = public', ...statements])
        rows = await session.query(statement, AbortSignal.timeout(120_000));
      return Object.values(rows[0] ?? {})[0];
    } finally {
      session.close();
    }
  }

  records(): ServerRecord[] {
    const records: ServerRecord[] = [];
    const text = readFileSync(path.join(this.dataDir, 'log/server.csv'), 'utf8');
    new CsvReader((row) => records.push(parseCsvRecord(row))).write(text);
    return records;
  }

  private run(program: string, ...args: string[]): void {
    const user = runningAsRoot ? { uid: NOBODY, gid: NOBODY } : {};
    const env = { ...process.env, PGDATA: this.dataDir };
    execFileSync(path.join(this.bin, program), args, { cwd: this.folder, env, stdio: 'ignore', ...user });
  }
}
