import { ensurePostgreSQL } from '../../../../sandbox/tools/catalog';
import { eventually } from '../../../support/eventually';
import { ChangingServer, type Image, imageWithNewerLibc, LOCALE, stockImage } from './changing-server';

const SHOP = [
  'create table t (id int primary key, a text, b text collate "C", j jsonb, tags text[])',
  `insert into t select n, 'a' || n, 'b' || n, to_jsonb('j' || n) from generate_series(1, 100) n`,
  `create function loud(text) returns text immutable language plpgsql as $$ begin
    if (select rolsuper from pg_roles where rolname = session_user) then raise 'Ran as the superuser'; end if;
    return $1; end $$`,
  'create unique index "Plain; one" on t (a)',
  'create index expression on t (loud(a))',
  `create index comparison on t ((a < 'm'))`,
  `create index predicate on t (id) where a > 'a5'`,
  'create index document on t (j)',
  'create index elements on t using gin (tags)',
  'create table parts (id int, a text) partition by range (id)',
  'create table part partition of parts for values from (0) to (9)',
  'create index on parts (a)',
  // The order of the following indexes does not depend on a library's collation.
  'create index by_code_point on t (b)',
  'create index pattern on t (a text_pattern_ops)',
  'create index hashed on t using hash (a)',
  `create index equality on t (id) where a = 'a1' or a in ('a2', 'a3')`,
];
const APP = [
  `create collation own (locale = '${LOCALE}')`,
  'create table t (a text unique)',
  'create index named on t (a collate own)',
  `create index named_inside on t ((a < 'm' collate own))`,
];
const IN_APP = ['app/public.named', 'app/public.named_inside'];
const IN_SHOP = ['"Plain; one"', 'comparison', 'document', 'elements', 'expression', 'part_a_idx', 'predicate'].map(
  (name) => `shop/public.${name}`,
);

/** Defines the tests that change the C library under real servers of one major version. */
export function libcCases(major: number): void {
  let oldImage: Image, newImage: Image;
  let server: ChangingServer;

  beforeEach(async () => {
    const bin = await ensurePostgreSQL(String(major));
    oldImage = stockImage(bin);
    newImage = await imageWithNewerLibc(bin);
    server = new ChangingServer(major, bin);
    server.run(oldImage);
    await server.query('postgres', 'postgres', 'create role app login', 'create database app owner app');
  });
  afterEach(() => server.stop());

  async function fill(): Promise<void> {
    const shop = `create database shop owner app template template0 lc_collate '${LOCALE}' lc_ctype '${LOCALE}'`;
    await server.query('postgres', 'postgres', shop);
    await server.query('app', 'shop', ...SHOP);
    await server.query('app', 'app', ...APP);
    expect(await server.check()).toMatchObject({ count: 0, failures: [] });
  }

  test('the check names the indexes at risk, first on a standby, until their owner has rebuilt them', async () => {
    await fill();
    const standby = server.createStandby();
    standby.run(newImage);
    try {
      expect(await standby.atRisk()).toEqual([...IN_APP, ...IN_SHOP]);
      const changes = [
        { collation: `${LOCALE} (libc)`, from: expect.stringMatching(/^2\.\d+$/), to: expect.any(String) },
      ];
      expect(await standby.check()).toMatchObject({ changes, count: 9, differsFromPrimary: true });
      expect(await server.atRisk()).toEqual([]);

      server.run(newImage);
      expect(await server.atRisk()).toEqual([...IN_APP, ...IN_SHOP]);
      await eventually(async () =>
        expect(await standby.check()).toMatchObject({ count: 9, differsFromPrimary: false }),
      );
      await server.query('app', 'app', 'create index newer on t (a collate own)', 'reindex index concurrently named');
      // This silences PostgreSQL's warning, but repairs nothing.
      if (major >= 13) await server.query('app', 'app', 'alter collation own refresh version');
      server.run(newImage);
      expect(await server.atRisk()).toEqual(['app/public.named_inside', ...IN_SHOP]);

      await server.query('app', 'app', 'drop index named_inside');
      await server.query('app', 'shop', 'reindex database concurrently shop');
      expect(await server.check()).toEqual({
        changes: [],
        indexes: [],
        count: 0,
        differsFromPrimary: false,
        failures: [],
      });
      await eventually(async () => expect(await standby.atRisk()).toEqual([]));
    } finally {
      standby.stop();
    }
    if (major >= 15) {
      const current = `select datcollversion = pg_database_collation_actual_version(oid) as current
        from pg_database where datname = 'shop'`;
      expect(await server.query('app', 'shop', current)).toEqual([{ current: true }]);
    }

    server.run(oldImage);
    expect(await server.atRisk()).toEqual(['app/public.named', 'app/public.newer', ...IN_SHOP]);
  });

  test('a database that sorts by code point is never at risk, nor is an index that is built after the change', async () => {
    const builtin = major >= 17 ? ['create index on t (a collate pg_c_utf8)'] : [];
    await server.query(
      'app',
      'app',
      'create table t (a text unique)',
      'create index on t (a collate "POSIX")',
      ...builtin,
    );
    await server.query('app', 'app', `create collation own (locale = '${LOCALE}')`);
    expect(await server.check()).toBeUndefined();
    await server.query(
      'app',
      'app',
      `create collation used (locale = '${LOCALE}')`,
      'create index gone on t (a collate used)',
    );
    expect(await server.atRisk()).toEqual([]);
    await server.query('app', 'app', 'drop index gone');
    server.run(newImage);
    expect(await server.atRisk()).toEqual([]);
    await server.query('app', 'app', 'create index on t (a collate own)');
    expect(await server.atRisk()).toEqual([]);
  });
}
