import { limitCaches } from '../../../controller/cache-limits';
import { FEATURES, registerClusters } from '../../../controller/cluster';
import type { ClusterFeature } from '../../../controller/cluster/model/feature';
import { Manager } from '../../../controller/runtime';
import { createLogger } from '../../../controller/runtime/log';
import type { KubeClient } from '../../../kube/client';
import { ConfigMap, Namespace, PersistentVolumeClaim, Pod, Service, StatefulSet } from '../../../kube/resources';
import { findCondition } from '../../../lib/api/schema/conditions';
import { POD_NAME_LABEL } from '../../../lib/api/wire/instance';
import { waitFor } from '../../../sandbox/wait';
import { ControlPlane } from '../../fleet/control-plane';
import { Clusters, declareCluster } from '../../fleet/members';
import { createNodes, runInstances } from '../../snapshots/running';
import { settings } from './fixtures';

const namespace = 'team';
const key = { namespace, name: 'db' };
const readWriteKey = { namespace, name: 'db-rw' };

/** The hook that throws, as `feature.hook`. */
let broken: string | undefined;
/** The hooks of the real features, including the hooks that `setup` returns. */
const hooks: string[] = [];
const forgotten: string[] = [];

function makeBreakable<T extends object>(name: string, owner: T): T {
  const members = Object.entries(owner).map(([hook, member]: [string, unknown]) => {
    if (typeof member !== 'function') return [hook, member];
    if (hook === 'setup') return [hook, (context: unknown) => makeBreakable(name, member(context))];
    hooks.push(`${name}.${hook}`);
    const breakable = (...args: unknown[]): unknown => {
      if (hook === 'forget') forgotten.push(name);
      if (broken === `${name}.${hook}`) throw new Error('Broken.');
      return member(...args);
    };
    return [hook, breakable];
  });
  return Object.fromEntries(members);
}

async function until(what: string, isDone: () => Promise<unknown>): Promise<void> {
  await waitFor(what, async () => expect(await isDone()).toBeTruthy(), { intervalMs: 50 });
}

/** Reads everything that must stay unchanged when a feature fails. */
async function readProtected(admin: KubeClient, feature: ClusterFeature) {
  const { status } = (await admin.get(Clusters, key))!;
  const objects = [
    ...(await admin.list(Pod, { namespace })),
    ...(await admin.list(PersistentVolumeClaim, { namespace })),
  ];
  return {
    statefulSet: (await admin.get(StatefulSet, key))!.spec,
    config: (await admin.list(ConfigMap, { namespace })).map(({ data }) => data),
    objects: objects.map(({ metadata }) => [metadata.uid, metadata.deletionTimestamp]),
    image: status!.image,
    fields: feature.statusFields?.map((field) => status![field]),
    conditions: feature.conditionTypes?.map((type) => findCondition(status!.conditions, type)),
  };
}

async function untilCondition(admin: KubeClient, type: string, reason: string, text = ''): Promise<void> {
  const check = async (): Promise<void> => {
    const condition = findCondition((await admin.get(Clusters, key))?.status?.conditions, type);
    expect(condition).toMatchObject({ reason, message: expect.stringContaining(text) });
  };
  await waitFor(`the condition ${type}`, check, { intervalMs: 50 });
}

/** Breaks one hook, lets `disturb` cause a run, and repairs the hook again. */
async function checkHook(admin: KubeClient, id: string, disturb: () => Promise<unknown>): Promise<void> {
  const [name, hook] = id.split('.');
  const feature = FEATURES.find((each) => each.name === name)!;
  const before = await readProtected(admin, feature);
  broken = id;
  await disturb();
  await untilCondition(
    admin,
    'ReconciliationFailed',
    'FeatureFailed',
    `The ${hook} hook of the feature ${name} failed`,
  );
  expect({ id, ...(await readProtected(admin, feature)) }).toEqual({ id, ...before });
  // Nothing changes in Kubernetes, so only a retry can clear the condition.
  broken = undefined;
  await untilCondition(admin, 'ReconciliationFailed', 'Reconciled');
}

async function checkEveryHook(admin: KubeClient): Promise<void> {
  const untilRouted = () =>
    until('the read-write Service to lead to the primary', async () => {
      return (await admin.get(Service, readWriteKey))?.spec?.selector?.[POD_NAME_LABEL] === 'db-0';
    });
  const select = (pattern: RegExp): string[] => hooks.filter((id) => pattern.test(id));
  await until('the StatefulSet', () => admin.get(StatefulSet, key));
  await runInstances(admin, namespace);
  await untilCondition(admin, 'Ready', 'PrimaryServing');
  await untilCondition(admin, 'Progressing', 'Settled');

  for (const id of select(/\.(?!pausedConfig|forget)/)) {
    await checkHook(admin, id, () => admin.delete(Service, readWriteKey).then(untilRouted));
  }

  await admin.patch(Clusters, key, { spec: { paused: true } });
  await untilCondition(admin, 'Paused', 'Paused');
  for (const id of select(/\.pausedConfig/)) {
    await checkHook(admin, id, () => admin.patch(Clusters, key, { metadata: { annotations: { poke: id } } }));
  }

  const forgetting = select(/\.forget/);
  for (const [index, id] of forgetting.entries()) {
    const { metadata } = await admin.create(Clusters, declareCluster(namespace, `gone${index}`, { paused: true }));
    await until('its status', async () => (await admin.get(Clusters, metadata))?.status);
    broken = id;
    forgotten.length = 0;
    await admin.delete(Clusters, metadata);
    await until('a second try', () => Promise.resolve(forgotten.length >= 2 * forgetting.length));
    expect(new Set(forgotten).size).toBe(forgetting.length);
  }
}

test('a hook that throws is reported and tried again, the core goes on, and no pod, PVC or state is lost', async () => {
  await ControlPlane.during(async ({ admin }) => {
    await createNodes(admin, 3);
    await admin.create(Namespace, { metadata: { name: namespace } });
    await admin.create(
      Clusters,
      declareCluster(namespace, 'db', {
        instances: 3,
        backup: { destination: 's3://backups/db' },
        pooler: {},
        indexAdvisor: { mode: 'Recommend' },
        maintenance: { predictive: true },
        monitoring: { enabled: true, exporterImage: 'exporter:1' },
        security: { audit: { enabled: true } },
      }),
    );
    const manager = new Manager({ client: admin, log: createLogger('silent') });
    const features = FEATURES.map((feature) => makeBreakable(feature.name, feature));
    registerClusters(manager, settings, limitCaches(manager), features);
    const stop = new AbortController();
    const running = manager.run(stop.signal);
    try {
      await checkEveryHook(admin);
    } finally {
      stop.abort();
      await running;
    }
  });
  expect(new Set(hooks.map((id) => id.split('.')[0])).size).toBe(FEATURES.length);
}, 600_000);
