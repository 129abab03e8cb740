import { Pod } from '../../kube/resources';
import { getDatabasePort } from '../../lib/api/derive/instances';
import type { Workload } from '../chaos/workload';
import { client } from '../support/client';
import { expectNoCommitLost, startWorkloadWithCommits } from '../support/commits';
import { Database } from '../support/database';
import { eventually } from '../support/eventually';
import { faults } from '../support/faults';
import { untilHealthy } from '../support/instances';
import { useNamespace } from '../support/namespaces';
import { closedWindow, killController, podUids, queryEachInstance, startTimes } from '../support/rollouts';
import { describeSandboxOnly } from '../support/sandbox-only';

const db = new Database(useNamespace('rollout'), 'db');
const PATIENT = { timeoutMs: 280_000 };
const thrice = (value: unknown) => [value, value, value];

/** The instances whose value differs, which is a start time or a UID. */
const changed = (before: unknown[], after: unknown[]) =>
  after.flatMap((value, ordinal) => (value === before[ordinal] ? [] : [`db-${ordinal}`]));

async function startOrder(): Promise<string[]> {
  const times = await startTimes(db);
  return times.toSorted().map((time) => `db-${times.indexOf(time)}`);
}

/**
 * Takes back what would get in the way of the next test, which restarts nothing unless a test has failed half-way.
 * The memory and the limits on connections and locks stay, since each test moves them the same way from any value here.
 */
async function revertChanges(): Promise<void> {
  await db.change({
    paused: null,
    image: null,
    maintenance: null,
    networking: null,
    storage: { size: (await db.get()).status!.storageSize },
    parameters: { work_mem: null, wal_buffers: null, huge_pages: null, shared_memory_type: null },
  });
  await db.settled(PATIENT);
}

describeSandboxOnly('rolling restarts under writing clients', () => {
  let workload: Workload;

  beforeAll(async () => {
    // A busy machine must not pass for a dead primary, since the tests count elections.
    await db.declare({ instances: 3, highAvailability: { failoverTimeout: '15s' }, deletionPolicy: 'Delete' });
    await db.settled(PATIENT);
  });
  beforeEach(async () => {
    await revertChanges();
    workload = await startWorkloadWithCommits(db);
  });
  afterEach(() => expectNoCommitLost(workload));
  afterAll(() => db.remove());

  test('max_connections is raised on the standbys first, in their pods, across a killed controller', async () => {
    const [{ primary, standbys, term }, uids] = await Promise.all([untilHealthy(db), podUids(db)]);
    await db.change({ parameters: { max_connections: 140 } });
    await eventually(async () => expect((await db.get()).status?.pendingRestart).toBeDefined(), PATIENT);
    await killController();
    await db.settled(PATIENT);
    expect(await queryEachInstance(db, 'show max_connections')).toEqual(thrice('140'));
    expect(await startOrder()).toEqual([...standbys, primary].map(({ name }) => name));
    expect([(await db.record()).term, await podUids(db)]).toEqual([term + 1, uids]);
  });

  test('it is lowered on the primary first, also while another such setting is raised', async () => {
    const { primary, standbys, term } = await untilHealthy(db);
    await db.change({ parameters: { max_connections: 70, max_locks_per_transaction: 80 } });
    await db.settled(PATIENT);
    expect(await queryEachInstance(db, 'show max_connections')).toEqual(thrice('70'));
    expect(await queryEachInstance(db, 'show max_locks_per_transaction')).toEqual(thrice('80'));
    const [first, ...rest] = await startOrder();
    expect([first, rest.sort()]).toEqual([primary.name, standbys.map(({ name }) => name)]);
    expect(await untilHealthy(db)).toMatchObject({ primary, term: term + 1 });
  });

  test('a value that PostgreSQL refuses on reading reaches no instance, and the revert heals', async () => {
    const before = await startTimes(db);
    await db.change({ parameters: { work_mem: 'plenty', wal_buffers: '2MB' } });
    await db.condition('ReconciliationFailed', { status: 'True', message: expect.stringMatching(/work_mem.*plenty/) });
    await db.change({ parameters: { work_mem: null, wal_buffers: null } });
    await db.settled(PATIENT);
    expect(await startTimes(db)).toEqual(before);
  });

  test('one that it refuses only at its start stops at the first standby, and the revert heals', async () => {
    const [{ standbys }, before] = await Promise.all([untilHealthy(db), startTimes(db)]);
    await db.change({ parameters: { 'my.note': 'reloaded' } });
    await db.settled(PATIENT);
    await db.change({ parameters: { huge_pages: 'on', shared_memory_type: 'sysv' } });
    await eventually(() => db.condition('ChangesPending', { reason: 'RolloutStopped' }), PATIENT);
    await db.condition('ReconciliationFailed', {
      status: 'True',
      message: expect.stringMatching(/cannot start.*huge/),
    });
    await untilHealthy(db);
    expect(await queryEachInstance(db, 'show my.note')).toEqual(thrice('reloaded'));
    expect(changed(before, await startTimes(db))).toEqual([standbys[0]!.name]);

    await db.change({ parameters: { huge_pages: null, shared_memory_type: null } });
    await db.settled(PATIENT);
    await db.condition('ChangesPending', { status: 'False' });
    expect(changed(before, await startTimes(db))).toEqual([standbys[0]!.name]);
  });

  test.each([
    ['cannot be pulled', 'registry.example.com/no-such-image:1', /Image/],
    ['is of another major version', 'registry.example.com/postgresql:15', /VolumeUnreadable/],
  ])(
    'an image that %s stops at the first standby, and the revert heals outside the window too',
    async (_, image, state) => {
      const [{ standbys }, before] = await Promise.all([untilHealthy(db), podUids(db)]);
      await db.change({ image, maintenance: null });
      await eventually(() => db.condition('Progressing', { reason: expect.stringMatching(state) }), PATIENT);
      await workload.writers.nextCommit();
      await db.change({ image: null, maintenance: { window: closedWindow() } });
      await db.settled(PATIENT);
      expect(changed(before, await podUids(db))).toEqual([standbys[0]!.name]);
    },
  );

  /** A pod that is made again outside the window gets the new port, and still replicates. */
  async function remakeOnePod(): Promise<void> {
    await db.change({ networking: { port: 6543 }, maintenance: { window: closedWindow() } });
    await db.condition('ChangesPending', { reason: 'OutsideMaintenanceWindow' });
    const standby = (await untilHealthy(db)).standbys[1]!;
    await client.delete(Pod, standby.key);
    await eventually(async () => expect(getDatabasePort(await standby.pod())).toBe(6543), PATIENT);
    await db.settled(PATIENT);
    await db.query('create table moved ()');
    await eventually(async () =>
      expect(await queryEachInstance(db, 'select count(*)::int from moved')).toEqual(thrice(0)),
    );
    expect((await queryEachInstance(db, 'show port')).sort()).toEqual(['5432', '5432', '6543']);
  }

  /** The port rolls on when the window opens, across a killed controller and a killed agent. */
  async function openTheWindow(): Promise<void> {
    const { primary, standbys } = await untilHealthy(db);
    const before = await podUids(db);
    await db.change({ maintenance: null });
    await eventually(async () => expect(await podUids(db)).not.toEqual(before), PATIENT);
    await killController();
    await faults().killContainer(standbys[1]!.key);
    await db.settled(PATIENT);
    expect(await queryEachInstance(db, 'show port')).toEqual(thrice('6543'));
    expect(changed(before, await podUids(db))).toEqual([primary.name, standbys[0]!.name].sort());
    // The writers know only the first port.
    await db.change({ networking: null });
    await db.settled(PATIENT);
    await workload.writers.nextCommit();
  }

  test('a new port reaches a new pod outside the window, and the others once it opens', async () => {
    await remakeOnePod();
    await openTheWindow();
  }, 900_000);

  test("a primary's agent that is killed half-way costs a failover, and the rollout ends all the same", async () => {
    const [{ primary }, before] = await Promise.all([untilHealthy(db), podUids(db)]);
    await db.change({ resources: { requests: { memory: '512Mi' } } });
    await eventually(async () => expect(await podUids(db)).not.toEqual(before), PATIENT);
    await faults().killContainer(primary.key);
    await db.settled(PATIENT);
    expect(await queryEachInstance(db, 'show shared_buffers')).toEqual(thrice('128MB'));
  });

  test('a paused cluster takes no change', async () => {
    const before = await startTimes(db);
    await db.change({ paused: true, parameters: { work_mem: '9MB', wal_buffers: '2MB' }, storage: { size: '5Gi' } });
    await db.condition('Paused', { status: 'True' });
    await workload.writers.nextCommit();
    expect(await queryEachInstance(db, 'show work_mem')).toEqual(thrice('4MB'));
    await db.change({ paused: null, parameters: { wal_buffers: null }, storage: { size: '1Gi' } });
    expect((await db.settled(PATIENT)).status?.storageSize).toBe('1Gi');
    expect([await queryEachInstance(db, 'show work_mem'), await startTimes(db)]).toEqual([thrice('9MB'), before]);
  });
});
