import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { version } from '../../package.json';
import { listApplications, waitForApplications } from '../../sandbox/deploy/applications';
import { installPrograms } from '../../sandbox/deploy/platform';
import { repositoryUrl } from '../../sandbox/deploy/repository';
import { applyObjects, getObject, kubectl } from '../../sandbox/kubectl';
import { buildLayout, homeFolder } from '../../sandbox/layout';
import { defineSandbox, removeSandbox, startCluster } from '../../sandbox/lifecycle';
import type { Sandbox } from '../../sandbox/settings';
import { buildSandboxEnvironment } from '../../sandbox/shell';
import { eventually } from '../support/eventually';
import { installHowdah, packHowdah, Project, runWorkflowStep } from '../support/package';

// This file starts a sandbox of its own, which has Kubernetes and Argo CD and nothing of Howdah.

const REGISTRY = 'registry.example.com/fresh';
const APPLICATIONS = new Set(['howdah-platform', 'howdah-root', 'howdah-team-example', 'howdah-tenants']);

const layout = buildLayout(path.join(homeFolder(), `install-${process.pid}`));
const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'howdah-package-'));
let sandbox: Sandbox;
let repository: Project;
let diagnosisBefore: string;

/** Runs a command in the platform's repository, with the new cluster as kubectl's context. */
const asUser = (...command: [string, ...string[]]): Promise<string> =>
  repository.run(command, buildSandboxEnvironment(sandbox));
const psql = (sql: string): Promise<string> =>
  asUser('npm', 'run', '-s', 'howdah', '--', 'psql', 'db', '-n', 'example', '--', '-XAtqc', sql);
/** The sandbox's Argo CD runs outside its cluster, where doctor cannot see it. */
const doctor = (): Promise<string> => asUser('npm', 'run', '-s', 'doctor', '--', 'dist', '--skip', 'argocd-controller');
const untilSynced = (timeoutMs?: number): Promise<void> =>
  waitForApplications(sandbox, APPLICATIONS, () => repository.git('rev-parse', 'HEAD'), timeoutMs);

async function startEmptyCluster(): Promise<void> {
  await startCluster(sandbox);
  // Argo CD as it comes, without the sandbox's own setting.
  await kubectl(sandbox, ['patch', 'configmap', 'argocd-cm', '-n', 'argocd', '--type=merge', '-p', '{"data":null}']);
}

/** The sandbox runs no images, so in place of `npm run images` it gets the programs that the image would hold. */
function pushPrograms(): void {
  const folder = repository.path('node_modules/howdah/build/bin');
  installPrograms(
    sandbox,
    new Map(fs.readdirSync(folder).map((name) => [name, fs.readFileSync(path.join(folder, name))])),
  );
}

async function writeRepository(): Promise<void> {
  const packed = await installHowdah(path.join(scratch, 'packed'), `file:${await packHowdah(scratch)}`);
  // In the folder that the sandbox's Git server serves, so a commit is also a push.
  repository = new Project(path.join(path.dirname(layout.repository), 'ours'));
  const url = repositoryUrl(sandbox).replace(/[^/]+$/, 'ours');
  const options = ['--platform', '--cluster-name', 'fresh', '--registry', REGISTRY, '--repo-url', url];
  await packed.run([packed.path('node_modules/.bin/howdah'), 'init', repository.folder, ...options]);
  fs.rmSync(scratch, { recursive: true });
  await repository.install();
  await repository.run(['npm', 'run', 'synth']);
  await repository.commit('Declare the platform');
}

beforeAll(async () => {
  sandbox = await defineSandbox(layout, {});
  await writeRepository();
  await startEmptyCluster();
  pushPrograms();
  const installed = await kubectl(sandbox, ['get', 'crds,namespaces,validatingadmissionpolicies', '-o', 'name']);
  expect(installed).not.toMatch(/howdah|postgresql|tenant|example/);
  expect(await listApplications(sandbox)).toEqual([]);
  diagnosisBefore = await doctor();

  await asUser('kubectl', 'apply', '-f', 'dist/root.yaml');

  // Nothing helps Argo CD along until the database runs.
  const database = '/apis/database.company.com/v1/namespaces/example/postgresqlclusters/db';
  await eventually(
    async () =>
      expect(await getObject(sandbox, database)).toMatchObject({ status: { phase: 'Running', readyInstances: 3 } }),
    { timeoutMs: 240_000, intervalMs: 1000 },
  );
}, 600_000);

afterAll(async () => {
  await removeSandbox(layout);
  fs.rmSync(scratch, { recursive: true, force: true });
});

test('after one kubectl apply, the example database takes a write', async () => {
  await psql("create table notes as select 'first' as note");
  expect(await psql('select note from notes')).toBe('first\n');
});

test("its pods run the official PostgreSQL image, and Howdah's image from the given registry", async () => {
  const { items } = await getObject<any>(sandbox, '/api/v1/namespaces/example/pods?labelSelector=app=postgresql');
  const images = items.flatMap(({ spec }: any) =>
    [...spec.initContainers, ...spec.containers].map(({ image }) => image),
  );
  expect(new Set(images)).toEqual(new Set([`${REGISTRY}/controller:${version}`, 'postgres:16-bookworm']));
});

test('doctor passes before the installation and after it', async () => {
  expect(diagnosisBefore).toContain("howdah-root will add Howdah's health checks");
  await untilSynced();
  expect(await doctor()).toMatch(/Argo CD has Howdah's health checks[^]*Synced and healthy/);
});

test('a new tenant passes the workflow, and arrives by a commit alone', async () => {
  const added = "new TenantNamespace(tenants, 'billing');\n  $&";
  repository.write({ 'src/app.ts': repository.read('src/app.ts').replace('new TenantNamespace(', added) });
  await repository.run(['npm', 'run', 'synth']);
  await repository.commit('Add a tenant');
  for (const step of [/^Check/, /^Validate/]) await runWorkflowStep(repository, step);
  expect(await runWorkflowStep(repository, /^Plan/, { ACCEPTED: 'false' })).toContain('billing');
  await untilSynced();
  expect(await getObject(sandbox, '/api/v1/namespaces/billing')).toMatchObject({ status: { phase: 'Active' } });
});

describe("the sandbox's wait for Argo CD", () => {
  test('gets past a health that Argo CD has not brought up to date', async () => {
    await untilSynced();
    const stale = JSON.stringify({ status: { health: { status: 'Progressing' } } });
    await kubectl(sandbox, ['patch', 'app', 'howdah-tenants', '-n', 'argocd', '--type=merge', '-p', stale]);
    // Far less than the two minutes after which Argo CD looks by itself.
    await expect(untilSynced(45_000)).resolves.toBeUndefined();
  });

  test('ends with one line that names what is not ready, and why', async () => {
    const metadata = { name: 'stuck', namespace: 'default' };
    const spec = { containers: [{ name: 'main', image: 'no-such-image' }] };
    await applyObjects(sandbox, [{ apiVersion: 'v1', kind: 'Pod', metadata, spec }]);
    try {
      await eventually(async () =>
        expect(await kubectl(sandbox, ['get', 'pods', '-n', 'default'])).toContain('ErrImagePull'),
      );
      await expect(waitForApplications(sandbox, new Set(['absent']), () => Promise.resolve(''), 5000)).rejects.toThrow(
        /^Waited 5 s for Argo CD.* absent does not exist\. .*the pod default\/stuck \(the container main waits with ErrImagePull.*$/,
      );
    } finally {
      await kubectl(sandbox, ['delete', 'pod', 'stuck', '-n', 'default', '--force', '--grace-period=0']);
    }
  });
});
