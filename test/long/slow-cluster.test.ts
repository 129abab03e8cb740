import { readdirSync, statSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { LeaderElection } from '../../controller/runtime/leader-election';
import { createLogger } from '../../controller/runtime/log';
import { Event, Lease, Pod, Service } from '../../kube/resources';
import { findCondition } from '../../lib/api/schema/conditions';
import { STATUS_PORT } from '../../lib/api/wire/instance';
import { startWorkload, type Workload } from '../chaos/workload';
import { client } from '../support/client';
import { expectNoCommitLost } from '../support/commits';
import { Database } from '../support/database';
import { listEventMessages } from '../support/events';
import { eventually } from '../support/eventually';
import { between, faults } from '../support/faults';
import { delayWrites, failUpdates, type Hold } from '../support/held-writes';
import { Instance, POSTMASTER, signalAll, untilHealthy, untilPrimaryReplaced } from '../support/instances';
import { kubectl } from '../support/kubectl';
import { useNamespace } from '../support/namespaces';
import { describeSandboxOnly, isolatedOnly } from '../support/sandbox-only';

jest.setTimeout(600_000);

const namespace = useNamespace('slow');
const PATIENCE = { timeoutMs: 240_000, intervalMs: 500 };

let db: Database;
let hold: Hold | undefined;
let workload: Workload | undefined;

async function create(name: string, spec: Parameters<Database['create']>[0]): Promise<void> {
  db = new Database(namespace, name);
  await db.declare({ deletionPolicy: 'Delete', ...spec });
  await db.settled(PATIENCE);
}

function untilConditionIsGone(type: string): Promise<void> {
  return eventually(
    async () => expect(findCondition((await db.get()).status?.conditions, type)).toBeUndefined(),
    PATIENCE,
  );
}

afterEach(async () => {
  await hold?.release();
  await workload?.stop();
  hold = undefined;
  workload = undefined;
});

describeSandboxOnly('a database', () => {
  afterEach(() => db.remove());

  test('fails over while each write takes the API server three seconds', async () => {
    await create('slow-api', { instances: 3 });
    workload = await startWorkload(db);
    const { primary } = await untilHealthy(db);
    hold = await delayWrites([Lease, Service, Pod, Event], namespace, 3);

    await primary.signal(POSTMASTER, 'SIGKILL');
    const next = await untilPrimaryReplaced(primary);
    await eventually(() => db.query('create table if not exists reopened ()'), PATIENCE);
    await eventually(async () => {
      expect(await listEventMessages(db, 'FailoverDone')).not.toEqual([]);
      expect((await db.get()).status).toMatchObject({ primary: next.name, readyInstances: 3 });
    }, PATIENCE);
    await expectNoCommitLost(workload!);
  });

  test('says so when writes of its Lease keep failing, and recovers when they pass', async () => {
    await create('refused', { instances: 1 });
    const { primary } = await untilHealthy(db);
    hold = await failUpdates(Lease, namespace);

    await primary.signal(POSTMASTER, 'SIGKILL');
    const { message } = await db.condition('ApiServerUnreachable', { status: 'True', reason: 'LeaseWriteFailing' });
    expect(message).toMatch(/^refused-0 keeps failing to write the Lease: .*failed calling webhook/);
    expect(await kubectl(['logs', '-n', namespace, primary.name, '-c', 'postgresql'])).toContain(
      'Could not write the Lease',
    );

    await hold.release();
    await untilHealthy(db);
    await untilConditionIsGone('ApiServerUnreachable');
  });

  test('widens its timeout when one primary after another stalls, and narrows it again', async () => {
    await create('stalling', { instances: 3 });
    workload = await startWorkload(db);
    for (let stalls = 0; stalls < 2; stalls++) {
      const { primary } = await untilHealthy(db);
      const stalled = await primary.signal(/./, 'SIGSTOP');
      await untilPrimaryReplaced(primary).finally(() => signalAll(stalled, 'SIGCONT'));
    }
    const { failoverTimeoutMs = 0 } = await db.record();
    expect(failoverTimeoutMs).toBeGreaterThanOrEqual(8000);
    const { message } = await db.condition('FailoverTimeoutWidened', { status: 'True' });
    expect(message).toMatch(/so it is \d+s for now/);
    await eventually(async () => expect(await listEventMessages(db, 'FailoverTimeoutWidened')).not.toEqual([]));

    // A stall that would have deposed it before now passes.
    const { primary, term } = await untilHealthy(db);
    const stalled = await primary.signal(/./, 'SIGSTOP');
    await sleep(5000).finally(() => signalAll(stalled, 'SIGCONT'));
    expect((await untilHealthy(db)).term).toBe(term);
    await expectNoCommitLost(workload!);

    await untilConditionIsGone('FailoverTimeoutWidened');
    expect(await db.record()).toMatchObject({ term, failoverTimeoutMs: 4000 });
    await eventually(async () => expect(await listEventMessages(db, 'FailoverTimeoutNarrowed')).not.toEqual([]));
  });

  test('keeps what a standby has copied when its primary begins a new term', async () => {
    await create('copying', { instances: 1 });
    await db.query('create table big as select i, repeat(md5(i::text), 30) as v from generate_series(1, 150000) i');
    const { primary, term } = await untilHealthy(db);
    const standby = new Instance(db, 'copying-1');
    await db.change({ instances: 2 });

    // The sender is what is stopped, so that the copy breaks when the primary does.
    const base = await eventually(async () => path.join(await standby.volumeFolder(), 'pgdata', 'base'));
    await eventually(() => expect(readdirSync(base).length).toBeGreaterThan(0), { ...PATIENCE, intervalMs: 2 });
    await primary.signal(/^postgres: .*walsender/, 'SIGSTOP');
    const { birthtimeMs, ino } = statSync(base);
    expect((await standby.report()).state).toBe('Copying');
    await primary.signal(/^\S*postgres( -D |: )/, 'SIGKILL');

    const after = await untilHealthy(db, PATIENCE.timeoutMs);
    expect([after.primary.name, after.term > term]).toEqual([primary.name, true]);
    expect(statSync(base)).toMatchObject({ birthtimeMs, ino });
    const log = await kubectl(['logs', '-n', namespace, standby.name, '-c', 'postgresql']);
    expect(log).toContain('Resumed an interrupted copy');
    const digest = 'select count(*), sum(hashtext(v)) from big';
    expect(await db.query(digest, { pod: standby.name })).toEqual(await db.query(digest));
  });

  isolatedOnly('raises a condition and a metric while its agent is cut off from the API server', async () => {
    await create('cut-off', { instances: 1 });
    const { primary } = await untilHealthy(db);
    const { host } = await db.address({ pod: primary.name });
    const metrics = async (): Promise<string> =>
      (await fetch(`http://${isIPv6(host) ? `[${host}]` : host}:${STATUS_PORT}/metrics`)).text();
    expect(await metrics()).toContain('howdah_api_server_reachable 1');

    await faults().cut(...between(primary.key, 'api'));
    try {
      await eventually(async () => expect(await metrics()).toContain('howdah_api_server_reachable 0'), PATIENCE);
      const { message } = await db.condition('ApiServerUnreachable', { status: 'True', reason: 'AgentCutOff' });
      expect(message).toMatch(/^cut-off-0 cannot reach the API server.*apiServerRanges/);
      await eventually(async () => expect(await listEventMessages(db, 'ApiServerUnreachable')).toEqual([message]));
      await db.query('create table served ()');
    } finally {
      await faults().heal();
    }
    await untilConditionIsGone('ApiServerUnreachable');
  });
});

describeSandboxOnly("a controller's leader", () => {
  test('keeps its Lease while each renewal takes the API server three seconds', async () => {
    const lease = { namespace, name: 'leader' };
    const election = new LeaderElection(client, { lease, identity: 'us' }, createLogger('silent'));
    const stop = new AbortController();
    await election.acquire(stop.signal);
    hold = await delayWrites([Lease], namespace, 3);

    const renewals = new Set<string | undefined>();
    const renewing = eventually(async () => {
      renewals.add((await client.get(Lease, lease))?.spec?.renewTime);
      expect(renewals.size).toBeGreaterThan(5);
    });
    await Promise.all([election.hold(stop.signal), renewing.finally(() => stop.abort())]);
  });
});
