import { Node, Secret } from '../../kube/resources';
import { specWithBackups, untilBackupStatus } from '../support/backups';
import { client } from '../support/client';
import { Database } from '../support/database';
import { untilWarning } from '../support/events';
import { eventually } from '../support/eventually';
import { runHowdah } from '../support/howdah';
import { kubectl } from '../support/kubectl';
import { useNamespace } from '../support/namespaces';
import { describeSandboxOnly } from '../support/sandbox-only';
import { giveStoreCredentials } from '../support/store';

const row = (db: Database) => kubectl(['get', 'pgc', db.name, '-n', db.namespace, '--no-headers']);
const status = async (db: Database) => (await runHowdah(['status', db.name, '-n', db.namespace])).stdout;

describeSandboxOnly('a database that serves', () => {
  const namespace = useNamespace('problems');

  test('and cannot archive says so first, until it can; then a new destination is a warning', async () => {
    const db = new Database(namespace, 'unarchived');
    await giveStoreCredentials(namespace);
    await db.create(specWithBackups({ schedule: '0 0 1 1 *' }));
    const { destination } = await untilBackupStatus(db);
    await client.delete(Secret, { namespace, name: 'backup-credentials' });
    await db.query('create table orders as select 1 as id');
    await db.condition('Degraded', { status: 'True', reason: 'ArchivingFailed' });
    expect(await row(db)).toMatch(/^unarchived +ArchivingFailed +1 +1 +15\.\d+ +Running/);
    expect(await status(db)).toMatch(/^Problems:\n {2}ArchivingFailed: .*backup-credentials/);

    await giveStoreCredentials(namespace);
    await eventually(async () => expect(await row(db)).toMatch(/^unarchived +Healthy /));
    await db.change({ backup: { destination: `${destination}-moved` } });
    await untilWarning(db, 'BackupDestinationChanged', `stay in ${destination},`);
    await db.remove();
  });

  test('and refuses a parameter names it, and so does a blocked upgrade with the version that runs', async () => {
    const db = new Database(namespace, 'refusing');
    await db.create();
    await db.change({ parameters: { work_mem: 'plenty' } });
    await untilWarning(db, 'ConfigurationRefused', 'work_mem');
    expect(await row(db)).toMatch(/^refusing +ConfigurationRefused /);
    expect(await status(db)).toMatch(/^Problems:\n {2}ConfigurationRefused: .*work_mem/);

    await db.change({ parameters: null });
    await db.settled();
    await db.change({ version: '17', image: 'example.org/no-such-image:17' });
    await db.condition('Degraded', { status: 'True', reason: 'UpgradeBlocked' });
    expect(await row(db)).toMatch(/^refusing +UpgradeBlocked +1 +1 +16\.\d+ +Running/);
    expect(await status(db)).toMatch(/^Problems:\n {2}UpgradeBlocked[^]*Version: +16\.\d+ \(the spec asks for 17\)/);
    await db.remove();
  });

  test('and loses a declared database to DROP DATABASE warns of it', async () => {
    const db = new Database(namespace, 'dropping');
    await db.create({ databases: [{ name: 'shop' }] });
    await db.query('create table orders as select 1 as id', 'rw', { database: 'shop' });
    await eventually(async () => expect((await db.get()).status?.databases).toMatchObject([{ name: 'shop' }]));
    await db.query('drop database shop with (force)');
    await untilWarning(db, 'DatabaseRecreated', 'The database shop was dropped');
    await db.remove();
  });

  test('with all instances on one node has a condition that names the node', async () => {
    const db = new Database(namespace, 'crowded');
    const node = (await client.list(Node))[0]!.metadata.name;
    await db.declare({ instances: 2, scheduling: { nodeSelector: { 'kubernetes.io/hostname': node } } });
    const message = expect.stringContaining(`crowded-0, crowded-1 run on the node ${node}`);
    await db.condition('InstancesColocated', { status: 'True', reason: 'AllOnOneNode', message });
    await untilWarning(db, 'AllOnOneNode', node);
    await db.remove();
  });
});
