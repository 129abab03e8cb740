import { execFileSync } from 'node:child_process';
import { chownSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { formatParameters } from '../../agent/postgres/config/settings';
import { runningAsRoot } from '../../sandbox/layout';

const NOBODY = 65534;

/** A temporary PostgreSQL server on its own Unix socket, for tests that need no Kubernetes cluster. */
export abstract class SocketServer {
  private readonly folder = mkdtempSync('/tmp/howdah-server-');
  protected readonly data = path.join(this.folder, 'data');
  private bin = '';

  constructor(readonly major: number) {}

  address() {
    return { host: this.folder, port: 5432 };
  }

  stop(): void {
    this.program('pg_ctl', ['-m', 'immediate', 'stop']);
    rmSync(this.folder, { recursive: true });
  }

  log(): string {
    return readFileSync(path.join(this.folder, 'log'), 'utf8');
  }

  /** Makes the data directory with the programs in `bin`. */
  protected create(bin: string, settings: Record<string, string>): void {
    this.bin = bin;
    if (runningAsRoot) chownSync(this.folder, NOBODY, NOBODY);
    this.program('initdb', ['-U', 'postgres', '--no-sync', '--locale=C', '-E', 'UTF8', '--auth=trust']);
    const place = { listen_addresses: '', unix_socket_directories: this.folder, fsync: 'off' };
    writeFileSync(path.join(this.data, 'postgresql.conf'), formatParameters({ ...place, ...settings }));
  }

  protected launch(): void {
    this.program('pg_ctl', ['-l', 'log', '-w', 'start']);
  }

  protected program(name: string, args: string[], input?: string): void {
    const user = runningAsRoot ? { uid: NOBODY, gid: NOBODY } : {};
    const env = { ...process.env, PGDATA: this.data };
    const stdio = [input ? 'pipe' : 'ignore', 'ignore', 'ignore'] as const;
    execFileSync(path.join(this.bin, name), args, { cwd: this.folder, env, input, stdio: [...stdio], ...user });
  }
}
