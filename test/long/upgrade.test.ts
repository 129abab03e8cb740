import { longestGap } from '../chaos/history';
import { startWorkload } from '../chaos/workload';
import {
  addOrders,
  archiveRow,
  listRepositories,
  readOrderIds,
  specWithBackups,
  untilBackupStatus,
  upTo,
} from '../support/backups';
import { expectNoCommitLost } from '../support/commits';
import { Database } from '../support/database';
import { listEventMessages } from '../support/events';
import { runHowdah } from '../support/howdah';
import { useNamespace } from '../support/namespaces';
import { sandboxOnly } from '../support/sandbox-only';
import { giveStoreCredentials } from '../support/store';
import { servedMajor, untilPodsRunMajor, untilUpgradeStatus, UPGRADE_WAIT } from '../support/upgrades';

const db = new Database(useNamespace('upgrade'), 'db');

sandboxOnly(
  '14 to 15 on three instances keeps every commit, and both versions can be restored',
  async () => {
    await giveStoreCredentials(db.namespace);
    await db.create(specWithBackups({}, { version: '14', instances: 3 }));
    const { destination } = await untilBackupStatus(db);
    await archiveRow(db);
    const targetTime = await addOrders(db, 1, 1000);
    const workload = await startWorkload(db);
    try {
      const since = performance.now();
      await db.change({ version: '15' });
      await untilUpgradeStatus(db, { from: 14, to: 15, stage: 'Completed' });
      await workload.writers.nextCommit();
      process.stdout.write(`No commit for ${Math.round(longestGap(workload.writers.acknowledgements, since))} ms\n`);

      const [newer, older] = [new Database(db.namespace, 'newer'), new Database(db.namespace, 'older')];
      await newer.declare({ version: '15', bootstrap: { restore: { cluster: db.name } } });
      await older.declare({ version: '14', bootstrap: { restore: { cluster: db.name, targetTime } } });
      await untilPodsRunMajor(db, 15);
      await expectNoCommitLost(workload);
      await Promise.all([newer.settled(UPGRADE_WAIT), older.settled(UPGRADE_WAIT)]);
      for (const [each, major] of [
        [db, 15],
        [newer, 15],
        [older, 14],
      ] as const) {
        expect([await servedMajor(each), await readOrderIds(each)]).toEqual([major, upTo(1000)]);
      }
    } finally {
      await workload.stop();
    }

    expect(await db.query("select attname from pg_stats where tablename = 'orders'")).toEqual([{ attname: 'id' }]);
    expect((await listRepositories(destination)).map(({ backups }) => backups.length)).toEqual([2, 1]);
    await db.condition('Archiving', { status: 'True' });
    for (const reason of ['UpgradePlanned', 'UpgradeStarted', 'UpgradeSwitched', 'UpgradeCompleted']) {
      expect([reason, await listEventMessages(db, reason)]).toEqual([reason, [expect.any(String)]]);
    }
    expect(await listEventMessages(db, 'Failed')).toEqual([]);
    expect((await runHowdah(['status', db.name, '-n', db.namespace])).stdout).toMatch(/Upgrade: +14 to 15, Completed/);
    await expect(db.change({ version: '14' })).rejects.toThrow(/cannot go down from 15/);
  },
  900_000,
);
