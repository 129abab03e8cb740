import { Lease } from '../../kube/resources';
import { RECORD_ANNOTATION } from '../../lib/api/wire/record';
import { startWorkload } from '../chaos/workload';
import { client } from '../support/client';
import { expectNoCommitLost } from '../support/commits';
import { Database } from '../support/database';
import { listEventMessages } from '../support/events';
import { eventually } from '../support/eventually';
import { faults } from '../support/faults';
import { untilHealthy, untilPrimaryReplaced } from '../support/instances';
import { useNamespace } from '../support/namespaces';
import { sandboxOnly } from '../support/sandbox-only';

const db = new Database(useNamespace('old-lease'), 'db');

sandboxOnly('an old Lease loses no commit, even after a stale primary has made its revision catch up', async () => {
  await db.create({ instances: 3, highAvailability: { failoverTimeout: '2s' }, deletionPolicy: 'Delete' });
  const workload = await startWorkload(db);
  try {
    const { primary: stale, standbys } = await untilHealthy(db);
    const saved = await db.record();
    await faults().freezeContainer(stale.key);
    await untilPrimaryReplaced(stale);
    await workload.writers.nextCommit();
    for (const { key } of standbys) await faults().freezeContainer(key);
    const { revision } = await db.record();

    await client.patch(Lease, db.key, { metadata: { annotations: { [RECORD_ANNOTATION]: JSON.stringify(saved) } } });
    for (let record = saved; record.revision < revision; record = await db.record()) {
      await stale.crash();
      await eventually(async () => expect((await db.record()).revision).toBeGreaterThan(record.revision));
    }
    for (const { key } of standbys) await faults().killContainer(key);

    await untilHealthy(db);
    await expectNoCommitLost(workload);
    expect(await listEventMessages(db, 'RecordRebuilt')).not.toEqual([]);
  } finally {
    await workload.stop();
    await faults().restoreAll();
  }
});
