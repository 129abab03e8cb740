import { Database } from '../support/database';
import { howdah } from '../support/howdah';
import { useNamespace } from '../support/namespaces';
import { describeSandboxOnly } from '../support/sandbox-only';

describeSandboxOnly('the index advisor on an image with no HypoPG', () => {
  const db = new Database(useNamespace('unadvised'), 'db');

  test('says so, and still lists duplicates', async () => {
    await db.create({ indexAdvisor: { mode: 'Apply' }, deletionPolicy: 'Delete' });
    await db.condition('IndexAdvisorReady', { status: 'False', reason: 'HypoPGMissing' });
    await db.query('create table t (id int primary key); create index copy on t (id)');
    expect(await howdah('advise', db, '--refresh')).toMatchObject({
      ready: false,
      message: expect.stringContaining('Set spec.image'),
      recommendations: [],
      duplicates: [{ index: 'public.copy', coveredBy: 'public.t_pkey' }],
    });
  });
});
