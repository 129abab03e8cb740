import { rmSync } from 'node:fs';
import path from 'node:path';
import { getPrimaryPod } from '../../lib/api/derive/instances';
import { run } from '../../sandbox/process/run';
import { Database, type Route } from '../support/database';
import { eventually } from '../support/eventually';
import { faults } from '../support/faults';
import { howdah, runHowdah } from '../support/howdah';
import { Instance, type Roles, untilHealthy, untilPrimaryReplaced } from '../support/instances';
import { useNamespace } from '../support/namespaces';
import { describeSandboxOnly } from '../support/sandbox-only';

// I3 and I4: when safety cannot be shown, the cluster waits and says why.

const namespace = useNamespace('waits');
const db = new Database(namespace, 'db');
const QUICK = { failoverTimeout: '2s' };
const ASYNCHRONOUS = { synchronousReplication: false, maxLag: '1MB' };

function waits(instance: Instance, state: string, message: RegExp | string) {
  return eventually(async () => {
    expect(await instance.report()).toMatchObject({ state, stuck: true, message: expect.stringMatching(message) });
  });
}

const values = async (route?: Route) =>
  (await eventually(() => db.query('select v from t order by v', route))).map(({ v }) => v);

/** Commits a row, and returns all the values that the table then has. */
async function commit(primary: Instance, value: string): Promise<string[]> {
  const rows = await db.query(`insert into t values ('${value}'); select v from t order by v`, { pod: primary.name });
  return rows.map(({ v }) => v);
}

/** A thawed primary may answer a query before it sees that its time is up, and the status lags. So this asks its agent. */
function untilPrimaryServes(): Promise<void> {
  return eventually(async () => {
    const record = await db.record();
    const name = getPrimaryPod(record);
    if (!name) throw new Error(`Term ${record.term} has no primary.`);
    expect(await new Instance(db, name).report()).toMatchObject({ state: 'Serving', term: record.term });
  });
}

/** Waits until the cluster is healthy, with these settings and none of an earlier test. */
async function untilHealthyWith(settings: object = {}): Promise<Roles> {
  await db.change({
    highAvailability: { autoFailover: null, synchronousReplication: null, maxLag: null, ...settings },
  });
  await db.settled();
  return untilHealthy(db);
}

describeSandboxOnly('a cluster of three', () => {
  /** Set while a volume has damage that the cluster does not repair by itself. */
  let damaged = false;

  beforeEach(async () => {
    if (await db.isDeclared()) return;
    await db.create({ instances: 3, highAvailability: QUICK, deletionPolicy: 'Delete' });
    await db.query('create table t (v text)');
  });
  afterEach(async () => {
    await faults().restoreAll();
    if (damaged) await db.remove();
    damaged = false;
  });
  afterAll(() => db.remove());

  test('when the only standby left is stale, it waits and says for whom', async () => {
    const { primary, standbys } = await untilHealthyWith();
    const [stale, current] = standbys as [Instance, Instance];
    await stale.signal(/^postgres: walreceiver/, 'SIGSTOP');
    const committed = await commit(primary, 'missed by a standby');
    await faults().freezeContainer(current.key);
    await faults().freezeContainer(primary.key);

    await waits(stale, 'WaitingForPromises', `${primary.name}.*${current.name}.*failover --force`);
    await db.condition('Ready', { status: 'False', message: expect.stringContaining(current.name) });
    expect((await runHowdah(['status', db.name, '-n', namespace])).stdout).toMatch(/Waiting for the data of/);

    await faults().killContainer(current.key);
    await untilPrimaryReplaced(primary);
    expect(await values()).toEqual(committed);
  });

  test('with autoFailover off, no standby takes over until a person says so', async () => {
    const { primary, standbys, term } = await untilHealthyWith({ autoFailover: false });
    const committed = await commit(primary, 'before a forced failover');
    await faults().freezeContainer(primary.key);
    for (const standby of standbys) await waits(standby, 'WaitingForPrimary', 'automatic failover is off');
    expect((await db.record()).term).toBe(term);

    await howdah('failover', db, '--force', '--yes');
    await untilPrimaryReplaced(primary);
    expect(await values()).toEqual(committed);
  });

  test('while it is paused there is no failover, and resuming brings one', async () => {
    const { primary, standbys } = await untilHealthyWith();
    const committed = await commit(primary, 'before a pause');
    await howdah('pause', db);
    try {
      await faults().freezeContainer(primary.key);
      await waits(standbys[0]!, 'WaitingForPrimary', 'paused');
    } finally {
      await howdah('resume', db);
    }
    await untilPrimaryReplaced(primary);
    expect(await values()).toEqual(committed);
  });

  test('asynchronously, a standby beyond maxLag is not promoted', async () => {
    const { primary, standbys } = await untilHealthyWith(ASYNCHRONOUS);
    expect((await db.record()).quorum.k).toBe(0);
    await primary.signal(/^postgres: walsender/, 'SIGSTOP');
    const committed = await commit(primary, 'on the primary alone');
    const [{ lsn }] = await primary.superuser(
      `select (pg_logical_emit_message(true, 'filler', repeat('x', 4000000)) - '0/0')::float8 as lsn`,
    );
    await eventually(async () => expect((await db.record()).position).toBeGreaterThanOrEqual(lsn));
    await faults().freezeContainer(primary.key);
    await waits(standbys[0]!, 'WaitingForPromises', `within maxLag.*${primary.name}`);

    await faults().killContainer(primary.key);
    expect((await untilHealthy(db)).primary.name).toBe(primary.name);
    expect(await values()).toEqual(committed);
  });

  test("another cluster's data is left alone until a rebuild, and never leads", async () => {
    const other = new Database(namespace, 'other');
    await other.create();
    const source = await new Instance(other, 'other-0').volumeFolder();
    await other.remove();

    const { primary, standbys } = await untilHealthyWith(ASYNCHRONOUS);
    const victim = standbys[0]!;
    const committed = await commit(primary, 'before foreign data');
    // Replication is asynchronous, so this waits until a failover could not lose the row.
    for (const { name } of standbys)
      await eventually(async () => expect(await values({ pod: name })).toEqual(committed));
    const target = await victim.volumeFolder();
    damaged = true;
    await faults().freezeContainer(victim.key);
    for (const folder of ['pgdata', 'howdah']) {
      rmSync(path.join(target, folder), { recursive: true });
      await run(['cp', '-a', path.join(source, folder), target]);
    }
    await faults().killContainer(victim.key);
    await waits(victim, 'ForeignData', `howdah rebuild.*${victim.name}`);
    const others = (await db.pods()).filter(({ metadata }) => metadata.name !== victim.name);
    for (const { metadata } of others) await faults().freezeContainer(metadata);
    const forced = await runHowdah(['failover', db.name, '-n', namespace, '--force', '--yes', '--to', victim.name]);
    expect(forced).toMatchObject({ code: 1, stderr: expect.stringContaining("does not hold this cluster's data") });
    await faults().restoreAll();
    await eventually(() => db.query('select 1'));
    await untilPrimaryServes();
    await waits(victim, 'ForeignData', 'howdah rebuild');

    await db.condition('Ready', { status: 'True' });
    await howdah('rebuild', db, '--instance', victim.name, '--yes');
    await untilHealthy(db);
    damaged = false;
    expect(await values({ pod: victim.name })).toEqual(committed);
  });

  test('with every volume wiped, it does not start empty', async () => {
    const { primary, standbys } = await untilHealthyWith(ASYNCHRONOUS);
    damaged = true;
    for (const { key } of [primary, ...standbys]) await faults().freezeContainer(key);
    for (const { pvcKey } of [primary, ...standbys]) await faults().wipeVolume(pvcKey);
    await waits(new Instance(db, 'db-0'), 'NoData', 'will not start empty');
    await expect(db.query('select 1')).rejects.toThrow();
  });
});
