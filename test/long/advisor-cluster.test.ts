import { table, times } from '../agent/features/advisor/advised-server';
import { Database } from '../support/database';
import { eventually } from '../support/eventually';
import { howdah, runHowdah } from '../support/howdah';
import { untilHealthy } from '../support/instances';
import { useNamespace } from '../support/namespaces';
import { closedWindow } from '../support/rollouts';
import { describeSandboxOnly } from '../support/sandbox-only';

describeSandboxOnly('the index advisor on a running cluster', () => {
  const namespace = useNamespace('advising');
  const spec = { instances: 2, version: '15', image: 'postgresql-debian:15', deletionPolicy: 'Delete' } as const;
  let db: Database;

  afterEach(() => db.remove());

  test('is off by default, and turning it on restarts the instances with pg_stat_statements', async () => {
    db = new Database(namespace, 'enabled');
    await db.create(spec);
    expect(await runHowdah(['advise', db.name, '-n', namespace])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('Set spec.indexAdvisor.mode'),
    });
    await db.change({ indexAdvisor: { mode: 'Recommend' }, maintenance: { window: closedWindow() } });
    await db.condition('IndexAdvisorReady', { status: 'False', reason: 'AwaitingRestart' });
    await db.change({ maintenance: null });
    await db.condition('IndexAdvisorReady', { status: 'True', reason: 'NothingToRecommend' });
    await db.settled();
  });

  test('the next primary removes the invalid index of a build that the last one began', async () => {
    db = new Database(namespace, 'switched');
    await db.create({ ...spec, indexAdvisor: { mode: 'Recommend' } });
    await db.condition('IndexAdvisorReady', { status: 'True', reason: 'NothingToRecommend' });
    const standby = { pod: (await untilHealthy(db)).standbys[0]!.name };
    const indexes = `select indisvalid as valid from pg_index where indrelid = 't'::regclass`;
    await db.query(table('t', 100_000));
    await db.query(times(10, 'select * from t where id = 1').join(';'));
    const writer = await db.connect('rw');
    writer.on('error', () => undefined);
    try {
      await writer.query('begin; lock t in row exclusive mode');
      await db.change({ indexAdvisor: { mode: 'Apply' } });
      await eventually(async () => expect(await db.query(indexes, standby)).toEqual([{ valid: false }]));
      await howdah('switchover', db);
      await eventually(async () => {
        expect((await db.get()).status).toMatchObject({
          primary: standby.pod,
          indexAdvisor: { built: [{ state: 'Failed' }] },
        });
      });
      expect(await db.query(indexes)).toEqual([]);
    } finally {
      await writer.end();
    }
  });
});
