import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Chart } from 'cdk8s';
import type { Client } from 'pg';
import { fetchAgentLoad } from '../../controller/cluster/features/autoscaling/readings';
import { readInstanceConfig } from '../../controller/cluster/model/observed';
import { ConfigMap, PersistentVolumeClaim } from '../../kube/resources';
import { PostgreSQLCluster, TenantNamespace } from '../../lib';
import { STATUS_PORT } from '../../lib/api/wire/instance';
import { instanceConfigName } from '../../lib/api/wire/instance-config';
import { CREATE_LEDGER, readLogin, readStoredIds, Writers } from '../chaos/writers';
import { GitOpsRepository } from '../support/argocd';
import { recordWrites } from '../support/audit';
import { client } from '../support/client';
import { Clusters, Database, preparePgbench } from '../support/database';
import { countEvents, listEventMessages } from '../support/events';
import { eventually } from '../support/eventually';
import { faults } from '../support/faults';
import { howdah, runHowdah } from '../support/howdah';
import { Instance, untilHealthy } from '../support/instances';
import { uniqueName, useNamespace } from '../support/namespaces';
import { closedWindow, killController } from '../support/rollouts';
import { describeSandboxOnly } from '../support/sandbox-only';
import { smallDatabase } from '../support/synth';
import { discardTenants } from '../support/tenants';

jest.setTimeout(400_000);

const PATIENCE = { timeoutMs: 180_000, intervalMs: 500 };
const COOLDOWNS = { scaleUpCooldown: '5s', scaleDownCooldown: '10s' };
/** Long enough for either cool-down to have passed. */
const COOLED_MS = 15_000;

function until(db: Database, reason: string, instances: number): Promise<void> {
  return eventually(async () => {
    const { status } = await db.get();
    expect(status?.conditions?.find(({ type }) => type === 'Autoscaling')).toMatchObject({ reason });
    expect(status?.autoscaling?.instances).toBe(instances);
    expect(await db.pods()).toHaveLength(instances);
  }, PATIENCE);
}

function untilClaims({ namespace }: Database, ...names: string[]): Promise<void> {
  return eventually(async () => {
    const claims = await client.list(PersistentVolumeClaim, { namespace });
    expect(claims.map(({ metadata }) => metadata.name)).toEqual(names);
  }, PATIENCE);
}

async function startWriters(db: Database): Promise<Writers> {
  await db.query(CREATE_LEDGER);
  const address = await db.address();
  return new Writers(await readLogin(db), [{ address: () => address, patienceMs: 30_000, pauseMs: 100 }]);
}

async function expectNoLostWrite(db: Database, writers: Writers): Promise<void> {
  await writers.nextCommit();
  await writers.stop();
  const stored = await readStoredIds((sql) => db.query(sql));
  expect(writers.acknowledgements.length).toBeGreaterThan(50);
  expect(writers.acknowledgements.filter(({ id }) => !stored.has(id))).toEqual([]);
}

describeSandboxOnly('three instances, through Git and Argo CD', () => {
  const repository = new GitOpsRepository();
  const namespace = uniqueName('scaled');
  const db = new Database(namespace, 'db');
  const added = new Instance(db, 'db-3');
  const running = new Set<ChildProcess>();
  let writers: Writers | undefined;
  let before: { quorum: unknown; term: number; generation?: number; sync?: string };

  async function facts(): Promise<typeof before> {
    const [{ quorum, term }, { metadata }] = await Promise.all([db.record(), db.get()]);
    const sync = (await repository.status(`team-${namespace}`))?.operationState?.startedAt;
    return { quorum, term, generation: metadata.generation, sync };
  }

  async function expectAsDeclared(): Promise<void> {
    await repository.refresh();
    await repository.untilStatus(`team-${namespace}`, { sync: { status: 'Synced' }, health: { status: 'Healthy' } });
    expect(await facts()).toEqual(before);
  }

  async function pgbench(route: 'rw' | 'ro', ...args: string[]): Promise<ChildProcess> {
    const { program, env } = await preparePgbench(db, route);
    const child = spawn(program, args, { env: { ...process.env, ...env }, stdio: 'ignore' });
    running.add(child.on('exit', () => running.delete(child)));
    return child;
  }

  /** So many clients that every standby gets one, at a rate that leaves the machine to other tests. */
  const read = () => pgbench('ro', '--select-only', '--no-vacuum', '--client=24', '--rate=240', '--time=900');
  const stopReading = () => Promise.all([...running].map((child) => (child.kill(), once(child, 'exit'))));

  beforeAll(async () => {
    await repository.commit('Add a database that scales', (app) => {
      new TenantNamespace(new Chart(app, 'tenants'), namespace, { quota: { pods: 4 } });
      new PostgreSQLCluster(new Chart(app, 'shop', { namespace }), 'db', {
        ...smallDatabase,
        instances: 3,
        resources: { requests: { cpu: '50m', memory: '256Mi' } },
        highAvailability: { failoverTimeout: '30s' },
        maintenance: { window: closedWindow() },
        autoscaling: { maxInstances: 5, targetReadsPerSecond: 10, ...COOLDOWNS },
      });
    });
    await db.settled({ timeoutMs: 300_000 });
    await untilHealthy(db);
    expect(await once(await pgbench('rw', '--initialize'), 'exit')).toEqual([0, null]);
    await repository.untilStatus(`team-${namespace}`, { operationState: { phase: 'Succeeded' } });
    for (const pod of ['db-1', 'db-2']) {
      const keys = "select from pg_indexes where indexname = 'pgbench_accounts_pkey'";
      await eventually(async () => expect(await db.query(keys, { pod })).toHaveLength(1));
    }
    before = await facts();
    writers = await startWriters(db);
  });

  afterAll(() => Promise.all([stopReading(), writers?.stop()]));
  afterAll(() => repository.remove());
  afterAll(() => discardTenants(namespace));

  /** The reads of pgbench add a replica, and neither the quorum nor the spec changes. */
  async function addReplica(): Promise<void> {
    await read();
    await eventually(async () => expect((await db.get()).status?.readyInstances).toBe(4), PATIENCE);
    expect(await db.query('select count(*)::int from pgbench_accounts', { pod: added.name })).toEqual([
      { count: 100_000 },
    ]);
    expect(await listEventMessages(db, 'AddingReplica')).toEqual([
      expect.stringMatching(/^Adding db-3: .* \(target 10\)/),
    ]);
    expect(before.quorum).toMatchObject({ k: 1 });
    await expectAsDeclared();
  }

  /** While the connections stay where they are, none is added and none removed. */
  async function holdWhileUneven(): Promise<void> {
    await until(db, 'LoadUneven', 4);
    await sleep(COOLED_MS);
    await until(db, 'LoadUneven', 4);
    expect(await listEventMessages(db, 'AutoscalingHeld')).not.toContainEqual(expect.stringMatching(/^QuotaExceeded/));
    expect((await runHowdah(['status', 'db', '-n', namespace])).stdout).toMatch(
      /Autoscaling:\n {2}Instances: 4, from 3 to 5\n.*\n {2}Last change, at .*: Adding db-3/,
    );
  }

  /** With every standby busy, the quota stops the scaling before a pod is requested. */
  async function stopAtQuota(): Promise<void> {
    await read();
    await until(db, 'QuotaExceeded', 4);
    await eventually(async () =>
      expect(await listEventMessages(db, 'AutoscalingHeld')).toContainEqual(
        expect.stringMatching(/^QuotaExceeded: .*pods in \S+ is limited to 4/),
      ),
    );
    expect(await listEventMessages(db, 'FailedCreate')).toEqual([]);
  }

  /** The replica outlasts a lost status and a killed controller. */
  async function loseStatusAndController(): Promise<void> {
    const { uid } = (await added.pod()).metadata;
    await killController();
    await client.patch(Clusters, db.key, [{ op: 'remove', path: '/status' }], { subresource: 'status' });
    await until(db, 'QuotaExceeded', 4);
    expect((await added.pod()).metadata).toEqual(expect.objectContaining({ uid }));
  }

  /** Idleness removes nothing while an instance does not answer. */
  async function holdWhileFrozen(): Promise<void> {
    await faults().freezeContainer(added.key);
    try {
      await stopReading();
      await until(db, 'MetricsMissing', 4);
      await sleep(COOLED_MS);
      await until(db, 'MetricsMissing', 4);
      await db.settled();
    } finally {
      await faults().thawContainer(added.key);
    }
  }

  /** Idleness removes the replica and its volume, with no flapping and no lost write. */
  async function removeReplica(): Promise<void> {
    await until(db, 'Steady', 3);
    await untilClaims(db, 'data-db-0', 'data-db-1', 'data-db-2');
    await expectNoLostWrite(db, writers!);
    await expectAsDeclared();
    const reasons = ['AddingReplica', 'ScaledUp', 'RemovingReplica', 'ScaledDown'];
    expect(await Promise.all(reasons.map((reason) => countEvents(db, reason)))).toEqual([1, 1, 1, 1]);
  }

  /** An idle cluster is sampled with no write to its status. */
  async function stayIdle(): Promise<void> {
    await db.settled();
    const writes = recordWrites();
    await sleep(COOLED_MS);
    const ofCluster = writes().filter((write) => write.namespace === namespace && write.resource === Clusters.plural);
    expect(ofCluster).toEqual([]);
  }

  test('a replica comes with the reads, outlasts faults, and goes with them', async () => {
    await addReplica();
    await holdWhileUneven();
    await stopAtQuota();
    await loseStatusAndController();
    await holdWhileFrozen();
    await removeReplica();
    await stayIdle();
  }, 1_200_000);
});

/** Gives a `describe` block one instance that may get a replica, and a way to keep sessions busy on it. */
function useLoneInstance(prefix: string) {
  const db = new Database(useNamespace(prefix), 'db');
  const sessions: Client[] = [];

  /** Leaves the statement running. */
  async function occupy(sql: string, overrides = {}): Promise<void> {
    const session = await db.connect('rw', { query_timeout: undefined, ...overrides });
    sessions.push(session);
    session.query(sql).catch(() => undefined);
  }

  async function release(): Promise<void> {
    await db.query(
      'select pg_terminate_backend(pid) from pg_stat_activity where usename = session_user and query like $$%pg_sleep(9%$$ and pid <> pg_backend_pid()',
    );
    await Promise.all(sessions.splice(0).map((session) => session.end()));
  }

  beforeAll(() =>
    db
      .declare({
        highAvailability: { failoverTimeout: '30s' },
        maintenance: { window: closedWindow() },
        autoscaling: { maxInstances: 2, ...COOLDOWNS },
      })
      .then(() => db.settled(PATIENCE)),
  );
  return { db, occupy, release };
}

describeSandboxOnly('a lone instance', () => {
  const { db, occupy, release } = useLoneInstance('measured');

  async function measure() {
    const { host } = await db.address({ pod: 'db-0' });
    const answer = await fetchAgentLoad(host, STATUS_PORT, `${db.namespace}/db-0`);
    if (answer.kind !== 'answered' || !answer.server) throw new Error(JSON.stringify(answer));
    return answer.server;
  }

  afterEach(release);

  test('the API server refuses a maximum below instances', async () => {
    await expect(db.change({ instances: 3 })).rejects.toThrow(/autoscaling.maxInstances.*at least spec.instances/);
  });

  test('only the reads of users count: no writer, no wait for a lock, and no session of the superuser', async () => {
    await db.query('create table held (n int); create table written (n int)');
    const own = new Instance(db, 'db-0').superuser('select pg_sleep(20)');
    await occupy('begin; lock held; insert into held values (1); select pg_sleep(900)');
    await eventually(async () =>
      expect(await db.query("select from pg_locks where relation = 'held'::regclass")).not.toEqual([]),
    );
    await occupy('select *, pg_sleep(900) from held');
    await occupy('select pg_sleep(900)', { application_name: 'howdah-agent' });
    await eventually(async () => expect((await measure()).activeConnections).toBe(1), { timeoutMs: 15_000 });
    await Promise.all([release(), own]);

    const first = await measure();
    const session = await db.connect();
    for (let n = 0; n < 300; n++) await session.query(n % 3 ? 'insert into written values (1)' : 'select 1');
    await session.end();
    await eventually(async () => {
      const { transactions, writes } = await measure();
      expect(writes - first.writes).toBeGreaterThanOrEqual(200);
      expect(transactions - first.transactions - (writes - first.writes)).toBeGreaterThanOrEqual(95);
      expect(transactions - first.transactions - (writes - first.writes)).toBeLessThan(150);
    });
    await until(db, 'Steady', 1);
  });
});

describeSandboxOnly('a lone instance under load', () => {
  const { db, occupy } = useLoneInstance('scaled-lone');
  let writers: Writers | undefined;

  afterAll(() => writers?.stop());

  /** Active connections above the default target add a replica, which does not take over by itself. */
  async function addReplica(): Promise<void> {
    writers = await startWriters(db);
    for (let n = 0; n < 3; n++) await occupy('select pg_sleep(900)');
    await until(db, 'ReadsOnPrimary', 2);
    expect(await db.query('select pg_is_in_recovery() as standby', 'ro')).toEqual([{ standby: true }]);
    expect((await db.get()).status?.endpoints?.replicas).toHaveLength(1);
    const config = await client.get(ConfigMap, { namespace: db.namespace, name: instanceConfigName(db.name) });
    expect(readInstanceConfig(config)).toMatchObject({ autoFailover: false, synchronous: false });
  }

  /** A primary on the added replica hands over in the window, and no write is lost. */
  async function handOverAndRemove(): Promise<void> {
    // The primary refuses until its next probe, 6 s on, has seen the new standby caught up.
    await eventually(() => howdah('switchover', db), { intervalMs: 2000 });
    await until(db, 'PrimaryOnAddedReplica', 2);
    await db.change({ maintenance: { window: null } });
    await until(db, 'Steady', 1);
    expect((await db.settled()).status?.primary).toBe('db-0');
    await untilClaims(db, 'data-db-0');
    await expectNoLostWrite(db, writers!);
    expect(new Set(writers!.acknowledgements.map(({ server }) => server)).size).toBe(2);
  }

  /** A replica comes a second time, takes part in a rollout, and goes when autoscaling is turned off. */
  async function addAgainAndTurnOff(): Promise<void> {
    await db.change({ autoscaling: { scaleDownCooldown: '60m' } });
    for (let n = 0; n < 3; n++) await occupy('select pg_sleep(900)');
    await until(db, 'ReadsOnPrimary', 2);
    writers = await startWriters(db);
    await db.change({ podMetadata: { labels: { rolled: 'yes' } } });
    await db.settled(PATIENCE);
    expect((await db.pods()).map(({ metadata }) => metadata.labels?.rolled)).toEqual(['yes', 'yes']);
    expect(await listEventMessages(db, 'AutoscalingHeld')).toContainEqual(expect.stringMatching(/^RolloutUnderWay/));

    await db.change({ autoscaling: null });
    await untilClaims(db, 'data-db-0');
    const { status } = await db.settled(PATIENCE);
    expect([status?.primary, status?.autoscaling]).toEqual(['db-0', undefined]);
    await expectNoLostWrite(db, writers);
  }

  test('a replica comes, leads and goes, and comes again until autoscaling is turned off', async () => {
    await until(db, 'Steady', 1);
    await addReplica();
    await handOverAndRemove();
    await addAgainAndTurnOff();
  }, 1_200_000);
});
