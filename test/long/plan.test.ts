import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { stringify } from 'yaml';
import type { Plan } from '../../cli/commands/plan/compare';
import { PersistentVolumeClaim } from '../../kube/resources';
import type { Effect } from '../../lib/api/derive/changes/effects';
import { parseQuantity } from '../../lib/api/schema/quantity';
import type { ClusterSpec } from '../../lib/api/v1/cluster/kind';
import { listRepositories, specWithBackups, untilBackupStatus } from '../support/backups';
import { client } from '../support/client';
import { Clusters, Database } from '../support/database';
import { eventually } from '../support/eventually';
import { runHowdah } from '../support/howdah';
import { kubectl } from '../support/kubectl';
import { useNamespace } from '../support/namespaces';
import { openWindow, queryEachInstance, startTimes } from '../support/rollouts';
import { describeSandboxOnly } from '../support/sandbox-only';
import { giveStoreCredentials } from '../support/store';
import { buildClusterManifest } from '../support/tenants';
import { untilPodsRunMajor, untilUpgradeStatus, UPGRADE_WAIT } from '../support/upgrades';

const namespace = useNamespace('plan');
const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'howdah-plan-'));
const [merged, proposed] = [path.join(folder, 'merged.yaml'), path.join(folder, 'proposed.yaml')];
const db = new Database(namespace, 'db');

let spec: Partial<ClusterSpec> = specWithBackups(
  {},
  {
    instances: 2,
    version: '14',
    resources: { requests: { cpu: '50m', memory: '256Mi' } },
    // A busy machine must not pass for a dead primary, whose restart no plan could foresee.
    highAvailability: { synchronousReplication: true, failoverTimeout: '15s' },
  },
);

/** Plans the change from what was last merged to these databases. */
async function propose(databases: Record<string, Partial<ClusterSpec>>): Promise<Plan> {
  const objects = Object.entries(databases).map(([name, each]) => buildClusterManifest(namespace, name, each));
  fs.writeFileSync(proposed, objects.map((each) => stringify(each, { version: '1.1' })).join('---\n'));
  const { code, stdout, stderr } = await runHowdah(['plan', merged, proposed, '-o', 'json']);
  expect(stderr).toBe('');
  const plan: Plan = JSON.parse(stdout);
  expect(code).toBe(plan.safe ? 0 : 2);
  return plan;
}

/** Applies the very file that was planned, and prunes what it lacks. */
async function merge(): Promise<void> {
  const text = fs.readFileSync(proposed, 'utf8');
  const kept = text ? await kubectl(['apply', '--server-side', '-f', proposed, '-o', 'name']) : '';
  for (const { metadata } of await client.list(Clusters, { namespace })) {
    if (!kept.includes(`/${metadata.name}\n`)) await new Database(namespace, metadata.name).remove();
  }
  fs.writeFileSync(merged, text);
}

const listWarnings = ({ resources }: Plan): string[] =>
  resources.flatMap(({ warnings }) => warnings.map(({ code }) => code)).filter((code) => code !== 'Check');

const claims = (): Promise<PersistentVolumeClaim[]> => client.list(PersistentVolumeClaim, { namespace });

/** What can be seen of the database without asking the controller. */
async function observe() {
  return {
    systemIdentifier: await queryEachInstance(db, 'select system_identifier from pg_control_system()'),
    started: await startTimes(db),
    state: {
      settings: await db.query('select name, setting from pg_settings order by 1'),
      roles: await db.query('select rolname from pg_roles order by 1'),
      sizes: (await claims()).map(({ status }) => status?.capacity?.storage),
    },
  };
}

type Observation = Awaited<ReturnType<typeof observe>>;

function effectBetween(before: Observation, after: Observation): Effect | 'A restart of only some' {
  // pg_upgrade makes a new system identifier. That needs a stopped primary, which no standby can follow.
  if (before.systemIdentifier[0] !== after.systemIdentifier[0]) return 'Downtime';
  const restarted = after.started.filter((time) => !before.started.includes(time));
  if (restarted.length > 0)
    return restarted.length === after.started.length ? 'RollingRestart' : 'A restart of only some';
  return isDeepStrictEqual(before.state, after.state) ? 'Nothing' : 'Reload';
}

// Each test changes fields of its own, on top of whatever has been merged so far.
describeSandboxOnly('what howdah plan predicts is what happens', () => {
  /** A change starts from the last one's observation, if that got so far, so that a late restart is not missed. */
  let seen: Observation | undefined;

  async function change(patch: Partial<ClusterSpec>, done?: () => Promise<unknown>): Promise<[Plan, string]> {
    const before = seen!;
    seen = undefined;
    const next = { ...spec, ...patch };
    if (patch.parameters) next.parameters = { ...spec.parameters, ...patch.parameters };
    const plan = await propose({ db: next });
    await merge();
    spec = next;
    await done?.();
    await db.settled(UPGRADE_WAIT);
    seen = await observe();
    return [plan, effectBetween(before, seen)];
  }

  beforeAll(async () => {
    await giveStoreCredentials(namespace);
    fs.writeFileSync(merged, '');
    await propose({ db: spec });
    await merge();
    await db.settled(UPGRADE_WAIT);
    await db.query('create table orders as select 42 as id');
    await untilBackupStatus(db, {}, UPGRADE_WAIT);
    seen = await observe();
  }, 900_000);
  beforeEach(async () => {
    if (seen) return;
    await propose({ db: spec });
    await merge();
    await db.settled(UPGRADE_WAIT);
    seen = await observe();
  }, 900_000);
  afterAll(() => fs.rmSync(folder, { recursive: true }));

  test('nothing, for the same amounts in other units', async () => {
    const size = `${parseQuantity(spec.storage?.size ?? '1Gi') / 2 ** 20}Mi`;
    const [plan, observed] = await change({
      resources: { requests: { cpu: '0.05', memory: '0.25Gi' } },
      storage: { size },
    });
    expect([plan.effect, observed]).toEqual(['Nothing', 'Nothing']);
  });

  test.each<[Effect, Partial<ClusterSpec>]>([
    ['Nothing', { maintenance: { window: openWindow() } }],
    ['Nothing', { parameters: { max_connections: 100 } }],
    ['Reload', { parameters: { work_mem: '9MB' } }],
    ['Reload', { storage: { size: '2Gi' } }],
    ['RollingRestart', { parameters: { wal_buffers: '4MB' } }],
    ['RollingRestart', { podMetadata: { labels: { team: 'billing' } } }],
  ])('%s, for %j', async (effect, patch) => {
    const [plan, observed] = await change(patch);
    expect([plan.effect, observed]).toEqual([effect, effect]);
  });

  test('a reload, for a new role', async () => {
    const [plan, observed] = await change({ roles: [{ name: 'reader' }] }, () =>
      db.condition('AccessApplied', { status: 'True' }),
    );
    expect([plan.effect, observed]).toEqual(['Reload', 'Reload']);
  });

  test.each<Partial<ClusterSpec>>([{ version: '13' }, { storage: { size: '768Mi' } }, { instances: 0 }])(
    'a refusal, of %j',
    async (patch) => {
      expect((await propose({ db: { ...spec, ...patch } })).effect).toBe('Refused');
      await expect(merge()).rejects.toThrow('is invalid');
    },
  );

  test('the end of synchronous replication, with no restart', async () => {
    const standbys = async (): Promise<string> =>
      (await db.query('show synchronous_standby_names'))[0].synchronous_standby_names;
    expect(await standbys()).not.toBe('');
    const [plan, observed] = await change({ highAvailability: { failoverTimeout: '15s' } }, () =>
      eventually(async () => expect(await standbys()).toBe('')),
    );
    expect([plan.effect, observed, listWarnings(plan)]).toEqual(['Reload', 'Reload', ['SynchronousReplicationOff']]);
  });

  test('the end of backups, which stay in the store', async () => {
    const { destination } = await untilBackupStatus(db);
    const stored = async (): Promise<string[]> =>
      (await listRepositories(destination)).flatMap(({ backups }) => backups);
    const before = await stored();
    expect(before).not.toEqual([]);
    const [plan, observed] = await change({ backup: undefined });
    expect([plan.effect, listWarnings(plan)]).toEqual(['DataRetained', ['BackupsOff']]);
    expect([plan.resources[0]?.changes[0]?.reason, observed]).toEqual([
      expect.stringContaining('restart one at a time'),
      'RollingRestart',
    ]);
    expect(await queryEachInstance(db, 'show archive_mode')).toEqual(['off', 'off']);
    expect(await stored()).toEqual(before);
  });

  test('an upgrade with downtime', async () => {
    const [plan, observed] = await change({ version: '15' }, async () => {
      await untilUpgradeStatus(db, { to: 15, stage: 'Completed' });
      await untilPodsRunMajor(db, 15);
    });
    expect([plan.effect, observed]).toEqual(['Downtime', 'Downtime']);
  }, 900_000);

  /** A rename leaves the application on an empty database, and the data is retained. */
  async function rename(): Promise<void> {
    seen = undefined;
    const lone = { instances: 1, highAvailability: { failoverTimeout: '15s' }, backup: undefined };
    const plan = await propose({ orders: { ...spec, ...lone, deletionPolicy: 'Delete' } });
    expect([plan.effect, listWarnings(plan)]).toEqual(['DataRetained', ['Renamed']]);
    await merge();
    const renamed = new Database(namespace, 'orders');
    await renamed.settled(UPGRADE_WAIT);
    await expect(renamed.query('table orders')).rejects.toThrow('does not exist');
  }

  /** Going back deletes the one that says Delete, and finds the retained data. */
  async function goBack(): Promise<void> {
    const { resources } = await propose({ db: spec });
    expect(resources).toMatchObject([
      { name: 'orders', effect: 'DataDeleted' },
      { name: 'db', changes: [{ reason: expect.stringContaining('retained data') }] },
    ]);
    await merge();
    await db.settled(UPGRADE_WAIT);
    expect(await db.query('table orders')).toEqual([{ id: 42 }]);
    await eventually(async () =>
      expect((await claims()).map(({ metadata }) => metadata.name)).toEqual(['data-db-0', 'data-db-1']),
    );
  }

  test('a rename retains the data, and going back finds it', async () => {
    await rename();
    await goBack();
  }, 600_000);
});
