import { Event } from '../../kube/resources';
import { table, times } from '../agent/advisor/advised-server';
import { client } from '../support/client';
import { Database, type Route } from '../support/database';
import { eventually } from '../support/eventually';
import { howdah, runHowdah } from '../support/howdah';
import { useNamespace } from '../support/namespaces';
import { describeSandboxOnly } from '../support/sandbox-only';

describeSandboxOnly('the index advisor', () => {
  const namespace = useNamespace('advised');
  const db = new Database(namespace, 'db');
  const LOOKUPS = times(10, `select * from t where note = 'hush'`).join(';');
  const advice = async () => (await db.get()).status?.indexAdvisor;
  let standby: Route;

  beforeAll(async () => {
    const indexAdvisor = { mode: 'Recommend', interval: '2s', trialPeriod: '1s', unusedAfter: '1s' } as const;
    const image = { version: '15', image: 'postgresql-debian:15' } as const;
    await db.create({ instances: 2, ...image, indexAdvisor, deletionPolicy: 'Delete' });
    await db.condition('IndexAdvisorReady', { status: 'True', reason: 'NothingToRecommend' });
    const { status } = await db.get();
    standby = { pod: status!.primary === 'db-0' ? 'db-1' : 'db-0' };
  });

  test('recommends an index, and lists a duplicate and what no instance scans', async () => {
    await db.query(`${table('t', 100_000)}; create index idle on t (a, b); create index copy on t (a);
      create index for_reports on t (id)`);
    await eventually(() => db.query('select * from t where id = 1', standby));
    await db.query(LOOKUPS);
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

  test('builds it, and proves it on the next primary', async () => {
    const { spec } = await db.change({ indexAdvisor: { mode: 'Apply' } });
    await eventually(async () => expect((await advice())?.built).toMatchObject([{ state: 'OnTrial' }]));
    await howdah('switchover', db);
    await eventually(async () => {
      await db.query(LOOKUPS);
      expect((await advice())?.built).toMatchObject([{ state: 'Kept', measuredGainPercent: expect.any(Number) }]);
    });
    expect(await db.query(`select from pg_index where indrelid = 't'::regclass and indisvalid`)).toHaveLength(4);
    const events = await eventually(async () => {
      const all = await client.list(Event, { namespace });
      expect(all.map(({ reason }) => reason)).toEqual(
        expect.arrayContaining(['IndexRecommended', 'IndexBuilt', 'IndexKept']),
      );
      return all;
    });
    const cluster = await db.get();
    expect(cluster.spec).toEqual(spec);
    expect(JSON.stringify([cluster, events, await db.pods()])).not.toContain('hush');
  });
});
