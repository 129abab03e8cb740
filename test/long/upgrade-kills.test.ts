import { existsSync, readdirSync } from 'node:fs';
import path from 'node:path';
import { startWorkload, type Workload } from '../chaos/workload';
import { expectNoCommitLost } from '../support/commits';
import { Database } from '../support/database';
import { listEventMessages } from '../support/events';
import { eventually } from '../support/eventually';
import { faults } from '../support/faults';
import { type Instance, untilHealthy } from '../support/instances';
import { useNamespace } from '../support/namespaces';
import { killController } from '../support/rollouts';
import { describeSandboxOnly } from '../support/sandbox-only';
import {
  servedMajor,
  untilPodsRunMajor,
  untilUpgradeAttempt,
  untilUpgradeStatus,
  UPGRADE_WAIT,
} from '../support/upgrades';

const db = new Database(useNamespace('upgrade-kills'), 'db');

async function untilThereIs(instance: Instance, file: string): Promise<void> {
  const whole = path.join(await instance.volumeFolder(), file);
  await eventually(() => expect(existsSync(whole)).toBe(true), { ...UPGRADE_WAIT, intervalMs: 5 });
}

const switched = () =>
  eventually(async () => expect((await db.record()).upgrade?.stage).toBe('switched'), {
    ...UPGRADE_WAIT,
    intervalMs: 20,
  });

/** At the switch every agent ends by itself, to start as the new version, so some are between two starts. */
async function killRunningAgents(): Promise<void> {
  const kills = (await db.pods()).map(({ metadata }) => faults().killContainer(metadata));
  const missed = (await Promise.allSettled(kills)).flatMap((kill) => (kill.status === 'rejected' ? [kill.reason] : []));
  for (const { message } of missed) expect(message).toMatch(/No container postgresql is running/);
}

describeSandboxOnly('an upgrade of three instances under writing clients', () => {
  let workload: Workload;

  beforeAll(async () => {
    await db.create({ version: '14', instances: 3 });
    workload = await startWorkload(db);
  });
  afterAll(() => workload?.stop());
  afterAll(() => db.remove());

  /** The cluster comes back as the old version when it is killed after pg_upgrade has linked the files. */
  async function killAfterLinking(): Promise<void> {
    await db.change({ version: '15' });
    await untilUpgradeStatus(db, { prepared: true });
    await killController();
    const primary = await untilUpgradeAttempt(db, 15, 1);
    await untilThereIs(primary, 'pgdata/global/pg_control.old');
    await faults().killContainer(primary.key);
    await workload.writers.nextCommit();
    expect((await db.record()).formerSystemIds).toBeUndefined();
  }

  /** The cluster comes back from a standby's old data when the upgraded volume is lost before it has opened. */
  async function loseUpgradedVolume(): Promise<void> {
    const primary = await untilUpgradeAttempt(db, 15, 2);
    await switched();
    await faults().wipeVolume(primary.pvcKey);
    await workload.writers.nextCommit(UPGRADE_WAIT.timeoutMs);
    expect((await db.record()).formerSystemIds).toEqual([]);
    await eventually(async () =>
      expect((await listEventMessages(db, 'UpgradeRolledBack')).join()).toMatch(/brings back the old/),
    );
  }

  /** The upgrade goes on when every agent and the controller are killed just after the switch. */
  async function killAllAfterSwitch(): Promise<void> {
    await untilUpgradeAttempt(db, 15, 3);
    await switched();
    await Promise.all([killController(), killRunningAgents()]);
    await untilUpgradeStatus(db, { stage: 'Completed' });
    await untilPodsRunMajor(db, 15);
    await workload.writers.nextCommit();
    expect(await servedMajor(db)).toBe(15);
  }

  /** The upgrade has lost no commit, and left no folder behind. */
  async function expectNothingLostOrLeft(): Promise<void> {
    await expectNoCommitLost(workload);
    const { primary, standbys } = await untilHealthy(db);
    for (const instance of [primary, ...standbys]) {
      expect(readdirSync(await instance.volumeFolder()).filter((name) => name.startsWith('pgdata'))).toEqual([
        'pgdata',
      ]);
    }
  }

  test('outlasts a fault in each of three attempts, and loses no commit', async () => {
    await killAfterLinking();
    await loseUpgradedVolume();
    await killAllAfterSwitch();
    await expectNothingLostOrLeft();
  }, 2_400_000);
});

describeSandboxOnly('an upgrade of one instance under writing clients', () => {
  const single = new Database(db.namespace, 'single');
  let workload: Workload;

  afterAll(() => workload?.stop());

  /** Only pg_upgrade starts a server with `-b`. */
  async function killServerOfPgUpgrade(attempt: number, dataDir: string): Promise<void> {
    const primary = await untilUpgradeAttempt(single, 15, attempt);
    const server = new RegExp(`^\\S*postgres -D \\S*/${dataDir} .* -b `);
    await eventually(() => primary.signal(server, 'SIGKILL'), { intervalMs: 5 });
    await workload.writers.nextCommit();
    expect((await single.record()).upgrade).not.toMatchObject({ stage: 'failed' });
  }

  test('is begun again when a server that pg_upgrade has started is killed', async () => {
    await single.create({ version: '14' });
    workload = await startWorkload(single);
    await single.change({ version: '15' });
    await killServerOfPgUpgrade(1, 'pgdata');
    await killServerOfPgUpgrade(2, 'pgdata.new');
    await untilUpgradeStatus(single, { stage: 'Completed' });
    await untilPodsRunMajor(single, 15);
    await expectNoCommitLost(workload);
    expect(await listEventMessages(single, 'UpgradeRolledBack')).toEqual(
      Array(2).fill(expect.stringMatching(/14 starts again/)),
    );
  }, 1_200_000);
});
