import { buffer } from 'node:stream/consumers';
import { specWithBackups, untilBackupStatus } from '../support/backups';
import { Database } from '../support/database';
import { listEventMessages } from '../support/events';
import { eventually } from '../support/eventually';
import { howdah } from '../support/howdah';
import { useNamespace } from '../support/namespaces';
import { sandboxOnly } from '../support/sandbox-only';
import { giveStoreCredentials, Store } from '../support/store';

const PATIENT = { timeoutMs: 240_000 };
const namespace = useNamespace('restore-growth');
const [source, copy] = [new Database(namespace, 'source'), new Database(namespace, 'copy')];

sandboxOnly(
  'a restore from the store alone grows its volume to fit the backup, in one step',
  async () => {
    await giveStoreCredentials(namespace);
    await source.declare(specWithBackups());
    await source.settled(PATIENT);
    await source.query("create table big as select repeat('x', 1000) from generate_series(1, 40000)");
    await howdah('backup', source);
    const { destination, last } = await eventually(async () => {
      const status = await untilBackupStatus(source);
      expect(status.last?.databaseBytes).toBeGreaterThan(60 * 2 ** 20);
      return status;
    }, PATIENT);

    // While a file is missing, the restore cannot end before its volume is looked at.
    const store = new Store();
    const folder = `${destination}/${last!.id.replace('/', '/backup/db/')}`;
    const { url } = (await store.list(folder)).find((object) => object.url.includes('/bundle/'))!;
    const content = await buffer(await store.download(url));
    await store.delete(url);

    const storage = { size: '24Mi', autoGrow: { maxSize: '1Gi' } };
    await copy.declare({ version: '15', storage, bootstrap: { restore: { destination } } });
    const fitting = `${Math.ceil((1.5 * last!.databaseBytes) / 2 ** 20)}Mi`;
    await eventually(async () => expect(await listEventMessages(copy, 'ResizingVolume')).not.toEqual([]), PATIENT);
    expect((await listEventMessages(copy, 'ResizingVolume'))[0]).toBe(
      `Asked for ${fitting} for data-copy-0, ahead of need.`,
    );

    await store.write(url, content);
    await copy.settled(PATIENT);
    expect(await copy.query('select count(*)::int from big')).toEqual([{ count: 40_000 }]);
  },
  600_000,
);
