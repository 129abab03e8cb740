import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Pod } from '../../kube/resources';
import { startWorkload, type Workload } from '../chaos/workload';
import { recordWrites } from '../support/audit';
import { client } from '../support/client';
import { expectNoCommitLost } from '../support/commits';
import { Database } from '../support/database';
import { listEventMessages } from '../support/events';
import { eventually } from '../support/eventually';
import { damagePage } from '../support/faults';
import { howdah, runHowdah } from '../support/howdah';
import { type Instance, untilHealthy } from '../support/instances';
import { useNamespace } from '../support/namespaces';
import { describeSandboxOnly } from '../support/sandbox-only';

const db = new Database(useNamespace('suspects'), 'db');
const PATIENT = { timeoutMs: 240_000 };
/** Two turns of an agent's loop, in which it would have acted. */
const TURNS_MS = 11_000;

const suspects = async () => (await db.get()).status?.suspects?.map(({ instance, reason }) => `${instance} ${reason}`);
const remedy = (reason: string) => eventually(() => db.condition('InstanceSuspect', { reason }), PATIENT);
const rebuilds = async () =>
  (await listEventMessages(db, 'Copying')).filter((message) => message.includes('a rebuild was asked for'));

/** Damages a page of a new table, and reads it once the buffers have been emptied by a restart. */
async function readDamagedPage(instance: Instance, table: string): Promise<void> {
  await db.query(`create table ${table} as select n from generate_series(1, 2000) as n`);
  await db.query(`vacuum (freeze, analyze) ${table}`);
  const [{ file }] = await db.query(`select pg_relation_filepath('${table}') as file`);
  await (await untilHealthy(db)).primary.superuser('checkpoint');
  await eventually(() => db.query(`select from ${table} limit 1`, { pod: instance.name }));
  await howdah('restart', db, '--instance', instance.name);
  await untilHealthy(db);
  await instance.superuser('checkpoint');
  damagePage(path.join(await instance.volumeFolder(), 'pgdata'), file, 2);
  await expect(db.query(`select sum(n) from ${table}`, { pod: instance.name })).rejects.toThrow('invalid page');
}

describeSandboxOnly('three instances', () => {
  let workload: Workload | undefined;
  let ailing: Instance;

  beforeAll(async () => {
    await db.declare({ instances: 3, deletionPolicy: 'Delete' });
    await db.settled(PATIENT);
    ailing = (await untilHealthy(db)).primary;
  }, 600_000);
  afterAll(() => workload?.stop());

  /** A primary that reads a damaged page is marked, and left alone without maintenance.predictive. */
  async function markDamagedPrimary(): Promise<void> {
    await readDamagedPage(ailing, 'one');
    await remedy('PredictiveOff');
    expect(await suspects()).toEqual([`${ailing.name} DamagedPages`]);
    expect((await runHowdah(['status', 'db', '-n', db.namespace])).stdout).toContain(
      `${ailing.name}: Block 2 of base/`,
    );

    await db.settled(PATIENT);
    const writes = recordWrites();
    await sleep(TURNS_MS);
    expect(writes().filter(({ namespace }) => namespace === db.namespace)).toEqual([]);
    expect((await untilHealthy(db)).primary).toEqual(ailing);
  }

  /** Nothing is done while the cluster is paused. */
  async function waitWhilePaused(): Promise<void> {
    await howdah('pause', db);
    await db.change({ maintenance: { predictive: true } });
    await remedy('Paused');
    await sleep(TURNS_MS);
    expect([(await untilHealthy(db)).primary, await rebuilds()]).toEqual([ailing, []]);
  }

  /** Once resumed, the primary moves and is rebuilt as a standby, and no commit is lost. */
  async function moveAndRebuild(): Promise<void> {
    workload = await startWorkload(db);
    await howdah('resume', db);
    await eventually(async () => expect(await listEventMessages(db, 'SuspicionCleared')).toHaveLength(1), PATIENT);
    const { primary } = await untilHealthy(db);
    expect(primary).not.toEqual(ailing);
    expect(await listEventMessages(db, 'MovingPrimary')).toEqual([`${ailing.name} hands over to ${primary.name}.`]);
    expect(await db.query('select sum(n)::int from one', { pod: ailing.name })).toEqual([{ sum: 2_001_000 }]);
    expect([await suspects(), (await db.get()).status?.lastMove?.from]).toEqual([undefined, ailing.name]);

    // Each instance has scrubbed its pages by then, under writes, and has found nothing.
    await eventually(async () => expect((await db.get()).status?.scrubbedAt).toBeDefined(), PATIENT);
    await expectNoCommitLost(workload);
    expect([await listEventMessages(db, 'InstanceSuspect'), await rebuilds()]).toEqual([
      [expect.any(String)],
      [expect.any(String)],
    ]);
  }

  /**
   * An instance that is damaged again is not rebuilt again, stays suspect in a new pod, and is cleared once the cause
   * is gone.
   */
  async function damageAgain(): Promise<void> {
    await readDamagedPage(ailing, 'two');
    await remedy('DamagedAgain');
    await client.delete(Pod, ailing.key);
    await eventually(async () => expect((await ailing.pod()).metadata.deletionTimestamp).toBeUndefined(), PATIENT);
    await untilHealthy(db);
    await sleep(TURNS_MS);
    await remedy('DamagedAgain');
    expect([await rebuilds(), await listEventMessages(db, 'SuspicionCleared')].map(({ length }) => length)).toEqual([
      1, 1,
    ]);

    await db.query('drop table two');
    await eventually(async () => expect(await suspects()).toBeUndefined(), PATIENT);
  }

  test('a damaged primary is replaced and rebuilt once that is allowed, and is not rebuilt twice', async () => {
    await markDamagedPrimary();
    await waitWhilePaused();
    await moveAndRebuild();
    await damageAgain();
  }, 1_800_000);
});
