import type { Advice } from '../../../../agent/features/advisor/advice';
import { analyse } from '../../../../agent/features/advisor/analysis';
import { ensureDebianPostgreSQL } from '../../../../sandbox/tools/catalog';
import { AdvisedServer, SEARCH_PATH, table, times } from './advised-server';
import { planningCases } from './planning-cases';

jest.setTimeout(120_000);

/** The list of unused indexes covers every database, so each group of tests has a server of its own. */
function useServer(): AdvisedServer {
  const server = new AdvisedServer(15);
  beforeAll(async () => server.start(await ensureDebianPostgreSQL('15')));
  afterAll(() => server.stop());
  return server;
}

describe('planning', () => planningCases(useServer()));

describe('the analysis', () => {
  const server = useServer();
  const asApp = (...sql: string[]) => server.run('app', 'shop', ...sql);
  const request = { major: 15, address: server.address(), searchPath: SEARCH_PATH, barred: [], limitMs: 60_000 };
  const resetStats = () => server.run('postgres', 'postgres', 'select extensions.pg_stat_statements_reset()');
  const listDdl = ({ proposals }: Advice) => proposals.map(({ ddl }) => ddl.replace(/.* ON (public\.)?/, '')).sort();

  async function analyseStatements(...statements: string[]): Promise<Advice> {
    await resetStats();
    await asApp(...statements);
    const advice = await analyse(request);
    expect(advice).toMatchObject({ gaps: [], skippedStatements: 0 });
    return advice;
  }

  beforeAll(async () => {
    await server.createDatabase('shop');
    await analyse(request);
    await asApp(
      table('t'),
      table('u'),
      table('tiny', 50),
      table('halves').replace('id % 100', 'id % 2'),
      table('"Odd; name"'),
      'alter table "Odd; name" rename id to "order"',
    );
  });

  test.each<[string, string[], string[]]>([
    ['one column', [`select * from t where note = 'x'`], ['t (note)']],
    ['two columns', ['select * from t where a = 1 and b between 2 and 3'], ['t (a, b)']],
    ['an order', ['select * from t where a = 1 order by note desc limit 10'], ['t (a, note)']],
    ['a join', [`select * from t join u on u.id = t.a where t.note = 'x'`], ['t (note)', 'u (id)']],
    [
      'one index for two statements',
      ['select * from t where id = 1', 'select * from t where id = 1 and a = 1'],
      ['t (id)'],
    ],
    ['names that need quotes', ['delete from "Odd; name" where "order" = -1'], ['"Odd; name" ("order")']],
    ['a small table', ['select * from tiny where id = 1'], []],
    ['half of a table', ['select count(note) from halves where a = 1'], []],
  ])('proposes the right indexes for %s', async (_, statements, expected) => {
    expect(listDdl(await analyseStatements(...statements))).toEqual(expected);
  });

  test('indexes a join of many tables, although no single table makes up a fifth of the cost', async () => {
    const names = [1, 2, 3, 4, 5, 6, 7].map((n) => `wide${n}`);
    await asApp(...names.map((name) => table(name, 5000)));
    const advice = await analyseStatements(
      `select * from ${names.reduce((all, name) => `${all} join ${name} using (id)`)} where id = 1`,
    );
    expect(listDdl(advice)).toEqual(names.map((name) => `${name} (id)`));
  });

  test('weighs an index against the writes to its table', async () => {
    await asApp(table('log', 10_000));
    const read = 'select * from log where id = 1';
    expect(listDdl(await analyseStatements(read))).toEqual(['log (id)']);
    expect(
      listDdl(
        await analyseStatements(read, 'begin', 'insert into log select from generate_series(1, 200000)', 'rollback'),
      ),
    ).toEqual([]);
  });

  test('proposes nothing more once its index is built, although the slow calls are still counted', async () => {
    await asApp(table('taken'));
    const { proposals } = await analyseStatements(...times(5, 'select * from taken where id = 1 and a = 1'));
    expect(proposals).toMatchObject([{ database: 'shop', baseline: [{ role: 'app', calls: 5 }] }]);
    await asApp(proposals[0]!.ddl);
    const [{ bytes }] = await asApp(`select pg_indexes_size('taken')::int as bytes`);
    expect(proposals[0]!.estimatedSizeBytes / bytes).toBeCloseTo(1, 0);
    expect((await analyse(request)).proposals).toEqual([]);
  });

  test('proposes an index on a partitioned table for the partitions that need it', async () => {
    await asApp(
      'create table events (k int, id int) partition by list (k)',
      ...[0, 1, 2].map((k) => `create table events_${k} partition of events for values in (${k})`),
      'insert into events select id % 3, id from generate_series(1, 30000) id; create index on events_2 (id); analyze events',
    );
    expect(
      (await analyseStatements(`select * from tiny join events using (id) where note = 'x'`)).proposals,
    ).toMatchObject([
      { ddl: 'CREATE INDEX ON public.events (id)', targets: [{ table: 'events_0' }, { table: 'events_1' }] },
    ]);
  });

  test("leaves out the superuser's statements, nested ones, and an index that is barred", async () => {
    await analyseStatements('select * from t where id = 1');
    await server.run('postgres', 'shop', 'select * from u where id = 1');
    const nested = `do $$ begin perform * from u where id = 1; end $$`;
    await server.run('postgres', 'shop', `set pg_stat_statements.track = 'all'`, 'set role app', nested);
    const advice = await analyse({ ...request, barred: [{ database: 'shop', table: 'public.t', column: 'id' }] });
    expect(advice).toMatchObject({ analyzedStatements: 1, proposals: [] });
  });

  test("uses each role's own search_path", async () => {
    await asApp(
      `create schema theirs; ${table('theirs.t')}`,
      'grant usage on schema theirs to other; grant select on theirs.t to other',
    );
    await server.run('other', 'shop', 'alter role other in database shop set search_path = theirs');
    await resetStats();
    await server.run('other', 'shop', 'select * from t where id = 1');
    expect(listDdl(await analyse(request))).toEqual(['theirs.t (id)']);
  });

  test('leaks no literal into its advice or the log', async () => {
    await resetStats();
    await asApp(
      `prepare p as select /* hush1 */ * from t where note = 'hush2' and id <> 31337`,
      'execute p',
      `create function failing() returns int immutable language sql as 'select 1'`,
      'select failing()',
      `create or replace function failing() returns int immutable language plpgsql as $$ begin raise 'hush3'; end $$`,
    );
    const advice = await analyse(request);
    expect(advice).toMatchObject({ skippedStatements: 1, proposals: [{ columns: ['note'] }] });
    expect(advice.proposals[0]!.statements[0]!.text).toMatch(/select \* from t where note = (\?|\$1)/);
    expect(JSON.stringify(advice) + server.log()).not.toMatch(/hush|<> 31337/);
  });

  test('reports that it has run out of time', async () => {
    await analyseStatements('select * from t where id = 1');
    const advice = await analyse({ ...request, limitMs: 0 });
    expect(advice).toMatchObject({ proposals: [], gaps: ['The analysis of shop ran out of time.'] });
  });
});
