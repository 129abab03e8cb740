import { Node, Pod } from '../../kube/resources';
import { ROLE_LABEL } from '../../lib/api/wire/instance';
import { startWorkload, type Workload } from '../chaos/workload';
import { client } from '../support/client';
import { newFindingsFilter } from '../support/commits';
import { Database } from '../support/database';
import { listEventMessages, type NewEvents, recordEvents } from '../support/events';
import { eventually } from '../support/eventually';
import { between, faults } from '../support/faults';
import { howdah } from '../support/howdah';
import { type Instance, type Roles, untilHealthy, untilPrimaryReplaced } from '../support/instances';
import { kubectl } from '../support/kubectl';
import { useNamespace } from '../support/namespaces';
import { describeSandboxOnly, isolatedOnly } from '../support/sandbox-only';

const db = new Database(useNamespace('planned'), 'db');
let newEvents: NewEvents;

const listSlots = async (instance: Instance) =>
  (await instance.superuser('select slot_name from pg_replication_slots order by 1')).map(({ slot_name }) => slot_name);
const getSlotName = ({ name }: Instance) => `howdah_${name.slice(-1)}`;

/** Waits for three healthy instances. It sets their number again, because one test scales the cluster down. */
async function untilHealthyWithThree(): Promise<Roles> {
  await db.change({ instances: 3, highAvailability: null });
  return untilHealthy(db);
}

/**
 * Checks that the primary changed by a switchover and not by a failover, so no standby had to detect a failure first.
 */
async function expectSwitchover(from: Instance, why: string): Promise<void> {
  const next = await untilPrimaryReplaced(from);
  await eventually(async () => {
    expect(await newEvents('SwitchoverStarted')).toContain(`${from.name} hands over to ${next.name}: ${why}.`);
    expect(await listEventMessages(db, 'SwitchoverDone')).toContain(`${next.name} has taken over from ${from.name}.`);
  });
  expect(await newEvents('FailoverDone')).toEqual([]);
}

describeSandboxOnly('a cluster under writing clients', () => {
  const onlyNew = newFindingsFilter();
  let workload: Workload;

  beforeAll(async () => {
    // A fifth of the size, 51 MiB, is what a slot may keep.
    await db.create({ instances: 3, storage: { size: '256Mi' }, deletionPolicy: 'Delete' });
    workload = await startWorkload(db);
  });
  beforeEach(async () => {
    newEvents = await recordEvents(db);
  });
  afterEach(async () => {
    await faults().restoreAll();
    expect(onlyNew(await workload.check())).toEqual({ lost: [], rivalled: [] });
  });
  afterAll(async () => {
    const findings = await workload?.finish();
    await db.remove();
    expect(findings).toMatchObject({ lost: [], differing: [] });
  });

  test('every instance keeps a slot for each of the others', async () => {
    const { primary, standbys } = await untilHealthyWithThree();
    const all = [primary, ...standbys];
    for (const instance of all) {
      const expected = all.filter((other) => other !== instance).map(getSlotName);
      await eventually(async () => expect(await listSlots(instance)).toEqual(expected.sort()));
    }
  });

  test('after a switchover, no client of the read-write Service lands on the old primary as a standby', async () => {
    await untilHealthyWithThree();
    const old = (await db.query('select host(inet_server_addr())'))[0].host;
    const switched = howdah('switchover', db);
    let over = false;
    const end = () => (over = true);
    switched.then(end, end);
    const answers = new Set<string>();
    while (!over) {
      const rows = await db.query('select host(inet_server_addr()), pg_is_in_recovery() as standby').catch(() => []);
      for (const { host, standby } of rows)
        answers.add(`${host === old ? 'old' : 'new'} ${standby ? 'standby' : 'primary'}`);
    }
    await switched;
    expect(answers).toContain('old primary');
    expect(answers).not.toContain('old standby');
    await untilHealthy(db);
    for (const reason of ['FailoverDone', 'Rewinding']) expect(await newEvents(reason)).toEqual([]);
  });

  test("deleting the primary's pod switches over, and it comes back with no rewind", async () => {
    const { primary } = await untilHealthyWithThree();
    await client.delete(Pod, primary.key);
    await expectSwitchover(primary, 'its pod is ending');
    await untilHealthy(db);
    expect(await newEvents('Rewinding')).toEqual([]);
  });

  test("cordoning the primary's node switches over, and then its pod can be evicted", async () => {
    const { primary } = await untilHealthyWithThree();
    const name = await primary.node();
    await client.patch(Node, { name }, { spec: { unschedulable: true } });
    try {
      await expectSwitchover(primary, 'its node is being drained');
      const selector = `--pod-selector=database.company.com/cluster=db,statefulset.kubernetes.io/pod-name=${primary.name}`;
      expect(await kubectl(['drain', name, selector, '--delete-emptydir-data', '--timeout=60s'])).toContain('drained');
    } finally {
      await client.patch(Node, { name }, { spec: { unschedulable: false } });
    }
  });

  isolatedOnly('a standby that cannot stream leaves -ro, has its slot bounded, and is rebuilt', async () => {
    const { primary, standbys } = await untilHealthyWithThree();
    const [away, streaming] = standbys as [Instance, Instance];
    await faults().cut(...between(away.key, primary.key));
    await eventually(async () => {
      const { metadata, status } = await away.pod();
      expect(metadata.labels?.[ROLE_LABEL]).toBe('none');
      expect(status?.conditions).toContainEqual(expect.objectContaining({ type: 'Ready', status: 'False' }));
    });
    const { host } = await db.address({ pod: streaming.name });
    for (let connection = 0; connection < 4; connection++) {
      expect(await db.query('select host(inet_server_addr())', 'ro')).toEqual([{ host }]);
    }

    const [{ needed }] = await primary.superuser('select pg_walfile_name(pg_current_wal_lsn()) as needed');
    await eventually(async () => {
      await primary.superuser(`select pg_logical_emit_message(true, 'filler', 'x'), pg_switch_wal()`);
      await primary.superuser('checkpoint');
      expect(await primary.superuser(`select from pg_ls_waldir() where name = '${needed}'`)).toEqual([]);
    });

    await faults().heal();
    expect((await untilHealthy(db)).primary.name).toBe(primary.name);
    await eventually(async () =>
      expect(await newEvents('Copying')).toContainEqual(expect.stringMatching(/WAL that it needs is gone/)),
    );
  });

  test('a primary that is scaled away hands over first, and its slots are dropped', async () => {
    let { primary } = await untilHealthyWithThree();
    if (primary.name !== 'db-2') await howdah('switchover', db, '--to', 'db-2');
    ({ primary } = await untilHealthy(db));
    await db.change({ instances: 2, highAvailability: { synchronousReplication: true } });
    await expectSwitchover(primary, 'it is being scaled away');

    const left = await untilHealthy(db);
    await eventually(async () => expect(await listSlots(left.primary)).toEqual(left.standbys.map(getSlotName)));
    await eventually(async () => expect(await listSlots(left.standbys[0]!)).toEqual([getSlotName(left.primary)]));
  });

  test('a setting that PostgreSQL cannot start with is reported, and the earlier ones keep it running', async () => {
    const standby = (await untilHealthy(db)).standbys[0]!;
    // This passes PostgreSQL's check of the file, and fails only at the next start.
    await db.change({ parameters: { min_wal_size: '2MB' } });
    try {
      await eventually(async () =>
        expect((await standby.report()).generation).toBe((await db.get()).metadata.generation),
      );
      await howdah('restart', db, '--instance', standby.name);
      await db.condition('ReconciliationFailed', {
        status: 'True',
        message: expect.stringMatching(/cannot start.*min_wal_size/),
      });
    } finally {
      await db.change({ parameters: null });
      await db.settled();
    }
  });
});
