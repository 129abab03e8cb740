import { startWorkload } from '../chaos/workload';
import { addOrders, readOrderIds, upTo } from '../support/backups';
import { expectNoCommitLost } from '../support/commits';
import { Database } from '../support/database';
import { untilHealthy } from '../support/instances';
import { useNamespace } from '../support/namespaces';
import { sandboxOnly } from '../support/sandbox-only';
import { servedMajor, untilPodsRunMajor, untilUpgradeStatus } from '../support/upgrades';
import { assignUserIds, readDataDirOwner } from '../support/user-ids';

const [upgraded, moved] = [new Database(useNamespace('stock'), 'db'), new Database(useNamespace('moved'), 'db')];

sandboxOnly(
  'an upgrade across three major versions runs between two stock images',
  async () => {
    const uid = await assignUserIds(upgraded.namespace, 1000650000);
    await upgraded.create({ version: '15', instances: 2 });
    await addOrders(upgraded, 1, 1000);
    const workload = await startWorkload(upgraded);
    try {
      await upgraded.change({ version: '18' });
      await untilUpgradeStatus(upgraded, { from: 15, to: 18, stage: 'Completed' });
      await untilPodsRunMajor(upgraded, 18);
      await expectNoCommitLost(workload);
    } finally {
      await workload.stop();
    }
    expect([await servedMajor(upgraded), await readOrderIds(upgraded)]).toEqual([18, upTo(1000)]);
    expect(await readDataDirOwner((await untilHealthy(upgraded)).primary)).toBe(uid);
  },
  900_000,
);

sandboxOnly('volumes that were written under one user ID open under another', async () => {
  await moved.create({ instances: 2 });
  await addOrders(moved, 1, 1000);
  await moved.remove();

  const uid = await assignUserIds(moved.namespace, 1000770000);
  await moved.create({ instances: 2 });
  await addOrders(moved, 1001, 2000);
  expect(await readOrderIds(moved)).toEqual(upTo(2000));
  const { primary, standbys } = await untilHealthy(moved);
  for (const instance of [primary, ...standbys]) expect(await readDataDirOwner(instance)).toBe(uid);
});
