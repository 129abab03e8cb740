import { execFile } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { promisify } from 'node:util';
import { Client } from 'pg';
import {
  computeSessionLimitBytes,
  parseDeclaredLimit,
  SessionMemoryLimit,
} from '../../../../agent/features/memory/session-limit';
import { OomKillWatch } from '../../../../agent/features/predictive/oom-kills';
import { Session } from '../../../../agent/postgres/sql/session';
import { ensurePostgreSQL } from '../../../../sandbox/tools/catalog';
import { SocketServer } from '../../../support/socket-server';

jest.setTimeout(300_000);

const MIB = 2 ** 20;

test.each([
  ['the smallest pod', 256, 64, 16, 103],
  ['a pod of 4 GiB', 4096, 1024, 256, 2733],
  ['shared buffers that take nearly all', 1024, 900, 64, 256],
  ['a maintenance_work_mem above the container', 512, 128, 1024, 1088],
])('the limit in MiB for %s', (_, container, shared, operation, expected) => {
  const settings = { sharedBuffersBytes: shared * MIB, operationBytes: operation * MIB };
  expect(Math.floor(computeSessionLimitBytes(container * MIB, settings) / MIB)).toBe(expected);
});

test('the spec can name a limit or none, and gets an error for any other value', () => {
  const parse = (value: string) => parseDeclaredLimit({ 'Howdah.Session_Memory_Limit': value });
  expect([parseDeclaredLimit({}), parse('off'), parse('2 GB')]).toEqual([{}, { bytes: Infinity }, { bytes: 2 ** 31 }]);
  for (const value of ['1MB', '512', 'lots', '']) {
    expect(parse(value)).toEqual({ error: expect.stringContaining('howdah.session_memory_limit') });
  }
});

class LimitedServer extends SocketServer {
  async start(): Promise<void> {
    const memory = { shared_buffers: '64MB', maintenance_work_mem: '16MB', autovacuum: 'off' };
    this.create(await ensurePostgreSQL(String(this.major)), memory);
    this.launch();
  }

  get owner(): { uid: number; gid: number } {
    const { uid, gid } = statSync(this.data);
    return { uid, gid };
  }

  get postmaster(): number {
    return parseInt(readFileSync(path.join(this.data, 'postmaster.pid'), 'utf8'), 10);
  }
}

describe.each([12, 16])('PostgreSQL %d in a container of 256 MiB', (major) => {
  const server = new LimitedServer(major);
  const session = new Session(() => server.address());
  const limit = new SessionMemoryLimit(256 * MIB, (args) => promisify(execFile)('prlimit', args, server.owner));
  const apply = (declared?: number) => limit.apply(server.postmaster, declared, session, AbortSignal.timeout(60_000));
  const gather = (rows: number): string =>
    `select cardinality(array_agg(repeat('x', 1000) || n)) as rows from generate_series(1, ${rows}) as n`;
  const clients: Client[] = [];
  let earlier: Client;

  async function open(): Promise<Client> {
    const client = new Client({ ...server.address(), user: 'postgres' });
    await client.connect();
    clients.push(client);
    return client;
  }

  beforeAll(async () => {
    await server.start();
    earlier = await open();
    await earlier.query('create table numbers as select generate_series(1, 300000) as n');
  });
  beforeEach(() => apply());
  afterAll(async () => {
    session.close();
    await Promise.all(clients.map((client) => client.end()));
    server.stop();
  });

  test('only the query that needs too much memory fails, in an old session and in a new one', async () => {
    const other = await open();
    await other.query('begin; create table meanwhile ()');
    for (const client of [earlier, await open()]) {
      await expect(client.query(gather(300_000))).rejects.toMatchObject({ code: '53200', message: 'out of memory' });
      expect((await client.query(gather(20_000))).rows).toEqual([{ rows: 20_000 }]);
    }
    await other.query('commit');
  });

  test('a parallel worker that needs too much memory fails only its own query', async () => {
    const client = await open();
    await client.query(`set ${major < 16 ? 'force_parallel_mode' : 'debug_parallel_query'} = on`);
    const failure = { code: '53200', where: expect.stringContaining('parallel worker') };
    await expect(client.query(gather(300_000))).rejects.toMatchObject(failure);
    expect((await client.query(gather(20_000))).rows).toEqual([{ rows: 20_000 }]);
  });

  test('index builds, VACUUM and sorts work, also with far more memory allowed than they use', async () => {
    const client = await open();
    await client.query("set maintenance_work_mem = '2GB'; set work_mem = '2GB'");
    for (const statement of ['create index on numbers (n)', 'delete from numbers where n > 200000', 'vacuum numbers']) {
      await client.query(statement);
    }
    const sorted = await client.query('select n from numbers order by n::text offset 199999');
    expect(sorted.rows).toEqual([{ n: 99_999 }]);
  });

  test("the limit leaves room for a role's own maintenance_work_mem", async () => {
    const limitNow = () =>
      Number(/^Max data size +(\d+)/m.exec(readFileSync(`/proc/${server.postmaster}/limits`, 'utf8'))![1]) / MIB;
    expect(Math.floor(limitNow())).toBe(103);
    await earlier.query("create role loader; alter role loader set maintenance_work_mem = '512MB'");
    await apply().finally(() => earlier.query('drop role loader'));
    expect(limitNow()).toBe(512 + 64);
  });

  test('the limit can be lifted with no restart', async () => {
    await expect(earlier.query(gather(80_000))).rejects.toMatchObject({ code: '53200' });
    await apply(Infinity);
    expect((await earlier.query(gather(80_000))).rows).toEqual([{ rows: 80_000 }]);
  });
});

test("a kill is attributed to memory only by the kernel's counter, and a client cannot fake a kill", async () => {
  const folder = mkdtempSync(path.join(tmpdir(), 'howdah-kills-'));
  const file = path.join(folder, 'memory.events');
  const watch = new OomKillWatch([path.join(folder, 'absent'), file]);
  const killed = { error_severity: 'LOG', message: 'server process (PID 7) was terminated by signal 9: Killed' };
  const check = async (count: number) => {
    writeFileSync(file, `oom 9\noom_kill ${count}\noom_group_kill 0\n`);
    await watch.check();
    return watch.report;
  };
  try {
    watch.onLogRecord({ ...killed, user: 'app' });
    expect(await check(2)).toBeUndefined();
    watch.onLogRecord(killed);
    expect(await check(2)).toMatchObject({ process: 'server process (PID 7)', outOfMemory: false });
    expect(await check(3)).toMatchObject({ process: undefined, outOfMemory: true });
    watch.onLogRecord(killed);
    expect(await check(3)).toMatchObject({ process: 'server process (PID 7)', outOfMemory: true });
  } finally {
    rmSync(folder, { recursive: true });
  }
});
