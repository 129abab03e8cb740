import { Pod } from '../../kube/resources';
import { CONTROLLER_POD_LABELS, DEFAULT_PLATFORM_NAMESPACE } from '../../lib/api/v1/names';
import {
  archiveRow,
  fetchAgentMetrics,
  fillSegments,
  findMissingSegments,
  listRepositories,
  specWithBackups,
  StoreProxy,
  untilBackupStatus,
} from '../support/backups';
import { client } from '../support/client';
import { Database } from '../support/database';
import { listEventMessages } from '../support/events';
import { eventually } from '../support/eventually';
import { faults } from '../support/faults';
import { howdah } from '../support/howdah';
import { type Instance, signalAll, untilHealthy, untilPrimaryReplaced } from '../support/instances';
import { useNamespace } from '../support/namespaces';
import { describeSandboxOnly } from '../support/sandbox-only';
import { giveStoreCredentials } from '../support/store';

describeSandboxOnly('backups of three instances', () => {
  const db = new Database(useNamespace('backup-failover'), 'db');
  let link: StoreProxy;
  let destination: string;
  const stored = async () => (await listRepositories(destination)).at(-1)!;
  const unarchived = async (instance: Instance) => (await fetchAgentMetrics(instance)).howdah_wal_unarchived_bytes;

  beforeAll(async () => {
    link = await new StoreProxy().open();
    await giveStoreCredentials(db.namespace);
    await db.create(
      specWithBackups({ endpoint: link.endpoint }, { instances: 3, highAvailability: { failoverTimeout: '8s' } }),
    );
    ({ destination } = await untilBackupStatus(db));
  });

  afterEach(() => faults().restoreAll());
  afterAll(() => link.cut());

  test('WAL that no standby holds is not archived', async () => {
    const { primary, standbys } = await untilHealthy(db);
    const stopped = (await Promise.all(standbys.map((standby) => standby.signal(/walreceiver/, 'SIGSTOP')))).flat();
    const [segment] = await fillSegments(primary, 1);
    try {
      await eventually(async () =>
        expect((await fetchAgentMetrics(primary)).howdah_wal_unarchived_age_seconds).toBeGreaterThan(4),
      );
      expect((await stored()).segments).not.toContain(segment);
    } finally {
      signalAll(stopped, 'SIGCONT');
    }
    await eventually(async () => expect((await stored()).segments).toContain(segment));
  });

  /** With the controller down, a new primary archives what the old one missed, and its backup too. */
  async function failOverWithStoreCut(): Promise<void> {
    const { primary, standbys } = await untilHealthy(db);
    const slot = new Date(Math.ceil((Date.now() + 10_000) / 60_000) * 60_000);
    await db.change({ backup: { schedule: `${slot.getUTCMinutes()} ${slot.getUTCHours()} * * *` } });
    await db.settled();
    const labelSelector = Object.entries(CONTROLLER_POD_LABELS).flat().join('=');
    const controllers = await client.list(Pod, { namespace: DEFAULT_PLATFORM_NAMESPACE, labelSelector });
    let missed: string[], successor: Instance;
    link.cut();
    try {
      for (const { metadata } of controllers) await faults().freezeContainer(metadata);

      missed = await fillSegments(primary, 10);
      for (const standby of standbys) {
        await eventually(async () => expect(await unarchived(standby)).toBeGreaterThanOrEqual(10 * 2 ** 24));
        await standby.superuser('checkpoint');
      }
      await faults().wipeVolume(primary.pvcKey);
      successor = await untilPrimaryReplaced(primary);
      await eventually(() => expect(Date.now()).toBeGreaterThan(slot.getTime()), { timeoutMs: 90_000 });
    } finally {
      await link.open();
    }

    await eventually(async () => {
      const { facts } = (await successor.report()).backup ?? {};
      expect(facts).toMatchObject({ count: 2, last: { type: 'Incremental' } });
      expect(Date.parse(facts!.nextAt!)).toBe(slot.getTime() + 864e5);
    });
    const { segments } = await stored();
    expect(segments).toEqual(expect.arrayContaining(missed));
    expect(findMissingSegments(segments)).toEqual([]);
    expect(await listEventMessages(db, 'WalGap')).toEqual([]);
    // By now its liveness probe may have ended a frozen controller, which then cannot be thawed by name.
    await faults().restoreAll();
  }

  /** The next primary does not take that backup again, and standbys let go of what is archived. */
  async function switchOver(): Promise<void> {
    await untilHealthy(db);
    await howdah('switchover', db);
    const { primary, standbys } = await untilHealthy(db);
    await archiveRow(db);
    for (const instance of [primary, ...standbys]) {
      await eventually(async () => expect(await unarchived(instance)).toBe(0));
    }
    await untilBackupStatus(db, { count: 2 });
    expect(await listRepositories(destination)).toHaveLength(1);
    const { backups, segments } = await stored();
    expect(backups).toHaveLength(2);
    expect(findMissingSegments(segments)).toEqual([]);
    expect(await listEventMessages(db, 'BackupStarted')).toHaveLength(2);
  }

  test('what a primary missed is archived and backed up by the next one, and only once', async () => {
    await failOverWithStoreCut();
    await switchOver();
  }, 600_000);
});
