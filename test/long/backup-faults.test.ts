import { Pod } from '../../kube/resources';
import {
  addOrders,
  archiveRow,
  ENCRYPTED,
  findMissingSegments,
  listRepositories,
  readOrderIds,
  specWithBackups,
  untilBackupStatus,
  upTo,
} from '../support/backups';
import { client } from '../support/client';
import { Database } from '../support/database';
import { listEventMessages } from '../support/events';
import { eventually } from '../support/eventually';
import { faults } from '../support/faults';
import { howdah } from '../support/howdah';
import { type Instance, untilHealthy, untilPrimaryReplaced } from '../support/instances';
import { useNamespace } from '../support/namespaces';
import { sandboxOnly } from '../support/sandbox-only';
import { giveStoreCredentials } from '../support/store';

const db = new Database(useNamespace('backup-faults'), 'db');

const FAULTS: ((primary: Instance) => Promise<unknown>)[] = [
  (primary) => faults().killContainer(primary.key),
  async (primary) => {
    await faults().freezeContainer(primary.key);
    await untilPrimaryReplaced(primary).finally(() => faults().thawContainer(primary.key));
  },
  (primary) => faults().wipeVolume(primary.pvcKey),
  (primary) => client.delete(Pod, primary.key),
  async () => Promise.all((await db.pods()).map(({ metadata }) => faults().killContainer(metadata))),
];

sandboxOnly(
  'a primary that is lost in the middle of a rotation costs no WAL, and the backup is taken once',
  async () => {
    await giveStoreCredentials(db.namespace);
    await db.create(specWithBackups({}, { ...ENCRYPTED, version: '14', instances: 3 }));
    const { destination } = await untilBackupStatus(db);
    const times: string[] = [];
    for (const [index, fault] of FAULTS.entries()) {
      const { primary, term } = await untilHealthy(db);
      times.push(await addOrders(db, index + 1, index + 1));
      const interrupt = async () => {
        await eventually(async () => expect((await primary.report()).backup?.facts?.running).toBeDefined());
        await fault(primary);
        await eventually(async () => expect((await db.record()).primaryTerm).toBeGreaterThan(term));
      };
      await Promise.all([howdah('backup', db, '--rotate-key'), interrupt()]);
      await untilBackupStatus(db, { count: index + 2 });
    }
    await untilHealthy(db);
    await archiveRow(db);
    const repositories = await listRepositories(destination);
    expect(repositories).toHaveLength(FAULTS.length + 1);
    expect(findMissingSegments(repositories.flatMap(({ segments }) => segments))).toEqual([]);
    expect(await listEventMessages(db, 'WalGap')).toEqual([]);

    for (const [index, targetTime] of times.entries()) {
      const copy = new Database(db.namespace, `copy-${index}`);
      await copy.create({ version: '14', bootstrap: { restore: { cluster: db.name, targetTime } } });
      expect(await readOrderIds(copy)).toEqual(upTo(index + 1));
      await copy.remove();
    }
  },
  900_000,
);
