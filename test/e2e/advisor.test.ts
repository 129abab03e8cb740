import { Event } from '../../kube/resources';
import { table, times } from '../agent/features/advisor/advised-server';
import { client } from '../support/client';
import { Database } from '../support/database';
import { listEventMessages } from '../support/events';
import { eventually } from '../support/eventually';
import { howdah, runHowdah } from '../support/howdah';
import { untilHealthy } from '../support/instances';
import { useNamespace } from '../support/namespaces';
import { describeSandboxOnly } from '../support/sandbox-only';

describeSandboxOnly('the index advisor', () => {
  const namespace = useNamespace('advised');
  const db = new Database(namespace, 'db');
  const lookups = (name: string) => times(10, `select * from ${name} where note = 'hush'`).join(';');
  const advice = async () => (await db.get()).status?.indexAdvisor;
  /** The advisor still lists what it has built on the tables of other tests. */
  const builtOn = async (name: string) => (await advice())?.built?.filter((index) => index.table === `public.${name}`);

  /**
   * Creates a table with an unused index, a duplicate index, and an index that only the standby scans. It lacks an
   * index on `note`.
   */
  async function createQueriedTable(name: string): Promise<void> {
    const standby = { pod: (await untilHealthy(db)).standbys[0]!.name };
    await db.query(`${table(name, 100_000)}; create index idle on ${name} (a, b); create index copy on ${name} (a);
      create index for_reports on ${name} (id)`);
    await eventually(() => db.query(`select * from ${name} where id = 1`, standby));
    await db.query(lookups(name));
  }

  beforeAll(async () => {
    const indexAdvisor = { mode: 'Recommend', interval: '2s', trialPeriod: '1s', unusedAfter: '1s' } as const;
    const image = { version: '15', image: 'postgresql-debian:15' } as const;
    await db.create({ instances: 2, ...image, indexAdvisor, deletionPolicy: 'Delete' });
    await db.condition('IndexAdvisorReady', { status: 'True', reason: 'NothingToRecommend' });
  });
  afterEach(async () => {
    await db.change({ indexAdvisor: { mode: 'Recommend' } });
    await db.settled();
    await db.query('drop table if exists t, faster, slower');
  });

  test('recommends an index, and lists a duplicate and what no instance scans', async () => {
    await createQueriedTable('t');
    expect(await howdah('advise', db, '--refresh')).toMatchObject({
      reason: 'IndexesRecommended',
      recommendations: [{ database: 'app', ddl: 'CREATE INDEX CONCURRENTLY ON public.t (note)' }],
      duplicates: [{ index: 'public.copy', coveredBy: 'public.idle' }],
    });
    await eventually(async () => {
      expect((await advice())?.unused?.map(({ index }) => index).sort()).toEqual(['public.copy', 'public.idle']);
    });
    const { stdout } = await runHowdah(['advise', 'db', '-n', namespace]);
    expect(stdout).toMatch(/ON public.t \(note\);\n.*Saves about [\d.]+%[^]*Unused[^]*public.idle[^]*Duplicates/);
  });

  test('builds an index, and proves it on the next primary', async () => {
    await createQueriedTable('faster');
    const { spec } = await db.change({ indexAdvisor: { mode: 'Apply' } });
    await eventually(async () => expect(await builtOn('faster')).toMatchObject([{ state: 'OnTrial' }]));
    await howdah('switchover', db);
    await eventually(async () => {
      await db.query(lookups('faster'));
      expect(await builtOn('faster')).toMatchObject([{ state: 'Kept', measuredGainPercent: expect.any(Number) }]);
    });
    expect(await db.query(`select from pg_index where indrelid = 'faster'::regclass and indisvalid`)).toHaveLength(4);
    const events = await eventually(async () => {
      const all = await client.list(Event, { namespace });
      expect(all.filter(({ message }) => message?.includes('public.faster')).map(({ reason }) => reason)).toEqual(
        expect.arrayContaining(['IndexRecommended', 'IndexBuilt', 'IndexKept']),
      );
      return all;
    });
    const cluster = await db.get();
    expect(cluster.spec).toEqual(spec);
    expect(JSON.stringify([cluster, events, await db.pods()])).not.toContain('hush');
  });

  test("drops an index that it built when its statement gains nothing, and leaves a user's that is named alike", async () => {
    const theirs = 'howdah_slower_b_0123456789ab';
    // PostgreSQL counts it as one statement, however long it sleeps.
    const lookup = (seconds: number) =>
      `select pg_sleep(${seconds.toFixed(1)}), (select id from slower where note = 'hush')`;
    const indexesOn = async (pod: string) =>
      (await db.query(`select indexname from pg_indexes where tablename = 'slower' order by 1`, { pod })).map(
        ({ indexname }) => indexname,
      );
    const { primary, standbys } = await untilHealthy(db);
    await db.query(`${table('slower', 100_000)}; create index ${theirs} on slower (b)`);
    await db.query(times(10, lookup(0)).join(';'));
    await db.change({ indexAdvisor: { mode: 'Apply' } });
    const name = await eventually(async () => {
      const built = await builtOn('slower');
      expect(built).toMatchObject([{ state: 'OnTrial', columns: ['note'] }]);
      return built![0]!.name;
    });
    expect(await indexesOn(primary.name)).toEqual([theirs, name]);

    // A verdict takes five calls within the trial, which begins a moment after the build.
    await eventually(async () => {
      await Promise.all(times(5, lookup(1)).map((sql) => db.query(sql)));
      expect(await builtOn('slower')).toMatchObject([
        { name, state: 'Dropped', message: expect.stringContaining('more time') },
      ]);
    });
    for (const instance of [primary, ...standbys]) {
      await eventually(async () => expect(await indexesOn(instance.name)).toEqual([theirs]));
    }
    await eventually(async () =>
      expect(await listEventMessages(db, 'IndexDropped')).toEqual([expect.stringContaining(name)]),
    );
  });
});
