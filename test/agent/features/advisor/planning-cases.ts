import { loadModule } from 'libpg-query';
import { fitsEveryRow } from '../../../../agent/features/advisor/candidates';
import { ExistingIndexes } from '../../../../agent/features/advisor/existing-indexes';
import { Planner } from '../../../../agent/features/advisor/planner';
import { StatementStats } from '../../../../agent/features/advisor/statement-stats';
import { readTables } from '../../../../agent/features/advisor/tables';
import { planWorkload, type Workload } from '../../../../agent/features/advisor/workload';
import { withSuperuserSession } from '../../../../agent/postgres/sql/superuser-session';
import { eventually } from '../../../support/eventually';
import { type AdvisedServer, SEARCH_PATH, table } from './advised-server';

const signal = new AbortController().signal;

/** Defines the tests that need no HypoPG, and so run on every major version. */
export function planningCases(server: AdvisedServer): void {
  const DATABASE = 'plan "ning';
  const asApp = (...sql: string[]) => server.run('app', DATABASE, ...sql);

  /** Runs the statements, and plans them as pg_stat_statements has recorded them. */
  const plan = (...statements: string[]) => planAs('app', ...statements);
  async function planAs(role: string, ...statements: string[]): Promise<Workload> {
    const counted = await withSuperuserSession(server, 'postgres', async (session) => {
      const stats = await StatementStats.open(session, signal);
      await session.query('select extensions.pg_stat_statements_reset()', signal);
      await server.run(role, DATABASE, ...statements);
      expect(await stats.readEpoch(signal)).toMatch(server.major >= 14 ? /^[\d.]+\/[\d.]+$/ : /^[\d.]+\/$/);
      return stats.readStatements(DATABASE, signal);
    });
    const planner = await Planner.connect(server, DATABASE, signal);
    const context = { planner, defaultSearchPath: SEARCH_PATH, signal, isOutOfTime: () => false };
    return withSuperuserSession(server, DATABASE, (session) => planWorkload({ ...context, session }, counted)).finally(
      () => planner.close(),
    );
  }

  const listColumnUses = ({ statements }: Workload): string[] =>
    statements
      .flatMap(({ scans }) => scans)
      .flatMap(({ schema, table, ...uses }) =>
        Object.entries(uses).flatMap(([use, columns]) => columns.map((name) => `${schema}.${table}.${name} ${use}`)),
      )
      .sort();

  beforeAll(async () => {
    await loadModule();
    await server.createDatabase(DATABASE);
    await asApp(
      `${table('t', 1000)}; ${table('u', 1000)}; alter table t add at timestamptz, add day date`,
      `create view v as select t.note as title, u.b from t join u on u.id = t.a`,
      `create schema "My schema"; create table "My schema"."Größe" ("ä b" int)`,
      `create table p (k int, x int) partition by list (k)`,
      `create table p1 partition of p for values in (1); create table p2 partition of p for values in (2)`,
    );
  });

  test.each<[string, string[]]>([
    [`select * from t where at > now() - interval '1 day' and a in (1, 2)`, ['t.a equal', 't.at range']],
    [
      `select 1 from t where day = date '2026-01-01' and at < timestamp with time zone '2026-01-01'`,
      ['t.at range', 't.day equal'],
    ],
    [`select extract(year from at), interval '1' hour from t where day > current_date - 7`, ['t.day range']],
    [`select count(1), sum(case when b > 1 then 1 else 0 end) from t where a = 1 + 2`, ['t.a equal']],
    [`select concat('a', note), json_build_object('k', a) from t where b is null`, ['t.b equal']],
    [`select b from v where title = 'x'`, ['t.a join', 't.note equal', 'u.id join']],
    [
      `select * from t where a = (select max(b) from u) order by note desc limit 3`,
      ['t.a equal', 't.note order', 'u.b order'],
    ],
    [`select * from t where b = 1 and -a not in (select a from u)`, ['t.b equal']],
    [
      `with c as (delete from u where id = -1 returning a) update t set b = 1 from c where t.id = c.a`,
      ['t.id join', 'u.id equal'],
    ],
    [`select * from p where k = 1 and x = 2`, ['p1.k equal', 'p1.x equal', 'p2.k equal', 'p2.x equal']],
  ])('finds the columns that are used by %s', async (sql, expected) => {
    const uses = listColumnUses(await plan(sql)).map((use) => use.replace('public.', ''));
    expect(uses).toEqual(expected);
  });

  test("resolves a quoted name by the session's search_path, and plans a statement that was run by EXECUTE", async () => {
    const statements = ['set search_path = "My schema"', 'prepare s (int) as select from "Größe" where "ä b" = $1'];
    expect(listColumnUses(await plan(...statements, 'execute s(1)'))).toEqual(['My schema.Größe.ä b equal']);
  });

  test('resolves a partition to its root table', async () => {
    const named = [{ schema: 'public', table: 'p2' }];
    expect(await withSuperuserSession(server, DATABASE, (session) => readTables(session, named, signal))).toMatchObject(
      [{ sql: 'public.p', partitioned: true, leaves: [{ name: 'p1' }, { name: 'p2' }] }],
    );
  });

  test('knows which indexes can hold every row that their table can hold', async () => {
    const fitting = ['int8', 'uuid', 'timestamptz', 'inet', 'numeric(1000)', 'varchar(649)', 'char(3)', 'code'];
    const types = [...fitting, 'text', 'varchar', 'varchar(700)', 'bytea', 'numeric', 'prose', 't'];
    await asApp(
      'create domain code as varchar(9); create domain prose as text',
      `create table kinds (${types.map((type) => `"${type}" ${type}`).join()})`,
    );
    const named = [{ schema: 'public', table: 'kinds' }];
    const [kinds] = await withSuperuserSession(server, DATABASE, (session) => readTables(session, named, signal));
    const fits = (...columns: string[]) => fitsEveryRow({ table: kinds!, columns });
    expect(types.filter((type) => fits(type))).toEqual(fitting);
    expect([fits('uuid', 'code'), fits('uuid', 'text'), fits('varchar(649)', 'uuid')]).toEqual([true, false, false]);

    // The value consists of random characters of four bytes each, so that it does not compress.
    const longest = (column: string, length: number) =>
      asApp(
        `create index on kinds ("${column}")`,
        `insert into kinds ("${column}") select string_agg(chr(65536 + (random() * 900000)::int), '') from generate_series(1, ${length})`,
      );
    try {
      await longest('varchar(649)', 649);
      await expect(longest('varchar(700)', 700)).rejects.toMatchObject({ code: '54000' });
    } finally {
      // Otherwise a later test would find this table's indexes in the list of unused indexes.
      await asApp('drop table kinds');
    }
  });

  test("skips a statement whose names could resolve to another role's code when it is planned", async () => {
    await asApp(`create function shared() returns int immutable language plpgsql as 'begin return 1; end';
      create table open (note varchar); grant select on open to other;
      create function lower(int) returns text immutable language sql as 'select current_user::text'`);
    const { statements, skipped } = await planAs(
      'other',
      'select shared() from open',
      'set search_path = pg_catalog',
      'select lower(note) from public.open',
    );
    expect([statements.map(({ displayText }) => displayText), skipped]).toEqual([['select shared() from open'], 1]);
    expect(await plan('select lower(note) from t')).toMatchObject({ skipped: 0 });
  });

  test('skips a statement that can no longer be planned, and executes no statement', async () => {
    const workload = await plan(
      'create temp table gone (x int)',
      'select from gone',
      'create sequence counter',
      `update u set b = nextval('counter') where id = 1`,
    );
    expect([workload.statements.length, workload.skipped]).toEqual([1, 1]);
    expect(workload.writes).toMatchObject([{ table: 'u', columns: ['b'], rows: 1 }]);
    expect(await asApp('select last_value from counter')).toEqual([{ last_value: '1' }]);
  });

  test("a function that is called during planning has the rights of the statement's role, cannot gain more, and cannot write", async () => {
    // The result of `probe()` appears as a constant in the plan.
    await asApp(`
      create function attempt(sql text) returns text language plpgsql as $$
        begin execute sql; return 'done'; exception when others then return sqlstate; end $$;
      create function probe() returns text immutable language sql as $$
        select concat_ws(' ', attempt('set role postgres'), attempt('reset session authorization'),
          attempt('set session authorization postgres'), attempt('insert into u (id) values (-7)'),
          attempt('select from pg_authid'), current_user, session_user) $$`);
    const planner = await Planner.connect(server, DATABASE, signal);
    await planner.begin(['app', 'other']);
    const plain = { unqualified: [], types: [] };
    const planned = await planner.plan({ role: 'app', searchPath: 'public', sql: 'select probe()', ...plain });
    const refused = await planner.plan({ role: 'other', searchPath: 'public', sql: 'select from t', ...plain });
    await planner.close();
    expect(planned).toMatchObject({ plan: { Output: [`'42501 42501 42501 25006 42501 app app'::text`] } });
    expect(refused).toMatchObject({ error: '42501' });
    expect(await asApp(`select from pg_namespace where nspname like 'howdah%'`)).toEqual([]);
  });

  test('lists unused and duplicate indexes, but none that a constraint needs', async () => {
    await server.createDatabase('listing');
    await server.run(
      'app',
      'listing',
      `create table t (id int primary key, a int, b int, c text, parent int references t);
      create index of_key on t (id); create index wide on t (a, b); create index narrow on t (a);
      create index reversed on t (b, a); create index of_parent on t (parent); create unique index one_c on t (c);
      create index pattern on t (c text_pattern_ops); create index carrying on t (a) include (c);
      create index part on t (b) where a > 1; create index part_again on t (b)   where a > 1;
      create index other_part on t (b) where a > 2;
      create table p (k int, x int) partition by list (k); create table p1 partition of p for values in (1);
      create table p2 partition of p for values in (2); create index px on p (x); create index pk on p (k)`,
      'set enable_seqscan = off',
      'select from p1 where x = 1',
      `select from t where c ~>=~ 'a'`,
    );
    const existing = new ExistingIndexes(server);
    const names = (found: { index: string }[]) => found.map(({ index }) => index.replace('public.', '')).sort();
    const expectedUnused = [
      'carrying',
      'narrow',
      'of_key',
      'other_part',
      'part',
      'part_again',
      'pk',
      'reversed',
      'wide',
    ];
    await eventually(async () =>
      expect(names((await existing.findUnneeded(0, signal)).unused)).toEqual(expectedUnused),
    );
    const { unused, duplicates } = await existing.findUnneeded(3_600_000, signal);
    expect(unused).toEqual([]);
    expect(
      duplicates.map(({ index, coveredBy }) => `${index} < ${coveredBy}`.replaceAll('public.', '')).sort(),
    ).toEqual(['narrow < wide', 'of_key < t_pkey', 'part_again < part']);
  });
}
