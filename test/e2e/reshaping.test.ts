import { PersistentVolumeClaim } from '../../kube/resources';
import { startWorkload } from '../chaos/workload';
import { addOrders, readOrderIds, upTo } from '../support/backups';
import { client } from '../support/client';
import { expectNoCommitLost } from '../support/commits';
import { Database } from '../support/database';
import { eventually } from '../support/eventually';
import { untilHealthy } from '../support/instances';
import { useNamespace } from '../support/namespaces';
import { describeSandboxOnly } from '../support/sandbox-only';
import { servedMajor, untilPodsRunMajor, untilUpgradeStatus } from '../support/upgrades';
import { assignUserIds, readDataDirOwner } from '../support/user-ids';

// One short case of each change that rewrites or deletes a volume. They mostly wait, so they run side by side.
// test/long has them in depth, and with faults.

const [upgraded, scaled, grown] = ['upgraded', 'scaled', 'grown'].map((name) => new Database(useNamespace(name), 'db'));
const PATIENT = { timeoutMs: 180_000 };

/** Makes the change on a database that has rows and takes more, and checks that it keeps them all. */
async function whileInUse(db: Database, change: () => Promise<void>): Promise<void> {
  await addOrders(db, 1, 1000);
  const workload = await startWorkload(db);
  try {
    await change();
    await expectNoCommitLost(workload);
  } finally {
    await workload.stop();
  }
  expect(await readOrderIds(db)).toEqual(upTo(1000));
}

function untilClaims({ namespace }: Database, sizes: Record<string, string>): Promise<void> {
  return eventually(async () => {
    const claims = await client.list(PersistentVolumeClaim, { namespace });
    const found = claims.map(({ metadata, status }) => [metadata.name, status?.capacity?.storage]);
    expect(Object.fromEntries(found)).toEqual(sizes);
  }, PATIENT);
}

describeSandboxOnly('under writing clients', () => {
  test.concurrent('a major upgrade runs between two stock images, as a user that neither knows', async () => {
    const uid = await assignUserIds(upgraded.namespace, 1000650000);
    await upgraded.create({ version: '15', instances: 2 });
    await whileInUse(upgraded, async () => {
      await upgraded.change({ version: '16' });
      await untilUpgradeStatus(upgraded, { from: 15, to: 16, stage: 'Completed' });
      await untilPodsRunMajor(upgraded, 16);
    });
    expect(await servedMajor(upgraded)).toBe(16);
    expect(await readDataDirOwner((await untilHealthy(upgraded)).primary)).toBe(uid);
  });

  test.concurrent('reads add a replica, and idleness removes it and no other volume', async () => {
    await scaled.create({ autoscaling: { maxInstances: 2, scaleUpCooldown: '5s', scaleDownCooldown: '10s' } });
    await whileInUse(scaled, async () => {
      const readers = await Promise.all([1, 2, 3].map(() => scaled.connect('rw', { query_timeout: undefined })));
      for (const reader of readers) reader.query('select pg_sleep(900)').catch(() => undefined);
      await eventually(async () => expect((await scaled.get()).status?.readyInstances).toBe(2), PATIENT);
      await eventually(async () => expect(await readOrderIds(scaled, 'ro')).toEqual(upTo(1000)));

      await scaled.query("select pg_terminate_backend(pid) from pg_stat_activity where wait_event = 'PgSleep'");
      await untilClaims(scaled, { 'data-db-0': '1Gi' });
    });
  });

  test.concurrent('volumes grow in place', async () => {
    await grown.create();
    await whileInUse(grown, async () => {
      await grown.change({ storage: { size: '2Gi' } });
      await untilClaims(grown, { 'data-db-0': '2Gi' });
      expect((await grown.settled()).status?.storageSize).toBe('2Gi');
    });
  });
});
