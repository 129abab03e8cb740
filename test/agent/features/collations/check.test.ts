import { assessCollations } from '../../../../agent/features/collations/assess';
import type { DatabaseCollations } from '../../../../agent/features/collations/catalog';
import { ensurePostgreSQL } from '../../../../sandbox/tools/catalog';
import { ChangingServer, type Image, stockImage } from './changing-server';
import { libcCases } from './libc-cases';

jest.setTimeout(300_000);

describe('a newer C library under PostgreSQL 16', () => libcCases(16));

describe('another ICU under PostgreSQL 17', () => {
  let newImage: Image;
  let server: ChangingServer;

  beforeEach(async () => {
    // conda-forge built this minor version with an older ICU than it used for the latest minor version.
    const older = await ensurePostgreSQL('17.2');
    newImage = stockImage(await ensurePostgreSQL('17'));
    server = new ChangingServer(17, older);
    server.run(stockImage(older));
    await server.query('postgres', 'postgres', 'create role app login', 'create database app owner app');
  });
  afterEach(() => server.stop());

  test("data that no agent has checked before is judged by the collation versions in PostgreSQL's catalog", async () => {
    const shop = `create database shop owner app template template0 locale_provider icu icu_locale 'sv'`;
    await server.query('postgres', 'postgres', shop);
    await server.query('app', 'shop', 'create table t (a text unique)');
    await server.query(
      'app',
      'app',
      `create collation caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false)`,
      'create type span as range (subtype = text, collation = "de-x-icu")',
      'create table t (a text unique, s span)',
      'create index german on t (a collate "de-x-icu")',
      'create index hashed on t using hash (a collate caseless)',
      'create index spans on t using gist (s)',
    );
    server.run(newImage);
    const inApp = ['app/public.german', 'app/public.hashed', 'app/public.spans'];
    expect(await server.atRisk()).toEqual([...inApp, 'shop/public.t_a_key']);
    for (const name of ['app', 'shop']) await server.query('app', name, `reindex database concurrently ${name}`);
    expect(await server.atRisk()).toEqual([]);
    const current = `select collversion = pg_collation_actual_version(oid) as current
      from pg_collation where collname in ('de-x-icu', 'caseless')`;
    expect(await server.query('app', 'app', current)).toEqual([{ current: true }, { current: true }]);
  });

  test('a collation that is first used after the change is not at risk', async () => {
    server.run(newImage);
    expect(await server.atRisk()).toEqual([]);
    await server.query('app', 'app', 'create table t (a text collate "de-x-icu" unique)');
    expect(await server.atRisk()).toEqual([]);
  });

  test("an ordinary role's view is not read in place of the table of collation versions", async () => {
    const view = `create view howdah.collation_versions as select 'app' as database, (1 / 0)::text as record`;
    await server.query('postgres', 'postgres', 'create schema howdah authorization app');
    await server.query('app', 'postgres', view);
    await expect(server.check()).rejects.toThrow('belongs to an ordinary role');
  });
});

describe('the record of collation versions', () => {
  const found = (libc: string | null, filenode: number): DatabaseCollations => {
    const indexes = [{ oid: 1, filenode, name: 'public.i' }];
    return {
      collations: [
        { name: null, provider: 'libc', locale: 'en_US.utf8', catalogVersion: null, version: libc, indexes },
      ],
      libraries: { libc, icu: null },
      librariesChanged: false,
    };
  };
  /** Returns how many indexes are at risk after each of these checks. */
  function counts(...checks: [libc: string | null, filenode: number, major?: number][]): number[] {
    let last: ReturnType<typeof assessCollations> | undefined;
    return checks.map(([libc, filenode, major = 13]) => {
      last = assessCollations(found(libc, filenode), last?.record, major);
      return last.assessments[0]!.atRisk.length;
    });
  }

  test('counts a move to musl, which has no version, and a move back as changes', () => {
    expect(counts(['2.36', 1], [null, 1], [null, 1], [null, 2], ['2.36', 2])).toEqual([0, 1, 1, 0, 1]);
  });

  test('does not mistake the new files of a major upgrade for rebuilt indexes', () => {
    expect(counts(['2.31', 1], ['2.36', 1], ['2.36', 2, 14], ['2.36', 2, 14], ['2.36', 3, 14])).toEqual([
      0, 1, 1, 1, 0,
    ]);
  });
});
