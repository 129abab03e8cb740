import { Namespace, Pod } from '../../kube/resources';
import type { ClusterSpec } from '../../lib/api/v1/cluster/kind';
import { run } from '../../sandbox/process/run';
import { checkHistory } from '../chaos/history';
import { startWorkload, type Workload } from '../chaos/workload';
import { CREATE_LEDGER, readLogin, readStoredIds, Writers } from '../chaos/writers';
import {
  addOrders,
  archiveRow,
  findMissingSegments,
  listRepositories,
  readOrderIds,
  specWithBackups,
  untilBackupStatus,
  upTo,
} from '../support/backups';
import { client } from '../support/client';
import { Database } from '../support/database';
import { eventually } from '../support/eventually';
import { faults } from '../support/faults';
import { howdah } from '../support/howdah';
import { Instance, POSTMASTER, untilHealthy, untilPrimaryReplaced } from '../support/instances';
import { useNamespace } from '../support/namespaces';
import { PooledWriters, poolerPods, untilPoolerSettled } from '../support/pooler';
import {
  buildCheckout,
  buildCommit,
  EARLIER_COMMIT,
  installRelease,
  isRunningRelease,
  type Release,
  runReleaseCli,
} from '../support/releases';
import { closedWindow, openWindow, startTimes } from '../support/rollouts';
import { sandboxUnderTest } from '../support/sandbox';
import { describeSandboxOnly } from '../support/sandbox-only';
import { giveStoreCredentials, Store } from '../support/store';

// This file changes the platform, so nothing may run beside it.

type Restore = NonNullable<ClusterSpec['bootstrap']>['restore'];

/** The image that a platform of the release has built for itself. */
const IMAGE_OF_RELEASE = 'registry.example.com/howdah/postgresql';

describeSandboxOnly('upgrading the platform from the last release, under load', () => {
  const namespace = useNamespace('platform');
  const [trio, single] = [new Database(namespace, 'trio'), new Database(namespace, 'single')];
  /** This database is removed before the upgrade, so only the release has written its archive. */
  const retired = new Database(namespace, 'retired');
  const both = <T>(each: (db: Database) => Promise<T>): Promise<T[]> => Promise.all([trio, single].map(each));
  let earlier: Release;
  let current: Release | undefined;
  let workload: Workload | undefined;
  let writers: Writers | undefined;
  let pooled: PooledWriters | undefined;
  /** Where `retired` left its archive, and the moment at which each archived database had 200 orders. */
  let archive: { destination: string; retiredAt200: string; singleAt200: string };

  /** Leaves 100 orders in a backup, and 200 more in the WAL alone. Returns the moment after order 200. */
  async function archiveOrders(db: Database): Promise<string> {
    await untilBackupStatus(db);
    await addOrders(db, 1, 100);
    await runReleaseCli(earlier, 'backup', db.name, '-n', namespace);
    const moment = await addOrders(db, 101, 200);
    await addOrders(db, 201, 300);
    await archiveRow(db);
    return moment;
  }

  beforeAll(async () => {
    const { resourceVersion } = (await client.get(Namespace, { name: namespace }))!.metadata;
    if (!Number.isSafeInteger(Number(resourceVersion))) {
      throw new Error('The release cannot run on resource versions as long as these. Use `npm run test:upgrade`.');
    }
    [earlier, current] = await Promise.all([buildCommit(EARLIER_COMMIT), buildCheckout()]);
    await installRelease(earlier);
    await giveStoreCredentials(namespace);
    const maintenance = { window: closedWindow() };
    await Promise.all([
      trio.create({
        instances: 3,
        image: `${IMAGE_OF_RELEASE}:16`,
        pooler: { enabled: true, instances: 1 },
        maintenance,
      }),
      single.create(specWithBackups({}, { security: { encryption: { enabled: true } }, maintenance })),
      retired.create(specWithBackups()),
    ]);
    await Promise.all([
      untilHealthy(trio),
      untilPoolerSettled(trio),
      untilBackupStatus(single),
      single.query(CREATE_LEDGER),
    ]);
    const address = await single.address();
    writers = new Writers(await readLogin(single), [{ address: () => address, patienceMs: 20_000, pauseMs: 50 }]);
    const [retiredAt200, singleAt200] = await Promise.all([archiveOrders(retired), archiveOrders(single)]);
    archive = { destination: (await untilBackupStatus(retired)).destination, retiredAt200, singleAt200 };
    await retired.remove();
    workload = await startWorkload(trio);
    pooled = await PooledWriters.start(trio);
  }, 600_000);

  afterAll(async () => {
    try {
      await Promise.all([workload?.stop(), writers?.stop(), pooled?.stop()]);
    } finally {
      if (current) await installRelease(current);
    }
  });

  /** All that a restart of a pod, a container or a server would change, or an election. */
  async function lives(): Promise<object> {
    const pods = await client.list(Pod, { namespace });
    return {
      pods: pods.map(({ metadata, status }) => [
        metadata.uid,
        metadata.deletionTimestamp,
        status?.containerStatuses?.[0]?.restartCount,
      ]),
      servers: await both(startTimes),
      terms: await both(async (db) => (await db.record()).term),
    };
  }

  /** The released keys of the Secret, but for the options in its URIs, which a version may improve. */
  async function readLoginAndAddress(db: Database): Promise<object> {
    const { uri = '', 'jdbc-uri': jdbcUri = '', ...rest } = await db.credentials();
    const values = ['host', 'port', 'dbname', 'username', 'password', 'ca.crt'].map((key) => rest[key]);
    return { values, uris: [uri, jdbcUri].map((each) => each.split('?')[0]) };
  }

  async function allCommit(): Promise<void> {
    await Promise.all([workload!.writers.nextCommit(), writers!.nextCommit(), pooled!.untilNextCommits()]);
  }

  async function checkAgentsRunRelease(release: Release, instances: readonly Instance[]): Promise<boolean[]> {
    return Promise.all(instances.map((instance) => isRunningRelease(instance, release)));
  }

  async function expectEveryPodRuns(release: Release): Promise<void> {
    const instances = (await both((db) => untilHealthy(db))).flatMap(({ primary, standbys }) => [primary, ...standbys]);
    expect(await checkAgentsRunRelease(release, instances)).toEqual([true, true, true, true]);
    const installers = (await poolerPods(trio)).map(({ spec }) => spec?.initContainers?.[0]?.image);
    expect(installers).toEqual([expect.stringMatching(`:${release.version}$`)]);
  }

  async function expectNoRestartFrom(release: Release): Promise<void> {
    const [before, credentials] = [await lives(), await both(readLoginAndAddress)];
    const seen = [pooled!.errors.length, writers!.failures.length];
    await installRelease(release);
    const waits = { reason: 'OutsideMaintenanceWindow' };
    await both((db) => db.condition('ChangesPending', { ...waits, status: 'True' }));
    await trio.condition('PoolerReady', { ...waits, status: 'True' });

    // The pods that it found still take orders from this controller, and it still reads their reports.
    const workMem = release === current ? '5MB' : '6MB';
    await both(async (db) => {
      await db.change({ parameters: { work_mem: workMem } });
      await db.settled();
      expect(await db.query('show work_mem')).toEqual([{ work_mem: workMem }]);
    });
    await archiveRow(single);
    await allCommit();
    expect(await lives()).toEqual(before);
    expect(await both(readLoginAndAddress)).toEqual(credentials);
    expect([pooled!.errors.slice(seen[0]), writers!.failures.slice(seen[1])]).toEqual([[], []]);
  }

  async function expectRollTo(release: Release): Promise<void> {
    const { term } = await untilHealthy(trio);
    await both((db) => db.change({ maintenance: { window: openWindow() } }));
    await eventually(() => expectEveryPodRuns(release), { timeoutMs: 240_000, intervalMs: 1000 });
    await both((db) => db.settled());
    await allCommit();
    expect((await untilHealthy(trio)).term).toBe(term + 1);
    await both((db) => db.change({ maintenance: { window: closedWindow() } }));
    await both((db) => db.settled());
  }

  /** A pod that is made anew takes the new agent, whatever the window says. */
  async function renew(instance: Instance): Promise<void> {
    const { uid } = (await instance.pod()).metadata;
    await client.delete(Pod, instance.key);
    await eventually(async () => expect((await instance.pod()).metadata.uid).not.toBe(uid));
    await untilHealthy(trio);
    expect(await isRunningRelease(instance, current!)).toBe(true);
  }

  async function expectPrimaryRuns(release: Release): Promise<void> {
    expect(await isRunningRelease((await untilHealthy(trio)).primary, release)).toBe(true);
    await allCommit();
  }

  async function findStandbyRunning(release: Release): Promise<Instance> {
    const { standbys } = await untilHealthy(trio);
    return standbys[(await checkAgentsRunRelease(release, standbys)).indexOf(true)]!;
  }

  /** The pooler is of the earlier release throughout, and hides it all the same. */
  async function expectHandover(standby: Instance, release: Release): Promise<void> {
    await allCommit();
    const seen = pooled!.errors.length;
    await runReleaseCli(release, 'switchover', trio.name, '-n', namespace, '--to', standby.name);
    await expectPrimaryRuns(release);
    expect(pooled!.errors.slice(seen)).toEqual([]);
  }

  /** Restores into a new database, lets `check` look at it, and removes it again. */
  async function withRestored(name: string, restore: Restore, check: (db: Database) => Promise<void>): Promise<void> {
    const copy = new Database(namespace, name);
    try {
      await copy.create({ version: '15', bootstrap: { restore } });
      await check(copy);
    } finally {
      await copy.remove();
    }
  }

  async function expectLatestRestoreOfSingle(name: string): Promise<void> {
    const acknowledged = [...writers!.acknowledgements];
    await archiveRow(single);
    await withRestored(name, { cluster: single.name }, async (copy) => {
      expect(await readOrderIds(copy)).toEqual(upTo(300));
      expect(checkHistory(acknowledged, await readStoredIds((sql) => copy.query(sql))).lost).toEqual([]);
    });
  }

  /** While the window is closed, no pod and no server restarts, and no client notices. */
  async function upgradeWithWindowClosed(): Promise<void> {
    await expectEveryPodRuns(earlier);
    await expectNoRestartFrom(current!);
    await expectEveryPodRuns(earlier);
  }

  /** An old primary hands over to a new standby, at the word of the new command line. */
  async function handOverToNewStandby(): Promise<void> {
    const standby = await findStandbyRunning(earlier);
    await renew(standby);
    await expectHandover(standby, current!);
  }

  /** Old standbys replace a new primary that has gone silent, and it rejoins them. */
  async function silenceNewPrimary(): Promise<void> {
    const { primary } = await untilHealthy(trio);
    await faults().freezeContainer(primary.key);
    await untilPrimaryReplaced(primary).finally(() => faults().thawContainer(primary.key));
    await expectPrimaryRuns(earlier);
    expect(await workload!.check()).toEqual({ lost: [], rivalled: [] });
  }

  /** New standbys replace an old primary that has crashed, and it rejoins them. */
  async function crashOldPrimary(): Promise<void> {
    await renew(await findStandbyRunning(earlier));
    const { primary } = await untilHealthy(trio);
    await primary.signal(POSTMASTER, 'SIGKILL');
    await untilPrimaryReplaced(primary);
    await expectPrimaryRuns(current!);
    expect(await workload!.check()).toEqual({ lost: [], rivalled: [] });
  }

  /** A new primary hands over to an old standby, at the word of the old command line. */
  async function handOverToOldStandby(): Promise<void> {
    await expectHandover(await findStandbyRunning(earlier), earlier);
  }

  /** When the window opens, the other pods follow, with one switchover. */
  async function rollForward(): Promise<void> {
    await expectRollTo(current!);
  }

  /** Each database has kept its image, although the platform now names the official ones. */
  async function expectImagesKept(): Promise<void> {
    const images = await both(async (db) => (await db.pods())[0]?.spec?.containers[0]?.image);
    expect(images).toEqual([`${IMAGE_OF_RELEASE}:16`, `${IMAGE_OF_RELEASE}:15`]);
  }

  /** An archive that only the release's pgBackRest has written is restored, to a moment and to its end. */
  async function restoreRetiredArchive(): Promise<void> {
    const { destination, retiredAt200: targetTime } = archive;
    const store = new Store();
    const manifests = (await store.list(destination)).filter(({ url }) => url.endsWith('/backup.manifest'));
    const writtenBy = await Promise.all(
      manifests.map(async ({ url }) => /^backrest-version="(.+)"/m.exec(String(await store.read(url)))?.[1]),
    );
    const ofRelease = (await run([sandboxUnderTest().tools.pgBackRest, 'version'])).trim().split(' ')[1];
    expect(writtenBy).toEqual([ofRelease, ofRelease]);
    await Promise.all([
      withRestored('moment', { destination, targetTime }, async (copy) =>
        expect(await readOrderIds(copy)).toEqual(upTo(200)),
      ),
      withRestored('end', { destination }, async (copy) => expect(await readOrderIds(copy)).toEqual(upTo(300))),
    ]);
  }

  /** The release's encrypted backup is restored to a moment before the upgrade, and through the WAL since. */
  async function restoreEncryptedBackup(): Promise<void> {
    await Promise.all([
      withRestored('before', { cluster: single.name, targetTime: archive.singleAt200 }, async (copy) =>
        expect(await readOrderIds(copy)).toEqual(upTo(200)),
      ),
      expectLatestRestoreOfSingle('since'),
    ]);
  }

  /** A new backup goes into the release's repository, and is restored. */
  async function backUpAndRestore(): Promise<void> {
    const { destination } = await untilBackupStatus(single);
    const [before] = await listRepositories(destination);
    await howdah('backup', single);
    expect(await listRepositories(destination)).toMatchObject([
      { name: before!.name, backups: [...before!.backups, expect.any(String)] },
    ]);
    await expectLatestRestoreOfSingle('renewed');
  }

  /** Going back restarts nothing while the window is closed. */
  async function goBackWithWindowClosed(): Promise<void> {
    await expectNoRestartFrom(earlier);
  }

  /** When the window opens, the old agents take over what the new agents have written. */
  async function rollBack(): Promise<void> {
    await expectRollTo(earlier);
  }

  /** The release restores the backup that the new version has made. */
  async function restoreWithRelease(): Promise<void> {
    await expectLatestRestoreOfSingle('back');
  }

  /** No acknowledged commit was lost, and there is one archive, with no gaps. */
  async function expectNothingLost(): Promise<void> {
    await pooled!.finish();
    expect(await workload!.finish()).toMatchObject({ lost: [], rivalled: [], differing: [] });
    await writers!.stop();
    expect(checkHistory(writers!.acknowledgements, await readStoredIds((sql) => single.query(sql))).lost).toEqual([]);

    await archiveRow(single);
    const repositories = await listRepositories((await untilBackupStatus(single)).destination);
    expect(repositories.map(({ segments }) => findMissingSegments(segments))).toEqual([[]]);
  }

  test('the two versions work together, on the way up and on the way back, and no commit is lost', async () => {
    await upgradeWithWindowClosed();
    await handOverToNewStandby();
    await silenceNewPrimary();
    await crashOldPrimary();
    await handOverToOldStandby();
    await rollForward();
    await expectImagesKept();
    await restoreRetiredArchive();
    await restoreEncryptedBackup();
    await backUpAndRestore();
    await goBackWithWindowClosed();
    await rollBack();
    await restoreWithRelease();
    await expectNothingLost();
  }, 3_600_000);
});
