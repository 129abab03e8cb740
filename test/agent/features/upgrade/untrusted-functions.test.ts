import { finishUpgrade } from '../../../../agent/features/upgrade/finish';
import { refuseUntrustedFunctions } from '../../../../agent/features/upgrade/untrusted-functions';
import { type WithDatabase, withSuperuserSession } from '../../../../agent/postgres/sql/superuser-session';
import { ScratchServer, SUPERUSER } from '../../postgres/scratch-server';

jest.setTimeout(120_000);

let server: ScratchServer;
const app = { name: 'app', password: 'of the application' };
const within: WithDatabase = (database, work) => withSuperuserSession(server, database, work);
const signal = new AbortController().signal;

const finish = () => finishUpgrade(within, server.major, () => undefined, signal);
const outdated = () =>
  server.ask(
    SUPERUSER,
    'app',
    'select array(select name::text from pg_available_extensions where installed_version <> default_version order by 1)',
  );

beforeEach(async () => {
  server = new ScratchServer(16);
  await server.start(app.password);
  await server.ask(app, 'app', `create function planted() returns int immutable language sql as 'select 1'`);
});
afterEach(() => server.stop());

test.each([
  ['a generated column', 'create table t (n int, m int generated always as (n + planted()) stored)', 'table t'],
  ['a partition key', 'create table t (n int) partition by range ((n + planted()))', 'table t'],
  ['the check of a table', 'create table t (n int check (n > planted()))', 'table t'],
  ['a domain', 'create domain d as int check (value > planted())', 'domain d'],
])("an ordinary role's function in %s blocks the upgrade", async (_, statement, object) => {
  await server.ask(app, 'app', statement);
  await expect(refuseUntrustedFunctions(within, signal)).rejects.toThrow('public.planted() in app');
  await server.ask(app, 'app', `drop ${object}`);
  await expect(refuseUntrustedFunctions(within, signal)).resolves.toBeUndefined();
});

test('an extension is updated if it is trusted, or if its schema is closed to other roles', async () => {
  await server.ask(
    SUPERUSER,
    'app',
    `create schema closed; create schema open authorization app;
    create extension hstore schema open version '1.4';
    create extension pageinspect schema open version '1.5';
    create extension pgstattuple schema closed version '1.4'`,
  );
  expect(await finish()).toMatch(/^In app, pageinspect was not updated: .* the schema open\./);
  expect(await outdated()).toEqual(['pageinspect']);
});

test("no extension is updated under an ordinary role's event trigger, whatever role the database sets", async () => {
  await server.ask(
    app,
    'app',
    `create function on_ddl() returns event_trigger language plpgsql as $$begin raise log 'ran as %', current_user; end$$`,
  );
  await server.ask(
    SUPERUSER,
    'app',
    `create schema closed; create extension citext schema closed version '1.4';
    create event trigger planted on ddl_command_start execute function on_ddl();
    alter event trigger planted enable always; alter database app set role = app`,
  );
  expect(await finish()).toContain('citext was not updated: Its event trigger planted');
  await server.ask(SUPERUSER, 'app', 'set role none; alter event trigger planted enable');
  expect([await finish(), await outdated()]).toEqual([undefined, []]);
  expect(server.log()).not.toContain('ran as postgres');
});
