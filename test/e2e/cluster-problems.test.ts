import { ResourceQuota } from '../../kube/resources';
import { client } from '../support/client';
import { Database } from '../support/database';
import { untilWarning } from '../support/events';
import { eventually } from '../support/eventually';
import { kubectl } from '../support/kubectl';
import { useNamespace } from '../support/namespaces';

describe('a storage class that does not exist', () => {
  const db = new Database(useNamespace('no-class'), 'db');

  test('is named in a condition, in a Warning event and by kubectl', async () => {
    await db.declare({ storage: { size: '1Gi', storageClass: 'no-such-class' } });
    const message = expect.stringContaining('"no-such-class" does not exist');
    await db.condition('Degraded', { status: 'True', reason: 'StorageClassNotFound', message });
    await untilWarning(db, 'StorageClassNotFound', 'no-such-class');
    expect(await kubectl(['get', 'pgc', '-n', db.namespace, '-o', 'wide'])).toMatch(
      /^NAME +HEALTH .*\ndb +StorageClassNotFound .*"no-such-class"/,
    );
  });
});

describe('a quota that has no room for a volume', () => {
  const db = new Database(useNamespace('no-room'), 'db');

  test('is named in a condition and in a Warning event', async () => {
    const metadata = { name: 'tight', namespace: db.namespace };
    await client.create(ResourceQuota, { metadata, spec: { hard: { 'requests.storage': '1Mi' } } });
    await eventually(async () => expect((await client.get(ResourceQuota, metadata))?.status?.used).toBeDefined());
    await db.declare();
    await db.condition('ProvisioningBlocked', { status: 'True', reason: 'QuotaExceeded' });
    await untilWarning(db, 'QuotaExceeded', 'exceeded quota: tight');
  });
});
