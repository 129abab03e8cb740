import { escapeIdentifier } from 'pg';
import { AccessReconciler } from '../../../../agent/features/access/reconciler';
import { ensureAppRoleAndDatabase } from '../../../../agent/postgres/sql/roles';
import { Session } from '../../../../agent/postgres/sql/session';
import type { AccessConfig, AccessReport } from '../../../../lib/api/wire/access';
import type { LoginInUse } from '../../../../lib/api/wire/logins';
import { ScratchServer, SUPERUSER, type Who } from '../../postgres/scratch-server';

const login = (role: string, name = role, password = `secret of ${name}`): LoginInUse => {
  return { role, name, password, id: `${name} ${password}` };
};
const app = login('app');
const appAlt = login('app', 'app.alt');
const shop = login('shop');
const reader = login('reader');
const writer = login('writer');
const DENIED = { code: '42501' };
const WRONG_PASSWORD = { code: '28P01' };
const ANY_PASSWORD = /secret of|SCRAM-SHA-256\$/;

/**
 * Tests the reconciler against a real server of this major version. Roles are shared by all databases of a server, so
 * each test has its own server.
 */
export function reconcilerCases(major: number): void {
  let server: ScratchServer;
  const ask = (who: Who, database: string, sql: string) => server.ask(who, database, sql);

  beforeEach(() => {
    server = new ScratchServer(major);
    return server.start(app.password);
  }, 300_000);
  afterEach(() => {
    const log = server.log();
    server.stop();
    expect(log).not.toMatch(ANY_PASSWORD);
    expect(log).not.toContain('planted code ran as postgres');
  });

  /** Reconciles once, as an agent that has just started would. */
  async function reconcile(logins: LoginInUse[], declared: Partial<AccessConfig> = {}): Promise<AccessReport> {
    const plain = [...new Set(logins.map(({ role }) => role))].map((name) => ({ name, grants: [] }));
    const roles = plain.map((role) => declared.roles?.find(({ name }) => name === role.name) ?? role);
    const config: AccessConfig = { method: 'scram-sha-256', databases: [], ...declared, roles };
    const reconciler = new AccessReconciler(server);
    return reconciler
      .run({ generation: 1, config, logins }, AbortSignal.timeout(60_000))
      .finally(() => reconciler.close());
  }

  async function apply(logins: LoginInUse[], declared?: Partial<AccessConfig>): Promise<void> {
    expect(await reconcile(logins, declared)).toMatchObject({
      generation: 1,
      logins: logins.map(({ id }) => id),
      problems: [],
    });
  }

  const everybody = [app, shop, reader, writer];
  const databases = [{ name: 'shop', owner: 'shop', extensions: ['pg_trgm', 'earthdistance'] }];
  const roles: AccessConfig['roles'] = [
    { name: 'reader', grants: [{ database: 'shop', access: 'ReadOnly' }], connectionLimit: 3 },
    { name: 'writer', grants: [{ database: 'shop', access: 'ReadWrite' }] },
  ];

  /** Creates the database `shop` with two tables, on which no role has a grant yet. */
  async function createShop(): Promise<void> {
    await apply(everybody, { databases });
    await ask(shop, 'shop', 'create table old (id serial, v text); create schema s; create table s.t ()');
  }

  test('only its owner can connect to a database, which has its extensions and their dependencies', async () => {
    await createShop();
    expect(await ask(shop, 'shop', `select similarity('a', 'a') + cube_dim(cube(1))`)).toBe(2);
    await expect(ask(app, 'shop', 'select')).rejects.toMatchObject(DENIED);
    await expect(ask(shop, 'app', 'select')).rejects.toMatchObject(DENIED);
  });

  test('grants cover present and future tables, and allow no more than was declared', async () => {
    await createShop();
    await apply(everybody, { databases, roles });
    await ask(shop, 'shop', 'create schema later; create table later.t (id serial, v text)');
    for (const table of ['old', 'later.t']) {
      await ask(writer, 'shop', `insert into ${table} (v) values ('row')`);
      expect(await ask(reader, 'shop', `select v from ${table}, (select count(*) from s.t) as n`)).toBe('row');
      await expect(ask(reader, 'shop', `delete from ${table}`)).rejects.toMatchObject(DENIED);
      await expect(ask(writer, 'shop', `drop table ${table}`)).rejects.toMatchObject(DENIED);
    }
    await expect(ask(reader, 'shop', 'create table public.mine ()')).rejects.toMatchObject(DENIED);
    expect(await ask(reader, 'shop', 'select rolconnlimit from pg_roles where rolname = user')).toBe(3);
  });

  test('a run that has nothing to do writes nothing', async () => {
    await createShop();
    await apply([...everybody, appAlt], { databases, roles });
    const before = Number(await ask(SUPERUSER, 'postgres', 'select txid_current()'));
    await apply([...everybody, appAlt], { databases, roles });
    expect(Number(await ask(SUPERUSER, 'postgres', 'select txid_current()'))).toBe(before + 1);
  });

  test('a role or grant that is removed from the spec loses its access, keeps its data, and can be declared again', async () => {
    await createShop();
    await apply(everybody, { databases, roles });
    await ask(writer, 'shop', `insert into old (v) values ('row')`);
    await apply([app, reader]);
    await expect(ask(shop, 'shop', 'select')).rejects.toMatchObject(WRONG_PASSWORD);
    await expect(ask(reader, 'shop', 'select')).rejects.toMatchObject(DENIED);
    await apply([app, shop]);
    expect(await ask(shop, 'shop', `select v || similarity('a', 'a') from old`)).toBe('row1');
  });

  test('a role that Howdah does not manage is left alone, and a superuser gets no password', async () => {
    await ask(
      SUPERUSER,
      'postgres',
      `set password_encryption = 'scram-sha-256';
      create role guest login password 'theirs' in role app; create role boss superuser`,
    );
    const report = await reconcile([app, login('boss')]);
    expect(report).toMatchObject({ logins: [app.id], problems: [{ reason: 'RoleFailed' }] });
    expect(await ask({ name: 'guest', password: 'theirs' }, 'app', 'select 1')).toBe(1);
  });

  test("an alternate login acts as its role, with the role's settings", async () => {
    await ask(
      app,
      'app',
      `alter role app set search_path = 'a b', public; alter role app in database app set work_mem = 77`,
    );
    await apply([app, appAlt]);
    const settings = `select current_setting('search_path') || current_setting('work_mem')`;
    expect(await ask(appAlt, 'app', settings)).toBe('"a b", public77kB');
    await ask(appAlt, 'app', 'create table by_alt (); set role none; create table stray ()');
    const owners = `select string_agg(tableowner, ' ' order by tablename) from pg_tables where schemaname = 'public'`;
    expect(await ask(app, 'app', owners)).toBe('app app.alt');
    await apply([appAlt]);
    expect(await ask(appAlt, 'app', owners)).toBe('app app');
    await expect(ask(app, 'app', 'select')).rejects.toMatchObject(WRONG_PASSWORD);
  });

  test('a password that the role has changed is reset', async () => {
    await apply([app]);
    await ask(app, 'app', `alter role app password 'mine'`);
    await apply([app]);
    expect(await ask(app, 'app', 'select 1')).toBe(1);
  });

  test('names and passwords are never run as SQL', async () => {
    const name = `x"; drop database app; --'\\ %s $1 =`;
    const password = `it's "é";\n\\ $$ -- secret of x\n`;
    const own = login(name, name, password);
    const alternate = login(name, `${name}.alt`, password);
    await apply([app, own, alternate, reader], {
      databases: [{ name, owner: name, extensions: ['uuid-ossp'] }],
      roles: [{ name: 'reader', grants: [{ database: name, access: 'ReadOnly' }] }],
    });
    const table = escapeIdentifier(name);
    await ask(alternate, name, `create table ${table} as select user::text as u, current_database()::text as d`);
    for (const who of [own, reader]) expect(await ask(who, name, `select u || d from ${table}`)).toBe(name + name);
  });

  test('a database that a killed agent left half created is opened by the next agent', async () => {
    await ask(SUPERUSER, 'postgres', 'create database half owner app allow_connections false');
    await apply([app, reader], { databases: [{ name: 'half', extensions: [] }] });
    expect(await ask(app, 'half', 'select 1')).toBe(1);
    await expect(ask(reader, 'half', 'select')).rejects.toMatchObject(DENIED);
  });

  test('an unknown extension is reported, and does not block the other extensions', async () => {
    const { problems } = await reconcile([app], { databases: [{ name: 'half', extensions: ['no_such', 'hstore'] }] });
    expect(problems).toEqual([{ reason: 'ExtensionFailed', message: expect.stringContaining('no extension no_such') }]);
    expect(await ask(app, 'half', `select 'a=>b'::extensions.hstore::text`)).toBe('"a"=>"b"');
  });

  describe("a database owner's code that could run as the superuser", () => {
    const createRaisingFunction = (signature: string, returns: string): string =>
      `create function public.${signature} returns ${returns} language plpgsql as
        $$ begin raise 'planted code ran as %', session_user; end $$;`;
    const grants = [{ database: 'app', access: 'ReadWrite' as const }];
    const declared = (...extensions: string[]) => ({
      databases: [{ name: 'app', extensions }],
      roles: [{ name: 'writer', grants }],
    });

    test("is not called through a search_path, a setting or the owner's schema", async () => {
      await ask(
        app,
        'app',
        `
        create table earlier ();
        ${createRaisingFunction('format(text, regnamespace, name)', 'text')} ${createRaisingFunction('current_database()', 'name')}
        ${createRaisingFunction('cube_dim(anyelement)', 'int')} ${createRaisingFunction('same(name, name)', 'boolean')}
        create operator public.= (leftarg = name, rightarg = name, function = public.same);
        create view public.pg_extension as select public.current_database();
        alter database app set search_path = public, pg_catalog; alter database app set role = app;
        ${major >= 14 ? 'alter database app set idle_session_timeout = 1;' : ''}
        alter database app set default_transaction_read_only = on`,
      );
      await apply([app, writer], declared('earthdistance'));
      await ask(SUPERUSER, 'postgres', 'alter database app reset all');
      expect(await ask(writer, 'app', 'select count(*)::int from earlier')).toBe(0);
      await expect(ask(app, 'app', 'create table extensions.t ()')).rejects.toMatchObject(DENIED);
    });

    test("is not called through an extension's schema, or through an event trigger", async () => {
      await apply([app, writer], declared('earthdistance'));
      await ask(app, 'app', createRaisingFunction('on_ddl()', 'event_trigger'));
      await ask(
        SUPERUSER,
        'app',
        `drop schema extensions cascade; create schema extensions authorization app;
        create event trigger planted on ddl_command_start execute function public.on_ddl()`,
      );
      const refusal = async (): Promise<unknown> =>
        (await reconcile([app, writer], declared('hstore'))).problems[0]?.message;
      expect(await refusal()).toContain("is not the superuser's alone");
      await ask(SUPERUSER, 'app', `set session_replication_role = replica; drop schema extensions`);
      expect(await refusal()).toBeUndefined();
      await ask(SUPERUSER, 'app', 'alter event trigger planted enable always');
      const { problems } = await reconcile([app, writer], declared('citext'));
      expect(problems).toEqual(major >= 17 ? [] : [expect.objectContaining({ reason: 'DatabaseFailed' })]);
    });
  });

  test('the database app is closed to other roles also when it is added to imported data', async () => {
    await apply([app, writer]);
    await ask(SUPERUSER, 'postgres', 'alter database app rename to theirs');
    const session = new Session(() => server.address());
    await ensureAppRoleAndDatabase(session, app.password, AbortSignal.timeout(60_000)).finally(() => session.close());
    expect(await ask(app, 'app', 'select 1')).toBe(1);
    await expect(ask(writer, 'app', 'select')).rejects.toMatchObject(DENIED);
  });

  test('the log holds no password, although every statement is logged', async () => {
    await createShop();
    expect(server.log()).toContain('create table old');
    expect(server.log()).not.toMatch(ANY_PASSWORD);
  });
}
