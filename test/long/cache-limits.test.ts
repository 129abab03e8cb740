import type { Resource } from '../../kube/objects';
import { ConfigMap, PersistentVolumeClaim, Pod, Secret, StatefulSet } from '../../kube/resources';
import { backupKind, type BackupRequest } from '../../lib/api/v1/backup';
import { BACKUP_KEY_LABEL } from '../../lib/api/v1/cluster/backup';
import { CLUSTER_LABEL, DEFAULT_PLATFORM_NAMESPACE, MANAGED_LABELS } from '../../lib/api/v1/names';
import { client } from '../support/client';
import { Database } from '../support/database';
import { eventually } from '../support/eventually';
import { kubectl } from '../support/kubectl';
import { useNamespace } from '../support/namespaces';
import { describeSandboxOnly } from '../support/sandbox-only';

// No pod of these clusters ever starts, which keeps them cheap.
const NOWHERE = { scheduling: { nodeSelector: { 'example.com/pool': 'none' } } };
const COUNT = 40;

const Requests: Resource<BackupRequest> = backupKind;

/** The most objects of that kind that a replica of the controller holds. */
async function cached({ kind }: Resource): Promise<number> {
  const labelSelector = 'app.kubernetes.io/name=howdah-controller';
  const pods = await client.list(Pod, { namespace: DEFAULT_PLATFORM_NAMESPACE, labelSelector });
  const counts = pods
    .filter(({ metadata }) => !metadata.deletionTimestamp)
    .map(async ({ status }) => {
      const metrics = await (await fetch(`http://${status!.podIP}:8080/metrics`)).text();
      return Number(new RegExp(`^howdah_cache_objects\\{kind="${kind}"\\} (\\d+)`, 'm').exec(metrics)![1]);
    });
  expect(counts).not.toEqual([]);
  return Math.max(...(await Promise.all(counts)));
}

async function createLarge(namespace: string, annotations?: Record<string, string>): Promise<void> {
  const data = { text: 'x'.repeat(1_000_000) };
  for (let n = 0; n < COUNT; n++) {
    const metadata = { name: `large-${n}`, namespace, labels: { ...MANAGED_LABELS, large: 'yes' }, annotations };
    await client.create(ConfigMap, { metadata, data });
  }
}

/** Shows that the controller has caught up with the ConfigMaps, and still keeps this database's. */
async function expectReconciled(db: Database): Promise<void> {
  const key = { name: `${db.name}.instance`, namespace: db.namespace };
  await eventually(async () => expect(await client.delete(ConfigMap, key)).toBe(true));
  await eventually(async () => expect(await client.get(ConfigMap, key)).toBeDefined());
  await db.condition('ReconciliationFailed', { status: 'False' });
}

describeSandboxOnly("large ConfigMaps with Howdah's label", () => {
  const [labelled, marked, neighbour] = [useNamespace('labelled'), useNamespace('marked'), useNamespace('neighbour')];

  test('are not held, and are listed in smaller pages', async () => {
    const db = new Database(labelled, 'db');
    await db.declare(NOWHERE);
    await expectReconciled(db);
    const before = await cached(ConfigMap);
    await createLarge(labelled);
    await expectReconciled(db);
    expect(await cached(ConfigMap)).toBeLessThanOrEqual(before);

    const pages: number[] = [];
    for await (const { items } of client.pages(ConfigMap, { namespace: labelled, labelSelector: 'large' })) {
      pages.push(items.length);
    }
    expect(pages.reduce((sum, length) => sum + length)).toBe(COUNT);
    expect(Math.max(...pages)).toBeLessThanOrEqual(8);
    await db.remove();
  });

  test("that claim to be a database's are held up to a limit, which holds up only their namespace, until they go", async () => {
    const [db, other] = [new Database(marked, 'db'), new Database(neighbour, 'db')];
    await Promise.all([db.declare(NOWHERE), other.declare(NOWHERE)]);
    await Promise.all([expectReconciled(db), expectReconciled(other)]);
    const before = await cached(ConfigMap);
    await createLarge(marked, { 'platform.example.com/owner': `PostgreSQLCluster/${marked}/db` });
    await db.change({ instances: 2 });
    await db.condition('Degraded', { status: 'True', reason: 'TooManyObjects' });
    await expectReconciled(other);
    expect((await cached(ConfigMap)) - before).toBeLessThanOrEqual(18);
    expect((await client.get(StatefulSet, db.key))?.spec?.replicas).toBe(1);

    await kubectl(['delete', 'configmaps', '-n', marked, '-l', 'large', '--wait=false']);
    await db.condition('ReconciliationFailed', { status: 'False' });
    expect((await client.get(StatefulSet, db.key))?.spec?.replicas).toBe(2);
    await Promise.all([db.remove(), other.remove()]);
  });
});

describeSandboxOnly('objects that matter without an owner', () => {
  const claim = { accessModes: ['ReadWriteOnce'], storageClassName: '', resources: { requests: { storage: '1Gi' } } };
  // The API server allows 256 KiB of annotations. A namespace with one database has room for 75 such objects.
  const annotations = { text: 'x'.repeat(250_000) };

  describe.each<[string, Resource, object, object]>([
    ["Secrets with a backup key's label", Secret, { [BACKUP_KEY_LABEL]: 'absent' }, {}],
    ["claims with a database's label", PersistentVolumeClaim, { [CLUSTER_LABEL]: 'absent' }, { spec: claim }],
    ['open requests for a backup', Requests, {}, { spec: { cluster: 'absent' } }],
  ])('%s', (_, resource, labels, rest) => {
    const namespace = useNamespace('ownerless');

    test('are held up to the limit of their namespace', async () => {
      const db = new Database(namespace, 'db');
      await db.declare(NOWHERE);
      await expectReconciled(db);
      const before = await cached(resource);
      for (let n = 0; n < 100; n++) {
        const metadata = { name: `large-${n}`, namespace, labels: { ...MANAGED_LABELS, ...labels }, annotations };
        await client.create(resource, { metadata, ...rest });
      }
      await db.condition('Degraded', { status: 'True', reason: 'TooManyObjects' });
      expect((await cached(resource)) - before).toBeLessThanOrEqual(76);
      for (let n = 0; n < 100; n++) await client.delete(resource, { name: `large-${n}`, namespace });
      await db.remove();
    });
  });

  describe('a request for a backup', () => {
    const key = { name: 'once', namespace: useNamespace('finished') };

    test('is held only until it has finished', async () => {
      const before = await cached(Requests);
      await client.create(Requests, { metadata: key, spec: { cluster: 'absent' } });
      await eventually(async () => expect((await client.get(Requests, key))?.status?.phase).toBe('Pending'));
      expect(await cached(Requests)).toBe(before + 1);
      await client.patch(Requests, key, { status: { phase: 'Failed' } }, { subresource: 'status' });
      await eventually(async () => expect(await cached(Requests)).toBe(before));
    });
  });
});
