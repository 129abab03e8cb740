// Tests the parts of the agent that read or write PostgreSQL's own formats against a real server.
import { execFileSync } from 'node:child_process';
import {
  chownSync,
  closeSync,
  cpSync,
  mkdtempSync,
  openSync,
  readFileSync,
  rmSync,
  writeFileSync,
  writeSync,
} from 'node:fs';
import fsPromises from 'node:fs/promises';
import path from 'node:path';
import { Client } from 'pg';
import { formatParameters, parseIntegerSetting } from '../../../agent/postgres/config/settings';
import { buildScramVerifier, matchesScramVerifier } from '../../../agent/postgres/sql/roles';
import { formatSegmentName } from '../../../agent/postgres/wal/lsn';
import { findWalEnd, findWalStart } from '../../../agent/postgres/wal/reader';
import { needsRestart } from '../../../lib/api/derive/parameters';
import { parametersSchema } from '../../../lib/api/v1/cluster/parameters';
import { runningAsRoot } from '../../../sandbox/layout';
import { ensurePostgreSQL } from '../../../sandbox/tools/catalog';

jest.setTimeout(300_000);

const NOBODY = 65534;
const geometry = { segmentBytes: 2 ** 20, pageBytes: 8192 };
const AWKWARD = `it's a \\ "text"; #\nport = 1`;

let folder: string, data: string, walDir: string, bin: string;
let sql: Client;

function program(name: string, ...args: string[]): void {
  const user = runningAsRoot ? { uid: NOBODY, gid: NOBODY } : {};
  execFileSync(path.join(bin, name), args, { cwd: folder, stdio: 'ignore', ...user });
}

const one = async (query: string) => Object.values((await sql.query(query)).rows[0])[0] as any;
const readLsn = (expression: string): Promise<number> => one(`select (${expression} - '0/0')::float8`);

/** Writes a record of about that size and makes it durable. Returns the LSN of its end, as PostgreSQL reports it. */
async function emit(bytes: number): Promise<number> {
  await sql.query(`select pg_logical_emit_message(true, 'test', repeat('x', ${bytes}))`);
  return readLsn('pg_current_wal_flush_lsn()');
}

/** Copies the current WAL, so that a test can damage the copy. */
function copyOfWal(): string {
  const copy = mkdtempSync(path.join(folder, 'wal-'));
  cpSync(walDir, copy, { recursive: true });
  return copy;
}

function overwrite(copy: string, lsn: number): void {
  const file = openSync(path.join(copy, formatSegmentName(1, lsn, geometry.segmentBytes)), 'r+');
  writeSync(file, Buffer.from('damage'), 0, 6, lsn % geometry.segmentBytes);
  closeSync(file);
}

beforeAll(async () => {
  bin = await ensurePostgreSQL('16');
  folder = mkdtempSync('/tmp/howdah-formats-');
  if (runningAsRoot) chownSync(folder, NOBODY, NOBODY);
  data = path.join(folder, 'data');
  walDir = path.join(folder, 'data/pg_wal');
  program('initdb', '-D', data, '-U', 'postgres', '--no-sync', '--wal-segsize=1', '--locale=C', '--auth=trust');
  // With the minimal WAL level and no autovacuum, the server writes no WAL of its own accord.
  const quiet = { wal_level: 'minimal', max_wal_senders: 0, autovacuum: 'off', wal_keep_size: '64MB', fsync: 'off' };
  const settings = { ...quiet, listen_addresses: '', unix_socket_directories: folder, 'test.text': AWKWARD };
  writeFileSync(path.join(data, 'postgresql.conf'), formatParameters(settings));
  writeFileSync(path.join(data, 'pg_hba.conf'), 'local all postgres trust\nlocal all all scram-sha-256\n');
  program('pg_ctl', '-D', data, '-l', 'log', '-w', 'start');
  sql = new Client({ host: folder, user: 'postgres' });
  await sql.connect();
});

afterAll(async () => {
  await sql?.end();
  program('pg_ctl', '-D', data, '-m', 'immediate', 'stop');
  rmSync(folder, { recursive: true });
});

test("a setting's value with quotes, a backslash, a newline and a semicolon is read back unchanged", async () => {
  expect(await one(`select current_setting('test.text')`)).toBe(AWKWARD);
});

test("PostgreSQL accepts the agent's SCRAM verifier, and the agent recognises PostgreSQL's", async () => {
  await sql.query(
    `create role ours login password '${buildScramVerifier('sécret')}'; create role theirs password 'other'`,
  );
  const login = new Client({ host: folder, user: 'ours', password: 'sécret', database: 'postgres' });
  await login.connect();
  await login.end();
  const verifier = await one(`select rolpassword from pg_authid where rolname = 'theirs'`);
  expect([matchesScramVerifier(verifier, 'other'), matchesScramVerifier(verifier, 'wrong')]).toEqual([true, false]);
});

describe('the end of the WAL', () => {
  test('is found after records that end anywhere in a page, and that span pages and segments', async () => {
    const checkpoint = await readLsn('(pg_control_checkpoint()).checkpoint_lsn');
    let previous = checkpoint;
    for (const bytes of [...Array.from({ length: 300 }, (_, index) => 7900 + index), 3_000_000]) {
      const lsn = await emit(bytes);
      for (const complete of [previous, lsn]) {
        expect(await findWalEnd(walDir, geometry, checkpoint, complete)).toEqual({ timeline: 1, lsn });
      }
      previous = lsn;
    }
    expect((await findWalEnd(walDir, geometry, checkpoint)).lsn).toBe(previous);
    expect(await findWalStart(walDir, geometry.segmentBytes)).toBeLessThanOrEqual(checkpoint);
  });

  test('is found from any distance, although complete segments are skipped', async () => {
    const start = await emit(10);
    for (const bytes of [300_000, 900_000, 50, 2_500_000, 700_000, 700_000, 8000, 1_048_000]) {
      const lsn = await emit(bytes);
      expect((await findWalEnd(walDir, geometry, start)).lsn).toBe(lsn);
    }
  });

  test('is the end of the segment after a WAL switch, and moves on into the next segment', async () => {
    const before = await emit(10);
    await sql.query('select pg_switch_wal()');
    expect((await findWalEnd(walDir, geometry, before)).lsn).toBe(Math.ceil(before / 2 ** 20) * 2 ** 20);
    const after = await emit(10);
    expect((await findWalEnd(walDir, geometry, before)).lsn).toBe(after);
  });

  test('is found after the blank rest of a switched segment, without opening that file once for each page', async () => {
    await sql.query('select pg_switch_wal()');
    const before = await emit(10);
    await sql.query('select pg_switch_wal()');
    const after = await emit(10);
    const opened = jest.spyOn(fsPromises, 'open');
    try {
      expect((await findWalEnd(walDir, geometry, before)).lsn).toBe(after);
      expect(opened).toHaveBeenCalled();
      expect(opened.mock.calls.length).toBeLessThan(16);
    } finally {
      opened.mockRestore();
    }
  });

  test('lies before a record that is damaged, or whose last segment is missing', async () => {
    const start = await emit(10);
    const complete = await emit(10);
    const end = await emit(2_000_000);
    const damaged = copyOfWal();
    const cutShort = copyOfWal();
    overwrite(damaged, complete + 1000);
    rmSync(path.join(cutShort, formatSegmentName(1, complete + 1_500_000, geometry.segmentBytes)));
    for (const copy of [damaged, cutShort]) expect((await findWalEnd(copy, geometry, start)).lsn).toBe(complete);
    expect((await findWalEnd(walDir, geometry, start)).lsn).toBe(end);
  });

  test('does not include a valid record that is left over from an earlier use of the file', async () => {
    const checkpoint = await emit(10);
    await sql.query('select pg_switch_wal()');
    const start = await emit(10);
    await emit(10);
    const end = await emit(10);
    const copy = copyOfWal();
    const file = path.join(copy, formatSegmentName(1, end, geometry.segmentBytes));
    const bytes = readFileSync(file);
    const at = (lsn: number) => lsn % geometry.segmentBytes;
    bytes.copy(bytes, at(end), at(start), at(end));
    writeFileSync(file, bytes);
    expect((await findWalEnd(copy, geometry, checkpoint, end)).lsn).toBe(end);
  });

  test('stays on its timeline when only the history file of a later timeline has arrived', async () => {
    const start = await emit(10);
    const fork = await emit(10);
    const end = await emit(10);
    const copy = copyOfWal();
    writeFileSync(path.join(copy, '00000002.history'), `1\t0/${fork.toString(16)}\treason\n`);
    expect(await findWalEnd(copy, geometry, start)).toEqual({ timeline: 1, lsn: end });
    expect(await findWalEnd(copy, geometry, end)).toEqual({ timeline: 1, lsn: end });
  });
});

test('a restart is predicted for exactly those settings of a spec that PostgreSQL reads only at its start', async () => {
  const { rows } = await sql.query<{ name: string; context: string }>('select name, context from pg_settings');
  const allowed = rows.filter(({ name }) => parametersSchema.safeParse({ [name]: '1' }).success);
  const atStart = allowed.filter(({ context }) => context === 'postmaster');
  expect(atStart.length).toBeGreaterThan(15);
  expect(allowed.filter(({ name }) => needsRestart(name, 16))).toEqual(atStart);
});

test.each(['100', ' 100 ', '0144', '0x64', '1e2', '99.7'])(
  'the number %j is read as PostgreSQL reads it',
  async (text) => {
    expect(parseIntegerSetting(text)).toBe(Number(await one(`select set_config('geqo_pool_size', '${text}', true)`)));
  },
);
