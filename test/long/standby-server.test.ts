// An instance of a replica cluster against a real source. These tests use nothing of the sandbox.
import { chownSync, existsSync, mkdirSync, statSync } from 'node:fs';
import path from 'node:path';
import { ensurePostgreSQL } from '../../sandbox/tools/catalog';
import { type Agent, type Source, useFixtures } from '../agent/sources/fixtures';
import { eventually } from '../support/eventually';

jest.setTimeout(180_000);

const { startSource, startAgent } = useFixtures();
const COUNT = 'select count(*)::int as n from churn';
const SLOTS = 'select slot_name, temporary from pg_replication_slots';

const countCopies = (source: Source): number => source.log().split('command: BASE_BACKUP').length - 1;

function catchUp(agent: Agent, source: Source) {
  return eventually(
    async () => {
      const { following, error } = await agent.call('step');
      expect({ following, error }).toMatchObject({ following: { reason: 'Following' }, error: undefined });
      expect(await agent.query(COUNT)).toEqual(await source.query(COUNT));
      return following!;
    },
    { timeoutMs: 45_000 },
  );
}

describe('a busy source', () => {
  test.each([12, 16])('of PostgreSQL %i keeps its WAL from the copy on, and only while it is needed', async (major) => {
    const source = await startSource(major);
    await source.churn();
    const agent = await startAgent(source);
    const allowStart = agent.holdStart();
    const copying = agent.call('step');
    await eventually(async () => {
      expect(existsSync(path.join(agent.folder, 'pgdata/global/pg_control'))).toBe(true);
      expect(await source.query("select from pg_stat_activity where application_name = 'pg_basebackup'")).toEqual([]);
    });
    await source.churn();
    allowStart();
    await copying;
    await catchUp(agent, source);

    // The slot also outlasts a restart of the standby's PostgreSQL.
    await agent.call('stop');
    await source.churn();
    await catchUp(agent, source);
    expect(countCopies(source)).toBe(1);

    const [{ lsn }] = await source.query('select pg_current_wal_lsn() as lsn');
    await source.churn();
    await eventually(async () => {
      await agent.call('step');
      expect(await source.query(`select temporary, restart_lsn > '${lsn}' as moved from pg_replication_slots`)).toEqual(
        [{ temporary: true, moved: true }],
      );
    });
    await agent.kill();
    await eventually(async () => expect(await source.query(SLOTS)).toEqual([]));
  });

  test('with room for one slot, that one moves on', async () => {
    const source = await startSource(16, { max_replication_slots: '1' });
    await source.churn();
    const agent = await startAgent(source);
    await catchUp(agent, source);
    const [{ lsn }] = await source.query('select pg_current_wal_lsn() as lsn');
    await source.churn();
    await eventually(async () => {
      await agent.call('step');
      expect(await source.query(`select from pg_replication_slots where restart_lsn > '${lsn}'`)).toHaveLength(1);
    });
  });

  test.each([
    ['allows no slot', { max_replication_slots: '0' }, /max_replication_slots/],
    ['has no WAL sender to spare', { max_wal_senders: '2' }, /max_wal_senders/],
  ])('that %s is followed all the same, with a note', async (_, parameters, cause) => {
    const source = await startSource(16, parameters);
    await source.churn();
    const { notes } = await catchUp(await startAgent(source), source);
    expect(notes).toContainEqual(expect.stringMatching(cause));
  });
});

test('a promotion replays all that a server has, though a reader holds up the replay', async () => {
  const source = await startSource(16);
  await source.churn();
  await source.query("create role reader login password 'reader'; grant select on churn to reader");
  const agent = await startAgent(source, { parameters: { max_standby_streaming_delay: '-1' } });
  await catchUp(agent, source);
  const reader = agent.queryAs('reader', ['begin', COUNT, 'select pg_sleep(600)']).catch((error: unknown) => error);
  await eventually(async () =>
    expect(await agent.query("select from pg_stat_activity where wait_event = 'PgSleep'")).toHaveLength(1),
  );
  const [{ lsn }] = await source.query([
    'alter table churn add column n int; insert into churn select generate_series(1, 216)',
    "select (pg_current_wal_flush_lsn() - '0/0')::float8 as lsn",
  ]);
  const drained = await eventually(async () => {
    const result = await agent.call('step', true);
    expect(result.drained).toBeDefined();
    return result.drained!;
  });
  expect(drained.complete).toBe(true);
  expect(drained.position.lsn).toBeGreaterThanOrEqual(lsn);
  expect(await reader).toBeInstanceOf(Error);
});

describe('a source that differs from the image', () => {
  const setLocale = (database: string) =>
    `update pg_database set datcollate = 'xx_XX.UTF-8' where datname = '${database}'`;
  const refusal = (agent: Agent, reason: string) =>
    eventually(
      async () => {
        const { error, following } = await agent.call('step');
        expect(error ?? following).toMatchObject({ reason });
        return (error ?? following)!.message;
      },
      { timeoutMs: 30_000 },
    );

  test('is not copied, and every problem is named', async () => {
    const source = await startSource(16);
    const elsewhere = path.join(source.dataDir, '../elsewhere');
    mkdirSync(elsewhere);
    chownSync(elsewhere, statSync(source.dataDir).uid, statSync(source.dataDir).gid);
    await source.query(['create database shop', setLocale('shop'), `create tablespace fast location '${elsewhere}'`]);
    const agent = await startAgent(source);
    const message = await refusal(agent, 'LocaleMissing');
    expect(message).toMatch(/shop \(xx_XX.UTF-8\).*spec.image.*tablespaces.*: fast\./);
    expect(await refusal(agent, 'LocaleMissing')).toBe(message);
    expect(countCopies(source)).toBe(0);
  });

  test('has what will change named while it is still being copied', async () => {
    const source = await startSource(16, { max_wal_senders: '60' });
    await source.query('create unlogged table cache ()');
    const agent = await startAgent(source);
    // While its start is held, the notes cannot come from a check of the copy.
    const allowStart = agent.holdStart();
    const copying = agent.call('step');
    const message = expect.stringMatching(/unlogged.*: public.cache in postgres\..*max_wal_senders is 60/);
    await eventually(async () =>
      expect(await agent.call('activityStatus')).toMatchObject({ state: 'Copying', message }),
    );
    allowStart();
    await copying;
  });

  test.each(['shop', 'postgres'])(
    'is checked after the copy of %s, if the login may only replicate',
    async (database) => {
      const source = await startSource(16);
      await source.query(['create database shop', 'create role copier login replication', setLocale(database)]);
      source.setHba('local replication copier trust', 'local all postgres trust');
      const message = await refusal(await startAgent(source, { username: 'copier' }), 'LocaleMissing');
      expect(message).toMatch(new RegExp(`${database}.*xx_XX.UTF-8`));
      expect(countCopies(source)).toBe(1);
    },
  );

  test.each([12, 16])('of PostgreSQL %i is followed, with a note on each thing that changes', async (major) => {
    const source = await startSource(major, { max_wal_senders: '60', password_encryption: 'md5' });
    await source.churn();
    await source.query([
      "create role copier login replication; create role legacy login password 'old'",
      'create unlogged table cache (); create extension hstore; create extension citext',
      "update pg_extension set extname = 'exotic' where extname = 'hstore'",
      "create collation local (locale = 'C'); create table sorted (t text collate local)",
      "update pg_collation set collctype = 'xx_XX' where collname = 'local'",
    ]);
    const agent = await startAgent(source, { username: 'copier' });
    expect((await catchUp(agent, source)).notes).toEqual([
      expect.stringMatching(/extensions.*: exotic in postgres\.$/),
      expect.stringMatching(/collations.*: local \(xx_XX\) in postgres\.$/),
      expect.stringMatching(/unlogged.*: public.cache in postgres\.$/),
      expect.stringContaining('The database postgres has tables'),
      expect.stringMatching(/MD5: legacy\.$/),
      expect.stringMatching(/at the promotion: copier\.$/),
      expect.stringContaining('max_wal_senders is 60'),
    ]);
    expect(await agent.call('pendingRestart')).toEqual({ pendingRestart: [] });

    await agent.call('rejoin');
    const waiting = ['max_wal_senders'];
    expect(await agent.call('pendingRestart')).toEqual({ pendingRestart: waiting, primaryFirst: waiting });
  });
});

test('a copy of a server whose first superuser is not postgres can be upgraded', async () => {
  const source = await startSource(14);
  await source.query("update pg_authid set rolname = 'admin' where oid = 10");
  await source.query(
    "create role postgres superuser login; alter role admin set work_mem = '77kB'",
    'postgres',
    'admin',
  );
  await source.churn();
  const agent = await startAgent(source);
  await catchUp(agent, source);
  await agent.call(
    'promoteAndCheckUpgrade',
    { major: 16, bin: await ensurePostgreSQL('16') },
    await ensurePostgreSQL('14'),
  );
  expect(await agent.query('select oid::int, rolname from pg_roles where rolsuper and rolcanlogin')).toEqual([
    { oid: 10, rolname: 'postgres' },
  ]);
  expect(await agent.query('show work_mem')).not.toEqual([{ work_mem: '77kB' }]);
  expect(await agent.query(COUNT)).toEqual([{ n: 3 }]);
});
