import { Client } from 'pg';
import { dumpAndRestore } from '../../../agent/bootstrap/dump-pipe';
import { disableSubscriptions } from '../../../agent/bootstrap/restore';
import { buildPrivateServer } from '../../../agent/postgres/server/private-server';
import { buildSuperuserOptions } from '../../../agent/postgres/sql/session';
import { withSuperuserSession } from '../../../agent/postgres/sql/superuser-session';
import { amcheck } from '../../../agent/programs/verifier/amcheck';
import { ensurePostgreSQL } from '../../../sandbox/tools/catalog';
import { ScratchServer, SUPERUSER } from '../postgres/scratch-server';

jest.setTimeout(120_000);

const { signal } = new AbortController();
let server: ScratchServer, host: string;

beforeEach(() => {
  server = new ScratchServer(17);
  host = server.address().host;
  return server.start('of the application');
});
afterEach(() => server.stop());

test('the subscriptions of every database are disabled, and the notes name those that had been enabled', async () => {
  const subscribe = (database: string, name: string) =>
    server.ask(
      SUPERUSER,
      database,
      `create subscription ${name} connection 'host=${host}/absent' publication p with (connect = false)`,
    );
  await Promise.all([subscribe('app', 'orders'), subscribe('app', 'resting'), subscribe('postgres', 'stock')]);
  await server.ask(SUPERUSER, 'app', 'alter subscription orders enable');
  await server.ask(SUPERUSER, 'postgres', 'alter subscription stock enable');

  const notes = await withSuperuserSession(server, 'postgres', (session) => disableSubscriptions(session, signal));
  expect(notes.sort()).toEqual(['The subscription orders is disabled.', 'The subscription stock is disabled.']);
  expect(await server.ask(SUPERUSER, 'app', 'select bool_or(subenabled) from pg_subscription')).toBe(false);
});

test('a verification is not stopped by the role, the libraries or the event triggers of a database', async () => {
  await server.ask(
    SUPERUSER,
    'app',
    `create table t (n int primary key);
    create function frozen() returns event_trigger language plpgsql as $$begin raise 'The schema is frozen'; end$$;
    alter database app set role = app; alter database app set local_preload_libraries = absent;
    create event trigger frozen on ddl_command_start execute function frozen()`,
  );
  const checked = await amcheck(buildPrivateServer(host, server.major), server.major, () => undefined, signal);
  expect(checked.databases).toBe(3);
  expect(checked.indexes).toBeGreaterThan(0);
});

test('an import is restored as the superuser, whatever role the database sets', async () => {
  await server.ask(SUPERUSER, 'postgres', 'create table imported as select 7 as n');
  await server.ask(SUPERUSER, 'postgres', 'create database copy');
  await server.ask(SUPERUSER, 'postgres', 'alter database copy set role = app');
  const dbname = (name: string) => `--dbname=${buildPrivateServer(host, server.major).conninfo(name)}`;
  const { PATH } = process.env;
  process.env.PATH = `${await ensurePostgreSQL(String(server.major))}:${PATH}`;
  const dump = ['--format=custom', '--table=imported', dbname('postgres')];
  await dumpAndRestore(dump, ['--exit-on-error', dbname('copy')], () => undefined, signal).finally(() => {
    process.env.PATH = PATH;
  });
  expect(await server.ask(SUPERUSER, 'copy', 'set role none; select n from imported')).toBe(7);
});

test("the server's time-outs do not apply to the session of a program, such as a backup", async () => {
  const timeouts = ['statement_timeout', 'idle_session_timeout', 'transaction_timeout'];
  await server.ask(SUPERUSER, 'postgres', timeouts.map((name) => `alter role postgres set ${name} = '1h'`).join(';'));
  const program = new Client({ ...server.address(), user: 'postgres', options: buildSuperuserOptions(server.major) });
  await program.connect();
  const { rows } = await program
    .query('select current_setting(name) as value from unnest($1::text[]) as name', [timeouts])
    .finally(() => program.end());
  expect(rows.map(({ value }) => value)).toEqual(['0', '0', '0']);
});
