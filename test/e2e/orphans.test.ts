import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { orphans } from '../../cli/commands/orphans';
import { Namespace, PersistentVolumeClaim, Secret } from '../../kube/resources';
import { BACKUP_KEY_LABEL } from '../../lib/api/v1/cluster/backup';
import { run } from '../../sandbox/process/run';
import { client } from '../support/client';
import { Database } from '../support/database';
import { eventually } from '../support/eventually';
import { runHowdah } from '../support/howdah';
import { actAs } from '../support/kubectl';
import { uniqueName } from '../support/namespaces';
import { clientAs, createReadyTenant, discardTenants, Tenants, untilGone } from '../support/tenants';
import { withoutCrds } from '../support/without-crds';

const namespace = uniqueName('orphans');
const db = new Database(namespace, 'db');
const folder = mkdtempSync(path.join(tmpdir(), 'howdah-orphans-'));
let viewer: string[];

async function inventory(...args: string[]): Promise<any> {
  const { code, stdout, stderr } = await runHowdah(['orphans', '-o', 'json', ...args]);
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  return JSON.parse(stdout);
}

const here = async (): Promise<any[]> => [...(await orphans(client, { namespace })).orphans];
const titles = (found: readonly any[]): string[] => found.map(({ type, name }) => `${type} ${name}`);
const shell = (command: string): Promise<string> => run(['sh', '-c', command], { env: { USER: 'on-call' } });

beforeAll(async () => {
  const access = [
    { role: 'view', serviceAccount: 'viewer' },
    { role: 'edit', user: 'ada' },
  ] as const;
  await createReadyTenant(namespace, { access: [...access] });
  // A saved key, as a person puts it back and the controller labels it.
  const metadata = { name: 'db.backup-key', namespace, labels: { [BACKUP_KEY_LABEL]: 'true' } };
  await client.create(Secret, { metadata, stringData: { key: 'never-printed' } });
  [viewer] = await Promise.all([
    actAs('viewer', namespace, folder),
    db.create({ instances: 2, roles: [{ name: 'reports' }] }),
  ]);
});

afterAll(async () => {
  rmSync(folder, { recursive: true });
  await discardTenants(namespace);
});

/** Nothing of a declared database is an orphan. */
async function expectNoOrphans(): Promise<void> {
  expect(await inventory('-n', namespace)).toEqual({ version: 1, namespace, orphans: [], unchecked: [] });
}

/** With the CRDs gone all of it is an orphan, also for a team whose role for them is gone. */
async function listWithoutCrds(): Promise<void> {
  const [admin, team] = [withoutCrds(client), withoutCrds(clientAs('ada', 'system:authenticated'))];
  try {
    for (const each of [admin, team]) {
      const { orphans: found, unchecked } = await orphans(each, { namespace });
      expect(titles(found)).toEqual([`Namespace ${namespace}`, 'Database db', 'BackupKey db.backup-key']);
      expect(found[1]?.caution).toContain('Still in use by the pod db-0, the pod db-1.');
      expect(found.slice(0, 2).map((orphan) => orphan.delete)).toEqual([undefined, undefined]);
      expect(unchecked).toEqual([]);
    }
  } finally {
    [admin, team].forEach((each) => each.close());
  }
}

/** An instance that was scaled away leaves its volume, and a removed role its Secret. */
async function scaleDownAndRemoveRole(): Promise<void> {
  await db.change({ instances: 1, roles: null });
  await eventually(async () =>
    expect(titles(await here())).toEqual(['SpareVolume data-db-1', 'RoleSecret db-reports']),
  );
}

/** A removed database is listed with sizes and ages, among all namespaces, and nothing is deleted. */
async function removeDatabase(): Promise<void> {
  await db.remove();
  const found = (await inventory()).orphans.filter((orphan: any) => orphan.namespace === namespace);
  expect(titles(found)).toEqual(['Database db', 'BackupKey db.backup-key']);
  expect(found[0].objects.map(({ kind, name }: any) => `${kind} ${name}`)).toEqual([
    ...['data-db-0', 'data-db-1'].map((name) => `PersistentVolumeClaim ${name}`),
    'Lease db',
    ...['db-app', 'db-reports', 'db.ca', 'db.instance'].map((name) => `Secret ${name}`),
  ]);
  expect(found[0].adopt).toMatch(/PostgreSQLCluster db .* instances: 2, storage: { size: 1Gi/);

  const { stdout } = await runHowdah(['orphans', '-n', namespace]);
  expect(stdout).toMatch(/PersistentVolumeClaim +data-db-0 +1 GiB +\d+ minutes? old/);
  expect(stdout).not.toContain('never-printed');
  expect(await here()).toEqual(found);
}

/** A viewer of one namespace gets what they may see, and is told the rest. */
async function listAsViewer(): Promise<void> {
  const { orphans: found, ...rest } = await inventory(...viewer);
  expect(found[0].objects.map(({ name }: any) => name)).toEqual(['data-db-0', 'data-db-1', 'db']);
  expect(found[0].delete).toContain(`kubectl --kubeconfig=${viewer[1]} delete`);
  expect(rest).toMatchObject({
    namespace,
    unchecked: [
      'Other namespaces: you may not list claims in all of them.',
      'Credentials and backup keys: you may not list secrets.',
      'Retained namespaces: you may not list tenantnamespaces.',
    ],
  });
}

/** The printed commands delete a database's data but not its key, and then a removed tenant's namespace. */
async function runPrintedCommands(): Promise<void> {
  await client.delete(Tenants, { name: namespace });
  await untilGone(Tenants, namespace);
  const [retained, database] = await here();
  expect(retained).toMatchObject({ type: 'Namespace', objects: [{ name: namespace, bytes: 2 * 1024 ** 3 }] });

  await shell(database.delete);
  expect(await client.list(PersistentVolumeClaim, { namespace })).toEqual([]);
  expect(titles(await here())).toEqual([`Namespace ${namespace}`, 'BackupKey db.backup-key']);
  await shell(`${retained.delete} --wait=false`);
  expect((await client.get(Namespace, { name: namespace }))?.status?.phase).not.toBe('Active');
}

test('what a database and its tenant leave behind is listed at each step of their removal', async () => {
  await expectNoOrphans();
  await listWithoutCrds();
  await scaleDownAndRemoveRole();
  await removeDatabase();
  await listAsViewer();
  await runPrintedCommands();
}, 600_000);

test('a namespace that does not exist is an error, and not an empty list', async () => {
  await expect(orphans(client, { namespace: `${namespace}-typo` })).rejects.toThrow(/does not exist. Correct -n/);
});
