import { cpSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { Client } from 'pg';
import { checkCollations } from '../../../../agent/features/collations/check';
import type { CollationReport } from '../../../../lib/api/wire/collations';
import { ensureToolkit } from '../../../../sandbox/tools/catalog';
import { SocketServer } from '../../../support/socket-server';

/**
 * The name under which these servers find a locale of the C library. The servers bring their own, since few machines
 * that run tests have one installed.
 */
export const LOCALE = 'en_US.utf8';

/** Stands for a container image. It is the command that runs `postgres`, and so decides which libraries are loaded. */
export type Image = readonly string[];

export const stockImage = (bin: string): Image => [path.join(bin, 'postgres')];

/** Returns an image that runs the same programs on the toolkit's C library, which comes from a later Debian release. */
export async function imageWithNewerLibc(bin: string): Promise<Image> {
  const lib = path.join(await ensureToolkit(), 'lib');
  const loader = readdirSync(lib).find((name) => name.startsWith('ld-linux'))!;
  return [path.join(lib, loader), '--library-path', lib, ...stockImage(bin)];
}

/** A PostgreSQL server that can be restarted on the same data with other libraries. */
export class ChangingServer extends SocketServer {
  private running = false;

  constructor(
    major: number,
    private readonly programs: string,
  ) {
    super(major);
    this.create(programs, {});
    cpSync('/usr/lib/locale/C.utf8', path.join(this.address().host, 'locales', LOCALE), { recursive: true });
  }

  run(image: Image): void {
    const folder = this.address().host;
    const script = `#!/bin/sh\nLOCPATH=${folder}/locales exec ${image.join(' ')} "$@"\n`;
    if (this.running) this.program('pg_ctl', ['-m', 'fast', 'stop']);
    writeFileSync(path.join(folder, 'postgres'), script, { mode: 0o755 });
    this.program('pg_ctl', ['-p', path.join(folder, 'postgres'), '-l', 'log', '-w', 'start']);
    this.running = true;
  }

  /** Creates a standby, without starting it. */
  createStandby(): ChangingServer {
    const standby = new ChangingServer(this.major, this.programs);
    const { host } = this.address();
    rmSync(standby.data, { recursive: true });
    this.program('pg_basebackup', ['-h', host, '-U', 'postgres', '-D', standby.data, '-R', '-N', '-c', 'fast']);
    writeFileSync(
      path.join(standby.data, 'postgresql.conf'),
      `unix_socket_directories = '${standby.address().host}'\nlisten_addresses = ''\n`,
    );
    return standby;
  }

  /** Runs the statements one by one, and returns the rows of the last statement. */
  async query(user: string, database: string, ...statements: string[]): Promise<unknown[]> {
    const client = new Client({ ...this.address(), user, database });
    await client.connect();
    try {
      let rows: unknown[] = [];
      for (const statement of statements) ({ rows } = await client.query(statement));
      return rows;
    } finally {
      await client.end();
    }
  }

  check(): Promise<CollationReport | undefined> {
    const fail = (_: string, error: unknown): never => {
      throw error;
    };
    return checkCollations(this, fail, AbortSignal.timeout(60_000));
  }

  /** Lists the indexes at risk, each as `database/schema.index`. */
  async atRisk(): Promise<string[]> {
    const { indexes = [], failures = [] } = (await this.check()) ?? {};
    expect(failures).toEqual([]);
    return indexes.map(({ database, index }) => `${database}/${index}`).sort();
  }
}
