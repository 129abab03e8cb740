import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { Pod } from '../../kube/resources';
import { client } from '../support/client';
import { Database } from '../support/database';
import { runHowdah } from '../support/howdah';
import { kubectl } from '../support/kubectl';
import { uniqueName, useOpenNamespace } from '../support/namespaces';
import { podToHost, reaches, startIdlePod } from '../support/packets';
import { isolatedOnly } from '../support/sandbox-only';
import { buildClusterManifest, clientAs, createReadyTenant, Databases, discardTenants } from '../support/tenants';

const tenant = uniqueName('locked');
const monitoring = useOpenNamespace('scrapers', { 'platform.example.com/monitoring': 'true' });
const folder = mkdtempSync(path.join(tmpdir(), 'howdah-tenant-'));

/** Runs the CLI with nothing but the token of one of the tenant's service accounts. */
async function howdahAs(account: string, command: string, ...args: string[]) {
  const config = JSON.parse(await kubectl(['config', 'view', '--minify', '--flatten', '--raw', '-o', 'json']));
  config.users[0].user = { token: (await kubectl(['create', 'token', account, '-n', tenant])).trim() };
  const kubeconfig = path.join(folder, account);
  writeFileSync(kubeconfig, JSON.stringify(config));
  return runHowdah([command, 'db', '-n', tenant, '--kubeconfig', kubeconfig, ...args]);
}

beforeAll(async () => {
  await createReadyTenant(tenant, {
    podSecurity: 'restricted',
    allowed: { registries: [], priorityClasses: [] },
    access: [
      { role: 'admin', user: 'admin-user' },
      { role: 'edit', serviceAccount: 'howdah-tenant' },
      { role: 'view', serviceAccount: 'default' },
    ],
  });
  // PostgreSQL takes the exporter's usual port, which a policy must then not open to scrapers.
  const spec = { networking: { port: 9187 }, monitoring: { exporterImage: 'postgres-exporter:v0.10.0' } };
  await clientAs('admin-user').create(Databases, buildClusterManifest(tenant, 'db', spec));
  await new Database(tenant, 'db').settled();
});

afterAll(async () => {
  rmSync(folder, { recursive: true });
  await discardTenants(tenant);
});

test("in the strictest tenant, its admin's database runs and edit can query it", async () => {
  const result = await howdahAs('howdah-tenant', 'psql', '--', '-Atc', 'select current_user');
  expect(result).toMatchObject({ code: 0, stdout: 'app\n' });
});

test('view sees its status, but cannot log in', async () => {
  expect(await howdahAs('default', 'status')).toMatchObject({ code: 0, stdout: expect.stringContaining('db-0') });
  const refused = await howdahAs('default', 'psql', '--', '-Atc', 'select 1');
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringMatching(/secrets/) });
});

isolatedOnly("a scraper reaches the agent's and the exporter's metrics, and not PostgreSQL", async () => {
  const scraper = await startIdlePod(monitoring);
  const instance = podToHost((await client.get(Pod, { namespace: tenant, name: 'db-0' }))!);
  const answers = await Promise.all([9411, 9188, 9187, 9410].map((port) => reaches(scraper, instance, port)));
  expect(answers).toEqual([true, true, false, false]);
});

test('the strictest tenant admits a database pod with what EKS adds for a pod identity', async () => {
  const { spec } = (await client.get(Pod, { namespace: tenant, name: 'db-0' }))!;
  const token = { audience: 'pods.eks.amazonaws.com', expirationSeconds: 86400, path: 'eks-pod-identity-token' };
  const name = 'eks-pod-identity-token';
  spec!.volumes!.push({ name, projected: { sources: [{ serviceAccountToken: token }] } });
  spec!.containers[0]!.volumeMounts!.push({
    name,
    mountPath: '/var/run/secrets/pods.eks.amazonaws.com/serviceaccount',
  });
  const pod = { metadata: { namespace: tenant, name: 'with-identity' }, spec };
  await expect(client.create(Pod, pod, { dryRun: true })).resolves.toMatchObject({ metadata: pod.metadata });
});
