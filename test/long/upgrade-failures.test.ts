import { readdirSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { startWorkload, type Workload } from '../chaos/workload';
import { Database } from '../support/database';
import { listEventMessages } from '../support/events';
import { untilHealthy } from '../support/instances';
import { useNamespace } from '../support/namespaces';
import { closedWindow, podUids } from '../support/rollouts';
import { describeSandboxOnly } from '../support/sandbox-only';
import { servedMajor, untilPodsRunMajor, untilUpgradeStatus } from '../support/upgrades';

const db = new Database(useNamespace('upgrade-failures'), 'db');

const blockedBy = (text: RegExp) => untilUpgradeStatus(db, { stage: 'Blocked', message: expect.stringMatching(text) });
let commits = 0;
/** Any commit has the checks repeated at once. */
const commit = () => db.change({ parameters: { work_mem: `${5 + commits++}MB` } });

describeSandboxOnly('an upgrade that cannot be done', () => {
  let workload: Workload;

  beforeAll(async () => {
    await db.create({ version: '14', instances: 2 });
    workload = await startWorkload(db);
  });
  afterAll(() => workload?.stop());

  /** The upgrade touches no instance if its image is of another major, or cannot be pulled. */
  async function tryWrongImages(): Promise<void> {
    const before = await podUids(db);
    await db.change({ version: '15', image: (await db.get()).status!.image });
    await blockedBy(/It has PostgreSQL 14, not 15/);
    await db.change({ image: 'registry.example.com/absent:15' });
    await blockedBy(/absent:15 cannot be used/);
    await db.condition('ReconciliationFailed', { status: 'True', reason: 'UpgradeBlocked' });
    expect(await podUids(db)).toEqual(before);
  }

  /** The upgrade waits while the cluster is paused, and for the window. */
  async function waitForResumeAndWindow(): Promise<void> {
    const before = await podUids(db);
    await db.change({ image: null, paused: true, maintenance: { window: closedWindow() } });
    await untilUpgradeStatus(db, { stage: 'Waiting', message: expect.stringContaining('resumed') });
    await db.change({ paused: false });
    await untilUpgradeStatus(db, { stage: 'Waiting', message: expect.stringContaining('opens at'), prepared: true });
    await db.condition('ChangesPending', { status: 'True', reason: 'UpgradeWaiting' });
    expect(await podUids(db)).toEqual(before);
  }

  /** The upgrade is blocked, with no downtime, by a function that it could run as the superuser. */
  async function plantFunctions(): Promise<void> {
    await db.query(`
      create function planted() returns int immutable language plpgsql as 'begin return 1; end';
      create table parted (n int) partition by range ((n + planted()));
      create table generated (n int, m int generated always as (n + planted()) stored);
      create function checked(int) returns bool immutable language sql as 'select true';
      create domain guarded as int check (checked(value));
      create function indexed(int) returns int immutable language sql as 'select $1';
      create index on generated (indexed(n))`);
    await db.change({ maintenance: null });
    await blockedBy(/uses them: public.checked\(integer\) in app, public.planted\(\) in app\. Read each/);
    const { primary } = await untilHealthy(db);
    await db.query('drop table parted; drop domain guarded; create table procs (p regproc)');
    await commit();
    await blockedBy(/uses them: public.planted\(\) in app\. Read each/);
    await db.query('drop table generated');
    expect([(await db.record()).upgrade, (await untilHealthy(db)).primary.name]).toEqual([undefined, primary.name]);
  }

  /** The upgrade is blocked by pg_upgrade's own checks, which name the column. */
  async function failChecksOfPgUpgrade(): Promise<void> {
    await commit();
    await blockedBy(/reg\* data types.*public\.procs\.p/);
  }

  /** The upgrade is blocked by a volume with too little room. */
  async function fillVolume(): Promise<void> {
    const filler = path.join(await (await untilHealthy(db)).primary.volumeFolder(), 'pgdata', 'filler');
    writeFileSync(filler, '');
    truncateSync(filler, 900 * 2 ** 20);
    await commit();
    await blockedBy(/Raise spec\.storage\.size/).finally(() => rmSync(filler));
  }

  /** The upgrade rolls back once when pg_upgrade fails, and the revert is accepted. */
  async function rollBackAndRevert(): Promise<void> {
    // 15 has no such function, which only shows when the schema is loaded.
    await db.query('create view backing_up as select pg_is_in_backup(); drop table procs');
    await commit();
    const { message } = await untilUpgradeStatus(db, { stage: 'Failed' });
    expect(message).toMatch(/pg_is_in_backup\(\) does not exist.*Revert spec\.version/);
    await db.condition('ReconciliationFailed', { status: 'True', reason: 'UpgradeFailed' });
    await workload.writers.nextCommit();
    const { term, primary } = await untilHealthy(db);
    await commit();
    await sleep(15_000);
    expect([(await untilHealthy(db)).term, await servedMajor(db)]).toEqual([term, 14]);
    expect(await listEventMessages(db, 'UpgradeStarted')).toHaveLength(1);
    expect(readdirSync(await primary.volumeFolder()).filter((name) => name.startsWith('pgdata'))).toEqual(['pgdata']);

    await db.change({ version: '14' });
    await untilPodsRunMajor(db, 14);
    expect((await db.settled()).status!.upgrade).toBeUndefined();
  }

  /** The upgrade succeeds when the cause is removed and the version raised again, and has lost no commit. */
  async function succeed(): Promise<void> {
    await db.query('drop view backing_up');
    await db.change({ version: '15' });
    await untilUpgradeStatus(db, { stage: 'Completed' });
    await workload.writers.nextCommit();
    await untilPodsRunMajor(db, 15);
    // The new version starts again on timeline 1, so timelines cannot tell here whether there was a second primary.
    expect(await workload.finish()).toMatchObject({ lost: [], differing: [] });
  }

  test('is held up by each problem in turn, rolls back, and succeeds in the end with no commit lost', async () => {
    await tryWrongImages();
    await waitForResumeAndWindow();
    await plantFunctions();
    await failChecksOfPgUpgrade();
    await fillVolume();
    await rollBackAndRevert();
    await succeed();
  }, 2_400_000);
});
