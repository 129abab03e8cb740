// What a database does when its volume or its memory runs out. The sandbox's volumes are folders, so the PVC's size
// is the limit here. A file system that really fills, and the kernel's own kills, are tested on a real node.
import { execFile } from 'node:child_process';
import { readFile, rm, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { promisify } from 'node:util';
import type { Client } from 'pg';
import { findCondition } from '../../lib/api/schema/conditions';
import { Database, type Route } from '../support/database';
import { type NewEvents, recordEvents } from '../support/events';
import { eventually } from '../support/eventually';
import { runHowdah } from '../support/howdah';
import { type Instance, POSTMASTER, signalAll, untilHealthy } from '../support/instances';
import { uniqueName } from '../support/namespaces';
import { describeSandboxOnly } from '../support/sandbox-only';
import { createReadyTenant, discardTenants } from '../support/tenants';

const MIB = 2 ** 20;
const SIZE_MIB = 400;
const READ_ONLY = { code: '25006' };
const OUT_OF_MEMORY = { code: '53200', message: 'out of memory' };
const INSERT = 'insert into kept values (1)';

const namespace = uniqueName('exhaustion');
const db = new Database(namespace, 'db');
const spec = {
  instances: 2,
  storage: { size: `${SIZE_MIB}Mi` },
  pooler: { enabled: true, instances: 1 },
  deletionPolicy: 'Delete',
} as const;

describeSandboxOnly('a database that runs out', () => {
  let primary: Instance;
  let term: number;
  let ballast: string;
  let newEvents: NewEvents;
  let clients: Client[] = [];

  async function open(route: Route = 'rw'): Promise<Client> {
    const client = await db.connect(route, { query_timeout: 120_000 });
    clients.push(client);
    return client;
  }

  /** Fills the primary's volume with a file until that much is left, which is cheaper than rows. */
  async function leave(mebibytes: number): Promise<void> {
    const { stdout } = await promisify(execFile)('du', ['-sm', path.dirname(ballast)]);
    await writeFile(ballast, Buffer.alloc((SIZE_MIB - parseInt(stdout, 10) - mebibytes) * MIB, 1));
    // An idle volume is counted only once a minute.
    await db.query(INSERT);
  }

  const refusing = () => db.condition('VolumeFull', { status: 'True', reason: 'WritesRefused' });

  beforeAll(async () => {
    await createReadyTenant(namespace);
    await db.create(spec);
    await db.condition('PoolerReady', { status: 'True' });
    await db.query('create table kept as select generate_series(1, 1000) as n');
  }, 400_000);
  beforeEach(async () => {
    ({ primary, term } = await untilHealthy(db));
    ballast = path.join(await primary.volumeFolder(), 'ballast');
    await primary.untilPvcSizeEnforced();
    newEvents = await recordEvents(db);
  });
  afterEach(async () => {
    await Promise.all(clients.map((client) => client.end()));
    clients = [];
    await rm(ballast, { force: true });
    await eventually(() => db.query('begin read write; drop table if exists big; commit'));
    await eventually(() => db.query(INSERT));
  });
  afterAll(() => discardTenants(namespace));

  test('of space refuses writes, serves reads, and takes writes again once the owner has dropped a table', async () => {
    const [direct, pooled, endless] = [await open(), await open('pooler'), await open()];
    await pooled.query(INSERT);
    await direct.query("create unlogged table big as select repeat('x', 1000) from generate_series(1, 60000)");
    const writing = endless
      .query(
        `create unlogged table endless as
        select repeat('x', 1000), pg_sleep(case when n % 100 = 0 then 0.1 else 0 end)::text from generate_series(1, 200000) as n`,
      )
      .catch((error: unknown) => error);
    await leave(40);

    const { message } = await refusing();
    expect(message).toMatch(new RegExp(`^The volume of ${primary.name} is nearly full \\(3[5-9]\\dMi of 400Mi\\)`));
    for (const client of [direct, pooled, await open(), await open('pooler')]) {
      await expect(client.query(INSERT)).rejects.toMatchObject(READ_ONLY);
      expect((await client.query('select max(n) from kept')).rows).toEqual([{ max: 1000 }]);
    }
    expect(await writing).toMatchObject({ code: '57P01' });
    await db.condition('Ready', { status: 'True', reason: 'WritesRefused' });
    expect((await runHowdah(['status', 'db', '-n', namespace])).stdout).toMatch(/uses 3\d\d.* of 400[^]*nearly full/);
    await eventually(async () => {
      expect(await newEvents('VolumeFull')).toEqual([expect.stringContaining('writes are refused')]);
      expect(await newEvents('SessionsEnded')).not.toEqual([]);
    });

    await pooled.query('begin read write; drop table big; commit');
    for (const client of [direct, pooled]) await eventually(() => client.query(INSERT));
    await db.condition('Ready', { reason: 'PrimaryServing' });
    expect(findCondition((await db.get()).status?.conditions, 'VolumeFull')).toBeUndefined();
    expect((await db.record()).term).toBe(term);
  }, 240_000);

  test('of space for temporary files ends that query, and goes on taking writes', async () => {
    const [sorting, other] = [await open(), await open()];
    await leave(75);
    const stop = new AbortController();
    const spill = `with spilled as materialized (
        select repeat('x', 1000), pg_sleep(case when n % 200 = 0 then 0.05 else 0 end)::text
        from (select generate_series(1, 200000)) as numbers (n))
      select count(*) from spilled`;
    const spilling = sorting
      .query(spill)
      .catch((error: unknown) => error)
      .finally(() => stop.abort());
    while (!stop.signal.aborted) await other.query(`${INSERT}; select pg_sleep(0.2)`);
    expect(await spilling).toMatchObject({ code: '57P01' });
    await other.query(INSERT);
  }, 240_000);

  test('of memory fails the greedy query alone', async () => {
    const [greedy, other] = [await open('pooler'), await open()];
    await other.query(`begin; ${INSERT}`);
    const gather = (rows: number): string =>
      `select cardinality(array_agg(repeat('x', 1000) || n)) as rows from generate_series(1, ${rows}) as n`;
    await expect(greedy.query(gather(300_000))).rejects.toMatchObject(OUT_OF_MEMORY);
    expect((await greedy.query(gather(20_000))).rows).toEqual([{ rows: 20_000 }]);
    await other.query('commit');
    await expect(db.query(gather(300_000), 'ro')).rejects.toMatchObject(OUT_OF_MEMORY);
    expect((await db.record()).term).toBe(term);
  });

  test('limits no WAL replay, which needs more memory for a large record than the session that wrote it', async () => {
    const { standbys } = await untilHealthy(db);
    const readProcessLimits = async (title: RegExp) =>
      readFile(`/proc/${(await standbys[0]!.pids(title))[0]}/limits`, 'utf8');
    await eventually(async () => expect(await readProcessLimits(POSTMASTER)).toMatch(/^Max data size +\d+/m));
    expect(await readProcessLimits(/^postgres: startup/)).toMatch(/^Max data size +unlimited/m);
  });

  test('names a session that was killed, in a condition and an event', async () => {
    const { pid } = (await (await open()).query('select pg_backend_pid() as pid')).rows[0];
    expect(await primary.pids(/^postgres: app /)).toContain(pid);
    signalAll([pid], 'SIGKILL');
    const named = expect.stringContaining(`(PID ${pid}) in ${primary.name} was killed by signal 9`);
    await db.condition('OutOfMemory', { status: 'True', reason: 'ProcessKilled', message: named });
    await eventually(async () => expect(await newEvents('OutOfMemory')).toEqual([named]));
  });
});
