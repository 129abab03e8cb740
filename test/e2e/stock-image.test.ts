import { startWorkload } from '../chaos/workload';
import { specWithBackups, untilBackupStatus } from '../support/backups';
import { expectNoCommitLost } from '../support/commits';
import { Database } from '../support/database';
import { listEventMessages } from '../support/events';
import { eventually } from '../support/eventually';
import { untilHealthy } from '../support/instances';
import { kubectl } from '../support/kubectl';
import { useNamespace } from '../support/namespaces';
import { untilPoolerSettled } from '../support/pooler';
import { sandboxOnly } from '../support/sandbox-only';
import { giveStoreCredentials } from '../support/store';
import { assignUserIds, readDataDirOwner } from '../support/user-ids';

const db = new Database(useNamespace('stock'), 'db');

sandboxOnly(
  'a database, its pooler and its verification run in a stock image, as a user that it does not know',
  async () => {
    const uid = await assignUserIds(db.namespace, 1000650000);
    await giveStoreCredentials(db.namespace);
    const spec = { version: '17', instances: 3, pooler: { enabled: true, instances: 1 } } as const;
    await db.create(specWithBackups({ verification: {} }, spec));
    const { primary } = await untilHealthy(db);
    for (const pod of [await primary.pod(), ...(await untilPoolerSettled(db))]) {
      expect(pod.spec).toMatchObject({ securityContext: { runAsUser: 1000650000 } });
      expect(pod.spec!.containers[0]!.image).toBe('postgres:17-bookworm');
    }
    expect(await readDataDirOwner(primary)).toBe(uid);
    expect(await db.query('select current_user', 'pooler')).toEqual([{ current_user: 'app' }]);
    await untilBackupStatus(db);
    await eventually(() => db.condition('BackupVerified', { status: 'True' }), { timeoutMs: 120_000 });

    // The image's stop signal is SIGINT. An agent that died of it would leave its standbys to wait for a failover.
    const workload = await startWorkload(db);
    try {
      await kubectl(['delete', 'pod', primary.name, '-n', db.namespace]);
      await expectNoCommitLost(workload);
    } finally {
      await workload.stop();
    }
    expect(await listEventMessages(db, 'SwitchoverStarted')).toHaveLength(1);
  },
);
