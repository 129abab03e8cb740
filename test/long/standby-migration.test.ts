import { addOrders, readOrderIds, upTo } from '../support/backups';
import { Database } from '../support/database';
import { listEventMessages } from '../support/events';
import { eventually } from '../support/eventually';
import { untilHealthy } from '../support/instances';
import { useNamespace } from '../support/namespaces';
import { PlainServer } from '../support/plain-server';
import { describeSandboxOnly } from '../support/sandbox-only';

describeSandboxOnly('a move from a server that was set up otherwise', () => {
  const namespace = useNamespace('migration');
  const [old, db] = [new PlainServer(namespace, 'old'), new Database(namespace, 'db')];
  afterAll(() => db.remove());

  test('with 60 WAL senders and a first superuser called admin, it is followed, promoted and upgraded', async () => {
    await old.start('14', '-c max_wal_senders=60');
    await old.query([
      'create role app login',
      'create database app owner app',
      `create role second superuser login;
      update pg_authid set rolpassword = (select rolpassword from pg_authid where oid = 10) where rolname = 'second';
      update pg_authid set rolname = 'admin' where oid = 10;
      update pg_authid set rolname = 'postgres' where rolname = 'second'`,
    ]);
    await old.query(['set role app', 'create table orders as select generate_series(1, 10) as id'], 'app');
    const spec = { instances: 2, version: '14' };
    await db.create({ ...spec, standby: old.source });
    await db.condition('Following', { status: 'True' });
    await eventually(async () => {
      expect((await db.get()).status?.standby).toMatchObject({
        lagBytes: 0,
        notes: [expect.stringMatching(/: admin\.$/), expect.stringContaining('max_wal_senders is 60')],
      });
      expect(await old.query('select temporary from pg_replication_slots')).toEqual(Array(2).fill({ temporary: true }));
    });

    await db.declare(spec);
    await db.condition('Ready', { reason: 'PrimaryServing' });
    await untilHealthy(db);
    await eventually(() => addOrders(db, 11, 11));
    expect(await listEventMessages(db, 'StandbyPromoted')).toEqual([expect.stringContaining('with all WAL')]);
    await eventually(async () => expect(await old.query('select from pg_replication_slots')).toEqual([]));

    await db.change({ version: '16' });
    const upgraded = async () => expect((await db.get()).status?.upgrade).toMatchObject({ stage: 'Completed' });
    await eventually(upgraded, { timeoutMs: 240_000 });
    await eventually(async () => expect(await readOrderIds(db)).toEqual(upTo(11)));
  }, 600_000);
});
