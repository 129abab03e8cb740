import { Pod } from '../../kube/resources';
import {
  addOrders,
  archiveRow,
  ENCRYPTED,
  readOrderIds,
  specWithBackups,
  untilBackupStatus,
  upTo,
} from '../support/backups';
import { client } from '../support/client';
import { Database } from '../support/database';
import { listEventMessages } from '../support/events';
import { eventually } from '../support/eventually';
import { howdah } from '../support/howdah';
import { Instance, untilHealthy } from '../support/instances';
import { useNamespace } from '../support/namespaces';
import { PLAIN_PASSWORD, PlainServer } from '../support/plain-server';
import { describeSandboxOnly } from '../support/sandbox-only';
import { giveStoreCredentials } from '../support/store';

const LONG = 400_000;
const ODD_ROLE = `odd "role'; --`;
const POWERFUL = `
  select rolname from pg_roles
  where rolsuper or rolcreaterole or rolname !~ '^pg_' and pg_has_role(oid, 'pg_read_server_files', 'member')`;
const asShop = { user: 'shop', password: 'shop-password', database: 'shop' };

describeSandboxOnly('data from elsewhere', () => {
  const namespace = useNamespace('sources');
  const old = new PlainServer(namespace, 'old');
  beforeAll(async () => {
    await Promise.all([giveStoreCredentials(namespace), old.start('14')]);
    await old.query([
      "create role shop login password 'shop-password'",
      "create role admin superuser login password 'admin-password'",
      'create role maker createrole',
      `create role "odd ""role'; --"`,
      `grant "odd ""role'; --", pg_read_server_files to shop`,
      'alter role shop set search_path = sales, public',
      'create database shop owner shop',
      'create database moves owner shop',
      "create type mood as enum ('ok'); create type span as range (subtype = int); create extension citext",
      "create table kept_here (n serial, m mood) partition by list (n); select lo_from_bytea(77, 'large')",
      'create table part partition of kept_here default; insert into kept_here values (7)',
      'create view seen as table kept_here',
      "create function who() returns name security definer language sql as 'select current_user'",
    ]);
    const sales = ['create schema sales', 'create table sales.items (id serial primary key, name text)'];
    const rows = 'insert into sales.items (name) select md5(n::text) from generate_series(1, 5000) n';
    await old.query(['set role shop', ...sales, rows, "select setval('sales.items_id_seq', 9000)"], 'shop');
    await old.query('alter database shop set default_transaction_read_only = on');
  }, LONG);

  test.concurrent(
    'an older server is imported with its roles, sequences and rows',
    async () => {
      const db = new Database(namespace, 'imported');
      const spec = (more: object) => ({ version: '15', bootstrap: { import: { ...old.source, ...more } } });
      await db.declare(spec({ credentialsSecret: 'absent' }));
      await db.condition('Ready', { reason: 'CredentialsMissing' });
      await db.declare(spec({ databases: ['shpo'] }));
      await db.condition('Ready', {
        reason: 'DatabaseNotFound',
        message: expect.stringContaining('moves, postgres, shop'),
      });

      const { status } = await db.create(spec({ databases: ['shop', 'postgres'] }));
      expect(status?.bootstrap).toMatchObject({ databases: ['imported_postgres', 'shop'], tables: 2, rows: 5001 });
      expect(status?.bootstrap?.notes).toContainEqual(expect.stringMatching(/lost their rights.*: admin, shop\./));
      const insert =
        "insert into items (name) values ('new') returning id, (select count(*)::int from items) as before";
      expect(await db.query(insert, 'rw', asShop)).toEqual([{ id: 9001, before: 5000 }]);
      const member = 'select pg_get_userbyid(roleid) as role from pg_auth_members where member = current_user::regrole';
      expect(await db.query(member, 'rw', asShop)).toEqual([{ role: ODD_ROLE }]);
      expect(await db.query(POWERFUL)).toEqual([{ rolname: 'postgres' }]);
      await addOrders(db, 1, 1);
      const handedOver =
        'insert into kept_here default values; select n, who(), lo_get(77) is not null as lo from seen order by n';
      expect(await db.query(handedOver, 'rw', { database: 'imported_postgres' })).toEqual(
        [1, 7].map((n) => ({ n, who: 'app', lo: true })),
      );
      await db.remove();
    },
    LONG,
  );

  test.concurrent(
    'a standby streams from a server, and has all its rows when promoted',
    async () => {
      const db = new Database(namespace, 'streams');
      const asMover = { ...asShop, database: 'moves' };
      const count = 'select count(*)::int as n from moved';
      await old.query(['set role shop', 'create table moved as select 1 as n'], 'moves');
      const login = new PlainServer(namespace, 'login');
      await login.setPassword('wrong');
      await db.declare({ instances: 2, version: '15', standby: { ...old.source, credentialsSecret: 'login' } });
      await db.condition('Ready', { status: 'False', reason: 'SourceRefusesLogin' });
      await login.setPassword(PLAIN_PASSWORD);
      await db.condition('Ready', { reason: 'SourceVersionMismatch' });
      await db.change({ version: '14' });
      await db.settled();
      await db.condition('Following', { status: 'True' });
      await old.query('insert into moved values (2)', 'moves');
      await eventually(async () => expect(await db.query(count, 'ro', asMover)).toEqual([{ n: 2 }]));
      await expect(db.query('insert into moved values (3)', 'ro', asMover)).rejects.toThrow(/read-only/);

      await old.query('insert into moved select generate_series(3, 200000)', 'moves');
      await db.declare({ instances: 2, version: '14' });
      await db.condition('Ready', { reason: 'PrimaryServing' });
      await untilHealthy(db);
      expect(await db.query(count, 'rw', asMover)).toEqual([{ n: 200_000 }]);
      await eventually(() => addOrders(db, 1, 5));
      expect(await db.query(POWERFUL)).toEqual([{ rolname: 'postgres' }]);
      await eventually(async () => expect(await readOrderIds(db, 'ro')).toEqual(upTo(5)));
      expect(await listEventMessages(db, 'StandbyPromoted')).toEqual([expect.stringContaining('with all WAL')]);
      expect(await old.query('select from pg_replication_slots where not temporary')).toEqual([]);

      await db.declare({ instances: 2, version: '14', standby: old.source });
      await db.condition('Following', { status: 'False', reason: 'AlreadyPrimary' });
      await addOrders(db, 6, 6);
      await db.remove();
    },
    LONG,
  );

  test.concurrent(
    'a standby follows a store through a new timeline, a key rotation and a restart, and backs up when promoted',
    async () => {
      const [source, db] = [new Database(namespace, 'source'), new Database(namespace, 'follows')];
      await source.create(specWithBackups({}, ENCRYPTED));
      await addOrders(source, 1, 10);
      const { destination } = await untilBackupStatus(source);
      const { password } = await source.credentials();
      const read = async () => (await db.query('select count(*)::int as n from orders', 'ro', { password }))[0].n;
      await db.create(specWithBackups({}, { standby: { destination, keySecret: 'source.backup-key' } }));
      await eventually(async () => expect(await read()).toBe(10));

      await howdah('restart', source);
      await howdah('backup', source, '--rotate-key');
      await addOrders(source, 11, 20);
      await eventually(async () => expect(await read()).toBe(20));
      const { metadata } = await new Instance(db, 'follows-0').pod();
      await client.delete(Pod, metadata);
      await eventually(async () => expect((await db.pods())[0]!.metadata.uid).not.toBe(metadata.uid));
      await eventually(async () => expect(await read()).toBe(20));

      await addOrders(source, 21, 30);
      await archiveRow(source);
      await db.declare(specWithBackups());
      await db.condition('Ready', { reason: 'PrimaryServing' });
      await eventually(async () => expect(await readOrderIds(db)).toEqual(upTo(30)));
      await addOrders(db, 31, 31);
      expect((await untilBackupStatus(db)).destination).not.toBe(destination);
      await Promise.all([source.remove(), db.remove()]);
    },
    LONG,
  );
});
