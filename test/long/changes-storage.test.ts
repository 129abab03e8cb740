import { PersistentVolumeClaim, Pod, StatefulSet, StorageClass } from '../../kube/resources';
import type { ClusterSpec } from '../../lib/api/v1/cluster/kind';
import { PROVISIONER } from '../../sandbox/node/provisioner';
import { startWorkload, type Workload } from '../chaos/workload';
import { recordWrites } from '../support/audit';
import { specWithBackups } from '../support/backups';
import { client } from '../support/client';
import { expectNoCommitLost, startWorkloadWithCommits } from '../support/commits';
import { Database } from '../support/database';
import { eventually } from '../support/eventually';
import { faults } from '../support/faults';
import { runHowdah } from '../support/howdah';
import { untilHealthy } from '../support/instances';
import { kubectl, kubectlGet } from '../support/kubectl';
import { useNamespace } from '../support/namespaces';
import { killController, podUids, queryEachInstance, startTimes } from '../support/rollouts';
import { describeSandboxOnly } from '../support/sandbox-only';
import { giveStoreCredentials } from '../support/store';

const namespace = useNamespace('volumes');
const PATIENT = { timeoutMs: 280_000 };
const storageClass = { name: namespace };
const inOwnClass = { storage: { size: '1Gi', storageClass: storageClass.name } };

describeSandboxOnly('a database under writing clients', () => {
  /** Each test has its own database. */
  let db: Database;
  let workload: Workload;

  async function sizes() {
    const claim = await client.get(PersistentVolumeClaim, { name: `data-${db.name}-0`, namespace });
    const template = (await client.get(StatefulSet, db.key))?.spec?.volumeClaimTemplates?.[0];
    return [
      claim?.status?.capacity?.storage,
      template?.spec?.resources?.requests?.storage,
      (await db.get()).status?.storageSize,
    ];
  }

  async function declare(name: string, spec: Partial<ClusterSpec>): Promise<void> {
    db = new Database(namespace, name);
    await db.declare({ version: '15', deletionPolicy: 'Delete', ...spec });
  }

  /** Creates the test's database, and waits until its clients have commits to lose. */
  async function start(name: string, spec: Partial<ClusterSpec> = {}): Promise<void> {
    await declare(name, spec);
    await db.settled(PATIENT);
    workload = await startWorkloadWithCommits(db);
  }

  beforeAll(async () => {
    await client.create(StorageClass, {
      metadata: storageClass,
      provisioner: PROVISIONER,
      volumeBindingMode: 'WaitForFirstConsumer',
    });
    await giveStoreCredentials(namespace);
  });
  afterEach(async () => {
    await workload?.stop();
    await faults().restoreAll();
    await client.patch(StorageClass, storageClass, { allowVolumeExpansion: false });
    await kubectl(['delete', 'quota', 'disk', '-n', namespace, '--ignore-not-found']);
    await db.remove();
  });
  afterAll(() => client.delete(StorageClass, storageClass));

  test('a size and class that were mistyped from the start can be corrected', async () => {
    await declare('mistyped', { storage: { size: '1Ti', storageClass: 'no-such-class' } });
    await eventually(() => db.condition('Ready', { reason: 'Unschedulable' }), PATIENT);
    await db.change(inOwnClass);
    await db.settled(PATIENT);
    expect(await sizes()).toEqual(['1Gi', '1Gi', '1Gi']);
    workload = await startWorkload(db);
    await expectNoCommitLost(workload);
  });

  test('a class that cannot expand is reported, nothing is made again, and the size can be reverted', async () => {
    await start('fixed', inOwnClass);
    const writes = recordWrites();
    await db.change({ storage: { size: '2Ti' } });
    await db.condition('ChangesPending', {
      reason: 'StorageClassCannotExpand',
      message: expect.stringContaining(namespace),
    });
    await db.change({ storage: { size: '1Gi' } });
    await db.condition('ChangesPending', { status: 'False' });
    const touched = writes().filter(
      (write) => write.namespace === namespace && write.user.includes('howdah-controller'),
    );
    expect(touched.map(({ resource }) => resource)).toContain('postgresqlclusters');
    expect(touched.filter(({ resource }) => /statefulsets|pods|claims/.test(resource))).toEqual([]);
    await expectNoCommitLost(workload);
  });

  test('once the class can, the volume grows with no restart, across a killed controller', async () => {
    await start('grown', inOwnClass);
    const before = await Promise.all([podUids(db), startTimes(db)]);
    await db.change({ storage: { size: '3Gi' } });
    await db.condition('ChangesPending', { reason: 'StorageClassCannotExpand' });
    await client.patch(StorageClass, storageClass, { allowVolumeExpansion: true });
    await eventually(async () => expect((await sizes())[0]).toBe('3Gi'), { ...PATIENT, intervalMs: 20 });
    await killController();
    await eventually(async () => expect(await sizes()).toEqual(['3Gi', '3Gi', '3Gi']), PATIENT);
    await db.settled(PATIENT);
    expect(await Promise.all([podUids(db), startTimes(db)])).toEqual(before);
    await expect(db.change({ storage: { size: '1Gi' } })).rejects.toThrow(/cannot shrink/);
    await expectNoCommitLost(workload);
  });

  test('a size beyond the quota is reported, and can be reverted', async () => {
    await start('limited');
    await kubectl(['create', 'quota', 'disk', '-n', namespace, '--hard=requests.storage=20Gi']);
    // A quota binds only once it has been counted.
    await eventually(async () =>
      expect((await kubectlGet('quota', 'disk', '-n', namespace)).status.used).toBeDefined(),
    );
    await db.change({ storage: { size: '3Ti' } });
    await db.condition('ReconciliationFailed', {
      reason: 'VolumeResizeRefused',
      message: expect.stringContaining('quota'),
    });
    await db.change({ storage: { size: '1Gi' } });
    await db.settled(PATIENT);
    expect(await sizes()).toEqual(['1Gi', '1Gi', '1Gi']);
    await expectNoCommitLost(workload);
  });

  test('adding backups and lowering a setting restart it in its pod', async () => {
    await start('restarted');
    const before = await podUids(db);
    await db.change(specWithBackups({}, { parameters: { max_connections: 50 } }));
    await db.settled(PATIENT);
    await eventually(() => db.condition('Archiving', { status: 'True' }), PATIENT);
    expect([await queryEachInstance(db, 'show max_connections'), await podUids(db)]).toEqual([['50'], before]);
    await expectNoCommitLost(workload);
  });

  test('a value that it cannot start with leaves it serving', async () => {
    await start('refusing');
    await db.change({ parameters: { max_connections: 50 } });
    await db.settled(PATIENT);
    await db.change({ parameters: { max_connections: 2 } });
    await eventually(
      () => db.condition('ReconciliationFailed', { message: expect.stringMatching(/cannot start.*max_connections/) }),
      PATIENT,
    );
    await workload.writers.nextCommit();
    await db.change({ parameters: { max_connections: 50 } });
    await db.settled(PATIENT);
    await expectNoCommitLost(workload);
  });

  test('more memory gives it a new pod, and a standby can join it', async () => {
    await start('enlarged', specWithBackups());
    await eventually(() => db.condition('Archiving', { status: 'True' }), PATIENT);
    await db.change({ resources: { requests: { memory: '512Mi' } }, backup: null });
    await db.settled(PATIENT);
    expect(await queryEachInstance(db, 'show shared_buffers')).toEqual(['128MB']);
    await db.change({ instances: 2 });
    await db.settled(PATIENT);
    await expectNoCommitLost(workload);
  });

  test('an asynchronous cluster wakes with the same primary and every commit, across kills, and then fails over again', async () => {
    await start('sleeping', { instances: 2 });
    const { primary, standbys } = await untilHealthy(db);
    await db.change({ hibernated: true });
    await db.condition('Progressing', { reason: expect.stringMatching(/^Hibernat/) });
    await killController();
    await eventually(async () => expect((await db.get()).status?.phase).toBe('Succeeded'), PATIENT);
    expect((await runHowdah(['status', db.name, '-n', namespace])).stdout).toContain('hibernated');

    await db.change({ hibernated: null });
    // The standby is up long before the primary.
    await eventually(() => faults().freezeContainer(primary.key), { ...PATIENT, intervalMs: 20 });
    await eventually(
      async () => expect(await standbys[0]!.report()).toMatchObject({ state: 'WaitingForPrimary' }),
      PATIENT,
    );
    await faults().killContainer(primary.key);
    await db.settled(PATIENT);
    expect((await untilHealthy(db)).primary).toEqual(primary);

    await expectNoCommitLost(workload);

    await client.delete(Pod, primary.key);
    await eventually(async () => expect((await db.get()).status?.primary).toBe(standbys[0]!.name), PATIENT);
  }, 600_000);
});
