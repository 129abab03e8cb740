import { Pod } from '../../kube/resources';
import { client } from '../support/client';
import { Database } from '../support/database';
import { listEventMessages } from '../support/events';
import { eventually } from '../support/eventually';
import { runHowdah } from '../support/howdah';
import { untilHealthy } from '../support/instances';
import { useNamespace } from '../support/namespaces';
import { closedWindow } from '../support/rollouts';
import { describeSandboxOnly } from '../support/sandbox-only';

describeSandboxOnly('a change to an image with another ICU', () => {
  const db = new Database(useNamespace('collations'), 'db');
  afterAll(() => db.remove());

  test('raises a condition at the first standby, which a REINDEX by the owner clears', async () => {
    // conda-forge built this minor with an earlier ICU than the latest one.
    await db.create({ instances: 2, version: '17.2', deletionPolicy: 'Delete' });
    await db.query(`
      create table people (id int primary key, name text collate "de-x-icu" unique, code text unique);
      insert into people select n, 'Name ' || n, n from generate_series(1, 1000) n`);

    // With the window closed, only the pod that is deleted here gets the new image.
    await db.change({ version: '17', maintenance: { window: closedWindow() } });
    await db.condition('ChangesPending', { reason: 'OutsideMaintenanceWindow' });
    await client.delete(Pod, (await untilHealthy(db)).standbys[0]!.key);
    const message = expect.stringMatching(/de \(ICU\) from .*\nIn the database app: public.people_name_key$/);
    await db.condition('CollationMismatch', { status: 'True', reason: 'StandbyDiffers', message });

    await db.change({ maintenance: null });
    await db.settled();
    await db.condition('CollationMismatch', { status: 'True', reason: 'ReindexNeeded', message });
    await eventually(async () => expect(await listEventMessages(db, 'CollationMismatch')).toContainEqual(message));
    expect((await runHowdah(['status', db.name, '-n', db.namespace])).stdout).toMatch(/REINDEX[^]*people_name_key/);

    await db.query('reindex index concurrently public.people_name_key');
    await db.condition('CollationMismatch', { status: 'False' });
    const current = `select collversion = pg_collation_actual_version(oid) as current
      from pg_collation where collname = 'de-x-icu'`;
    expect(await db.query(current)).toEqual([{ current: true }]);
  });
});
