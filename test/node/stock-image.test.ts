import { Deployment, Pod } from '../../kube/resources';
import { verificationName } from '../../lib/api/wire/verification';
import { GUEST } from '../../sandbox/guest/guest';
import { STOCK_USER_ID } from '../../sandbox/guest/images';
import { untilBackupStatus } from '../support/backups';
import { client } from '../support/client';
import { eventually } from '../support/eventually';
import { kubectl } from '../support/kubectl';
import { uniqueName } from '../support/namespaces';
import { poolerPods } from '../support/pooler';
import { giveStoreCredentials } from '../support/store';
import { queryFromGuest } from './client-pod';
import { whileWriting } from './ledger';
import { SELECT_GUEST, SLOW, TOLERATE_GUEST, useGuestDatabase } from './real-node';

const db = useGuestDatabase('stock');
const scheduling = { nodeSelector: SELECT_GUEST, tolerations: [TOLERATE_GUEST] };

describe("a tenant's database in a stock image", () => {
  beforeAll(async () => {
    await giveStoreCredentials(db.namespace);
    await db.reserveVolume(verificationName(db.name), 1024);
    await db.start({ scheduling, backup: {}, pooler: { instances: 1 } });
  });

  test('is backed up while it takes writes, and a pod on the same node verifies the backup', async () => {
    await whileWriting(db, async () => {
      const { last } = await untilBackupStatus(db, { last: { type: 'Full' } }, SLOW);
      await db.untilCondition('BackupVerified', { status: 'True' });
      expect((await db.get()).status?.verification).toMatchObject({ result: 'Succeeded', lastGoodBackup: last?.id });
    });
  });

  test("runs with none of Howdah's tools in the image, under a user ID that the image does not know", async () => {
    const script = `
      id -u
      for tool in node tini pgbackrest pgbouncer postgres; do
        PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin command -v $tool
      done
      touch /probe 2>&1 || true`;
    const output = await kubectl(['exec', db.onGuest.name, '-n', db.namespace, '--', '/bin/sh', '-c', script]);
    const [userId, ...rest] = output.trim().split('\n');
    expect(Number(userId)).toBeGreaterThan(STOCK_USER_ID);
    expect(rest).toEqual([expect.stringContaining('Read-only file system')]);
  });

  test('is reached by name through kube-proxy, directly and through its pooler', async () => {
    await db.query('create table visits (route text)');
    await eventually(() => db.query("insert into visits values ('from outside')", 'pooler'), SLOW);
    expect((await poolerPods(db)).map(({ spec }) => spec?.nodeName)).toEqual([GUEST]);
    await queryFromGuest(db, 'rw', "insert into visits values ('from the node')");
    const routes = await queryFromGuest(db, 'pooler', 'select route from visits order by 1');
    expect(routes.split('\n')).toEqual(['from outside', 'from the node']);
  });
});

test("the controller starts from Howdah's image, with the pod that its Deployment gives it", async () => {
  const namespace = 'howdah-system';
  const { template } = (await client.get(Deployment, { namespace, name: 'howdah-controller' }))!.spec!;
  const key = { namespace, name: uniqueName('controller') };
  // The controller on the stand-in keeps its Lease, so this one only stands by.
  await client.create(Pod, { metadata: { ...template.metadata, ...key }, spec: { ...template.spec!, ...scheduling } });
  try {
    const status = await eventually(async () => {
      const [container] = (await client.get(Pod, key))?.status?.containerStatuses ?? [];
      expect(container).toMatchObject({ ready: true });
      return container;
    }, SLOW);
    expect(status).toMatchObject({ restartCount: 0, containerID: expect.stringMatching(/^containerd:/) });
  } finally {
    await client.delete(Pod, key);
  }
});
