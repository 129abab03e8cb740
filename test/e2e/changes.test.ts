import { PersistentVolumeClaim, StatefulSet } from '../../kube/resources';
import type { Workload } from '../chaos/workload';
import { client } from '../support/client';
import { expectNoCommitLost, startWorkloadWithCommits } from '../support/commits';
import { Database } from '../support/database';
import { recordEvents } from '../support/events';
import { eventually } from '../support/eventually';
import { untilHealthy } from '../support/instances';
import { useNamespace } from '../support/namespaces';
import { closedWindow, openWindow, podUids, queryEachInstance, startTimes } from '../support/rollouts';
import { describeSandboxOnly } from '../support/sandbox-only';

const db = new Database(useNamespace('changes'), 'db');

describeSandboxOnly('changes to a cluster under writing clients', () => {
  let workload: Workload;

  beforeAll(async () => {
    await db.create({
      instances: 3,
      version: '14.5',
      maintenance: { window: closedWindow() },
      deletionPolicy: 'Delete',
    });
  });
  beforeEach(async () => {
    await db.change({ hibernated: null });
    await db.settled();
    workload = await startWorkloadWithCommits(db);
  });
  afterEach(() => workload?.stop());
  afterAll(() => db.remove());

  /** Outside the window, a reload and larger volumes take effect, and the rest waits. */
  async function changeOutsideWindow(): Promise<void> {
    const before = await Promise.all([startTimes(db), podUids(db)]);
    const text = `it's "text"; \\ # and\nfsync = 'off'`;
    await db.change({
      version: '14',
      storage: { size: '2Gi' },
      resources: { requests: { memory: '512Mi' } },
      parameters: { 'my.note': text, max_connections: 150 },
    });
    const { status } = await db.settled();
    await db.condition('ChangesPending', { status: 'True', reason: 'OutsideMaintenanceWindow' });
    expect(status?.pendingRestart).toMatchObject({
      instances: ['db-0', 'db-1', 'db-2'],
      changes: [expect.stringMatching(/postgres:14-bookworm$/), 'spec.resources', 'max_connections'],
    });
    expect(Date.parse(status!.pendingRestart!.notBefore!)).toBeGreaterThan(Date.now());
    expect(await queryEachInstance(db, 'show my.note')).toEqual([text, text, text]);
    expect(await queryEachInstance(db, 'show fsync')).toEqual(['on', 'on', 'on']);

    const claims = await client.list(PersistentVolumeClaim, { namespace: db.namespace });
    const template = (await client.get(StatefulSet, db.key))?.spec?.volumeClaimTemplates?.[0];
    expect(claims.map((claim) => claim.status?.capacity?.storage)).toEqual(['2Gi', '2Gi', '2Gi']);
    expect([template?.spec?.resources?.requests?.storage, status?.storageSize]).toEqual(['2Gi', '2Gi']);
    expect(await Promise.all([startTimes(db), podUids(db)])).toEqual(before);
  }

  /** In the window, the minor version, memory and setting roll through the standbys, then one switchover. */
  async function rollOutInWindow(): Promise<void> {
    const { primary, standbys, term } = await untilHealthy(db);
    const newEvents = await recordEvents(db);
    await db.change({ maintenance: { window: openWindow() } });
    const { status } = await db.settled({ timeoutMs: 240_000 });
    expect([status?.term, status?.pendingRestart]).toEqual([term + 1, undefined]);
    expect(await queryEachInstance(db, `select current_setting('server_version_num')::int > 140005`)).toEqual([
      true,
      true,
      true,
    ]);
    expect(await queryEachInstance(db, 'show shared_buffers')).toEqual(['128MB', '128MB', '128MB']);
    expect(await queryEachInstance(db, 'show max_connections')).toEqual(['150', '150', '150']);
    const started = await startTimes(db);
    const order = [...standbys, primary].map(({ name }) => started[Number(name.at(-1))]!);
    expect(order).toEqual(order.toSorted());
    await eventually(async () => expect(await newEvents('SwitchoverDone')).toHaveLength(1));
  }

  test('what needs a restart waits for the window, and then rolls out with every commit kept', async () => {
    await changeOutsideWindow();
    await rollOutInWindow();
    await expectNoCommitLost(workload);
  }, 600_000);

  test('it hibernates, and wakes with every commit that was acknowledged', async () => {
    await db.change({ hibernated: true });
    await db.condition('Ready', { reason: 'Hibernated' });
    expect([(await db.get()).status?.phase, await db.pods()]).toEqual(['Succeeded', []]);
    await db.change({ hibernated: null });
    await db.settled();
    await expectNoCommitLost(workload);
  });
});
