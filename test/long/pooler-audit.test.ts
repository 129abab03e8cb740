import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { Deployment, Event, Pod, Secret, Service } from '../../kube/resources';
import { rsyslogCommand } from '../../sandbox/syslog';
import { fetchAgentMetrics } from '../support/backups';
import { client } from '../support/client';
import { Database } from '../support/database';
import { listEventMessages } from '../support/events';
import { eventually } from '../support/eventually';
import { faults } from '../support/faults';
import { findFreePort } from '../support/free-port';
import { howdah } from '../support/howdah';
import { untilHealthy, untilPrimaryReplaced } from '../support/instances';
import { readContainerLog, readSyslogRecords, sendPasswords } from '../support/logs';
import { useNamespace } from '../support/namespaces';
import { PASSWORD } from '../support/password-statements';
import { PooledWriters, poolerPods, untilPoolerSettled } from '../support/pooler';
import { closedWindow, queryEachInstance } from '../support/rollouts';
import { sandboxUnderTest } from '../support/sandbox';
import { describeSandboxOnly } from '../support/sandbox-only';

const getUids = (pods: Pod[]) => pods.map(({ metadata }) => metadata.uid).sort();

describeSandboxOnly('a pooler in front of three instances', () => {
  const db = new Database(useNamespace('pooler'), 'db');
  let poolers: Pod[];

  /** The errors that pooled clients see meanwhile. It fails if one of their commits is lost. */
  async function errorsDuring(action: () => Promise<unknown>): Promise<string[]> {
    const writers = await PooledWriters.start(db);
    try {
      await action();
      return await writers.finish();
    } finally {
      await writers.stop();
    }
  }

  beforeAll(async () => {
    await db.create({ instances: 3, version: '14.5', pooler: { instances: 1 }, deletionPolicy: 'Delete' });
    await db.query('create table pooled (id bigint primary key)');
  });
  beforeEach(async () => {
    await db.change({ pooler: { instances: 1, poolSize: 20 }, maintenance: null });
    await db.settled({ timeoutMs: 240_000 });
    await untilHealthy(db);
    poolers = await untilPoolerSettled(db);
    // A Service takes a moment to follow its pods.
    await eventually(() => db.query('select', 'pooler'));
  });
  afterAll(() => db.remove());

  test("a minor upgrade shows pooled clients no error, and leaves the pooler's pods alone", async () => {
    const switchovers = (await listEventMessages(db, 'SwitchoverDone')).length;
    const errors = await errorsDuring(async () => {
      await db.change({ version: '14', parameters: { max_connections: 150 } });
      await db.settled({ timeoutMs: 240_000 });
    });
    expect(errors).toEqual([]);
    expect(await queryEachInstance(db, `select current_setting('server_version_num')::int > 140005`)).toEqual([
      true,
      true,
      true,
    ]);
    expect(await listEventMessages(db, 'SwitchoverDone')).toHaveLength(switchovers + 1);
    expect(getUids(await poolerPods(db))).toEqual(getUids(poolers));
  });

  test('a restart for a parameter, with a new size of the pool, shows pooled clients no error', async () => {
    const errors = await errorsDuring(async () => {
      await db.change({ parameters: { shared_buffers: '48MB' }, pooler: { poolSize: 2 } });
      await db.settled({ timeoutMs: 240_000 });
    });
    expect(errors).toEqual([]);
    expect(await queryEachInstance(db, 'show shared_buffers')).toEqual(['48MB', '48MB', '48MB']);
    const backends = [1, 2, 3, 4].map(() => db.query('select pg_backend_pid() as pid, pg_sleep(0.3)', 'pooler'));
    expect(new Set((await Promise.all(backends)).map(([{ pid }]) => pid)).size).toBeLessThanOrEqual(2);
    expect(getUids(await poolerPods(db))).toEqual(getUids(poolers));
  });

  test('a transaction that stays open holds up a switchover only for a time, and an event tells of it', async () => {
    const { primary } = await untilHealthy(db);
    const warnings = (await listEventMessages(db, 'PoolerNotDrained')).length;
    const lingering = await db.connect('pooler');
    try {
      await lingering.query('begin; insert into pooled values (1)');
      await client.delete(Pod, primary.key);
      await untilPrimaryReplaced(primary);
      await expect(lingering.query('commit')).rejects.toThrow();
    } finally {
      await lingering.end();
    }
    expect(await db.query('select from pooled where id = 1', 'pooler')).toEqual([]);
    await eventually(async () => expect(await listEventMessages(db, 'PoolerNotDrained')).toHaveLength(warnings + 1));
  });

  test("it follows a failover with no commit lost, and an idle client's connection lasts", async () => {
    const { primary, term } = await untilHealthy(db);
    const idle = await db.connect('pooler');
    try {
      await idle.query('select');
      await errorsDuring(async () => {
        await faults().killContainer(primary.key);
        await eventually(async () => expect((await db.record()).term).toBeGreaterThan(term));
        await untilHealthy(db);
      });
      expect((await idle.query('select pg_is_in_recovery() as standby')).rows).toEqual([{ standby: false }]);
    } finally {
      await idle.end();
    }
  });

  test('a role that is added can log in through the pods that run', async () => {
    await db.change({ roles: [{ name: 'reports' }], databases: [{ name: 'reports', owner: 'reports' }] });
    await eventually(async () => {
      const { data } = (await client.get(Secret, { name: 'db-reports', namespace: db.namespace }))!;
      const login = { user: atob(data!.username!), password: atob(data!.password!), database: 'reports' };
      expect(await db.query('select current_user', 'pooler', login)).toEqual([{ current_user: 'reports' }]);
    });
    expect(getUids(await poolerPods(db))).toEqual(getUids(poolers));
  });

  test("the pooler's own pods are replaced in the window, and an open transaction ends first", async () => {
    const image = (await db.pods())[0]!.spec!.containers[0]!.image;
    await db.change({ pooler: { image }, maintenance: { window: closedWindow() } });
    await db.condition('PoolerReady', { status: 'True', reason: 'OutsideMaintenanceWindow' });
    const busy = await db.connect('pooler');
    try {
      await busy.query('begin; insert into pooled values (2)');
      await db.change({ maintenance: null });
      const old = poolers[0]!.metadata;
      await eventually(async () => expect((await client.get(Pod, old))?.metadata.deletionTimestamp).toBeDefined());
      // Longer than an ending pod keeps a client that is idle.
      await busy.query('select pg_sleep(16); commit');
      poolers = await untilPoolerSettled(db);
    } finally {
      await busy.end();
    }
    expect(poolers[0]!.spec!.containers[0]!.image).toBe(image);
    expect(await db.query('select id::int from pooled where id = 2', 'pooler')).toEqual([{ id: 2 }]);
  });

  test('a pooler that is killed comes back, and one that is removed leaves nothing', async () => {
    await errorsDuring(() => faults().killContainer(poolers[0]!.metadata));
    await db.change({ pooler: null });
    await eventually(async () => {
      const key = (name: string) => ({ name, namespace: db.namespace });
      const left = [
        await client.get(Service, key('db-pooler')),
        await client.get(Deployment, key('db-pooler')),
        await client.get(Secret, key('db.pooler')),
        (await db.get()).status?.pooler,
        ...(await poolerPods(db)),
      ];
      expect(left.filter(Boolean)).toEqual([]);
    });
  });
});

// Its switchover warns of a pooler that is not drained, and an agent repeats no warning within a minute.
describeSandboxOnly('a pooler whose mode changes', () => {
  const db = new Database(useNamespace('pooler-session'), 'db');

  beforeAll(async () => {
    await db.create({ instances: 2, pooler: { instances: 1 }, deletionPolicy: 'Delete' });
    await untilPoolerSettled(db);
  });
  afterAll(() => db.remove());

  test('in session mode a client keeps its server, and after a switchover connects again', async () => {
    const { primary } = await untilHealthy(db);
    await db.change({ pooler: { mode: 'session' } });
    const backend = 'select pg_backend_pid() as pid';
    const session = await eventually(async () => {
      const connection = await db.connect('pooler');
      try {
        const [own, other] = [(await connection.query(backend)).rows, await db.query(backend, 'pooler')];
        expect(other).not.toEqual(own);
        expect((await connection.query(backend)).rows).toEqual(own);
        return connection;
      } catch (error) {
        await connection.end();
        throw error;
      }
    });
    try {
      await howdah('switchover', db);
      await expect(session.query('select')).rejects.toThrow();
    } finally {
      await session.end();
    }
    expect((await untilHealthy(db)).primary.name).not.toBe(primary.name);
    expect(await db.query('select pg_is_in_recovery() as standby', 'pooler')).toEqual([{ standby: false }]);
  });
});

describeSandboxOnly('an audit log from an image with no pgaudit, whose syslog receiver is dead at first', () => {
  const db = new Database(useNamespace('audit'), 'db');
  let folder: string, file: string, endpoint: { host: string; port: number };
  let rsyslog: ChildProcess | undefined;
  const audited = async () => (await readContainerLog(db, 'db-0')).filter(({ logger }) => logger === 'audit');

  beforeAll(async () => {
    folder = mkdtempSync(path.join(tmpdir(), 'howdah-syslog-'));
    file = path.join(folder, 'received');
    const host = sandboxUnderTest().addresses.clients;
    endpoint = { host, port: await findFreePort(host) };
    const syslogAddress = `${host}:${endpoint.port}`;
    await db.create({ security: { audit: { enabled: true, logDestination: 'syslog', syslogAddress } } });
  });
  afterAll(async () => {
    if (rsyslog?.kill('SIGKILL')) await once(rsyslog, 'close');
    rmSync(folder, { recursive: true });
  });

  /** The database commits on, and what the buffer cannot hold goes to standard output. */
  async function overflowBuffer(): Promise<void> {
    await db.condition('Auditing', { status: 'False', reason: 'SyslogUnreachable' });
    await db.condition('Ready', { status: 'True' });
    const connection = await db.connect();
    await connection.query('create table notes (note text)');
    await sendPasswords(connection);
    // Together they are more than the buffer's 8 MiB.
    for (let row = 0; row < 600; row++) await connection.query(`insert into notes values ('${'x'.repeat(15_000)}')`);
    await connection.end();
    const { primary } = await untilHealthy(db);
    await eventually(async () => {
      const metrics = await fetchAgentMetrics(primary);
      expect(metrics.howdah_audit_delivering).toBe(0);
      expect(metrics.howdah_audit_undelivered_records_total).toBeGreaterThan(0);
      expect((await db.get()).status?.audit?.dropped).toBeGreaterThan(0);
    });
    expect(await listEventMessages(db, 'AuditFailing')).toHaveLength(1);
  }

  /** When rsyslog starts it gets the rest, so each record is in one of the two places. */
  async function startReceiver(): Promise<void> {
    const [program, ...args] = rsyslogCommand(sandboxUnderTest().tools.rsyslog, endpoint, file);
    rsyslog = spawn(program, args, { stdio: 'ignore' });
    await db.condition('Auditing', { status: 'True', reason: 'StatementLog' });
    expect((await db.get()).status?.audit).toMatchObject({ method: 'log_statement', statements: 'mod' });
    await db.query('create table last ()');
    await eventually(async () => {
      const [sent, undelivered] = [readSyslogRecords(db, file), await audited()];
      expect(sent.at(-1)).toMatchObject({ statement: 'create table last ()', user: 'app' });
      expect(undelivered.filter((record) => !record.undelivered)).toEqual([]);
      const numbers = [...sent, ...undelivered].map(({ sequence }) => sequence).sort((a, b) => a - b);
      expect(numbers).toEqual(numbers.map((_, index) => index + 1));
    });
  }

  /** The destination changes to standard output with no restart, and no password is anywhere. */
  async function changeDestination(): Promise<void> {
    const started = await queryEachInstance(db, 'select pg_postmaster_start_time()');
    await db.change({ security: { audit: { logDestination: 'stdout', syslogAddress: null } } });
    await db.settled();
    await expect(db.connect('rw', { password: PASSWORD })).rejects.toThrow('authentication failed');
    await eventually(async () =>
      expect(await audited()).toContainEqual(expect.objectContaining({ event: 'refusal', state_code: '28P01' })),
    );
    expect(await queryEachInstance(db, 'select pg_postmaster_start_time()')).toEqual(started);

    const events = await client.list(Event, { namespace: db.namespace });
    const all = JSON.stringify([
      await readContainerLog(db, 'db-0'),
      readSyslogRecords(db, file),
      await db.get(),
      await db.pods(),
      events,
    ]);
    const passwords = [PASSWORD, (await db.credentials()).password!, 'SCRAM-SHA-256$4096'];
    expect(['[redacted]', ...passwords].filter((text) => all.includes(text))).toEqual(['[redacted]']);
  }

  test('each record reaches the receiver or standard output, and none has a password', async () => {
    await overflowBuffer();
    await startReceiver();
    await changeDestination();
  }, 600_000);
});

describeSandboxOnly('an audit log that is turned on later, in an image with pgaudit', () => {
  const db = new Database(useNamespace('pgaudit'), 'db');
  const recorded = async (statement: string) => {
    await db.query(statement);
    return eventually(async () => {
      const records = (await readContainerLog(db, 'db-0')).filter(
        (line) => line.logger === 'audit' && line.statement === statement,
      );
      expect(records).toHaveLength(1);
      return records[0];
    });
  };

  test('the statement log records at once, and pgaudit from the restart in the window', async () => {
    await db.create({ version: '15', image: 'postgresql-debian:15', maintenance: { window: closedWindow() } });
    await db.change({ security: { audit: { enabled: true } } });
    await db.condition('Auditing', { reason: 'StatementLog', message: expect.stringContaining('until a restart') });
    await db.condition('ChangesPending', { status: 'True', reason: 'OutsideMaintenanceWindow' });
    expect(await recorded('create table early ()')).not.toHaveProperty('class');

    await db.change({ maintenance: null });
    await db.condition('Auditing', { status: 'True', reason: 'Pgaudit' });
    await db.settled();
    expect(await recorded('create table late ()')).toMatchObject({ class: 'DDL', command: 'CREATE TABLE' });
  });
});
