import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { Chart, Include } from 'cdk8s';
import { stringify } from 'yaml';
import { CustomResourceDefinition, namespacedResource, Pod, Secret } from '../../kube/resources';
import { TenantNamespace } from '../../lib';
import { devDependencies } from '../../package.json';
import { cloneRoot } from '../../sandbox/clone';
import { GitOpsRepository } from '../support/argocd';
import { recordWrites } from '../support/audit';
import { client } from '../support/client';
import { eventually } from '../support/eventually';
import { kubectl, kubectlApply } from '../support/kubectl';
import { uniqueName } from '../support/namespaces';
import { installHowdah, Project, publishToGit, TeamRepository } from '../support/package';
import { describeSandboxOnly } from '../support/sandbox-only';
import { folderInCheckout, importStrimzi, STRIMZI_CRDS, synthStrimzi } from '../support/strimzi';
import { parseManifests } from '../support/synth';
import { createReadyTenant, discardTenants } from '../support/tenants';
import * as website from '../support/website';

const { OlderWebsites, WEBSITE_CONTROLLER, WEBSITE_CRD, Websites } = website;

const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'howdah-own-kinds-'));
let project: Project;

const tool = (where: Project, name: string, ...args: string[]): Promise<string> =>
  where.run([path.join(cloneRoot, 'node_modules/.bin', name), ...args]);

/** Packs a copy of the sources, so that nothing in the checkout's build/ can stand in for what the build misses. */
async function packCopy(): Promise<string> {
  const copy = new Project(path.join(scratch, 'source'));
  await publishToGit(copy.folder);
  fs.symlinkSync(path.join(cloneRoot, 'node_modules'), copy.path('node_modules'));
  return copy.path((await copy.run(['npm', 'pack'])).trim().split('\n').at(-1)!);
}

beforeAll(async () => {
  project = await installHowdah(path.join(scratch, 'project'), `file:${await packCopy()}`);
  fs.cpSync(path.join(cloneRoot, 'examples/website'), project.folder, { recursive: true });
  await tool(project, 'tsx', 'main.ts', 'dist');
}, 600_000);
afterAll(() => fs.rmSync(scratch, { recursive: true }));

describe('the packed package, outside the checkout', () => {
  test("brings none of the runtime's libraries, and its constructs do not load the runtime", async () => {
    const installed = fs.readdirSync(project.path('node_modules'));
    expect(installed.filter((name) => /kubernetes|pino|prom-client|commander|peculiar/.test(name))).toEqual([]);
    const loaded = await project.run(['node', '-p', "require('howdah'); Object.keys(require.cache).join('\\n')"]);
    expect(loaded).toContain('howdah/build/lib/index.js');
    expect(loaded).not.toMatch(/howdah\/build\/(runtime|controller|kube)/);
  });

  test('gives ES modules its schema helper and its runtime', async () => {
    const code = `
      import { runController } from 'howdah/runtime';
      import { z } from 'howdah/schema';
      runController({ name: 'x', kinds: [], version: z.string().parse('1.2.3') }, () => {});`;
    project.write({ 'program.mjs': code });
    expect(await project.run(['node', 'program.mjs', '--version'])).toBe('1.2.3\n');
  });

  test('type-checks the example, and catches mistakes', async () => {
    // This test installs more libraries, which the other tests must not find.
    const copy = new Project(path.join(scratch, 'typed'));
    fs.cpSync(project.folder, copy.folder, { recursive: true, verbatimSymlinks: true });
    const manifest = JSON.parse(copy.read('package.json'));
    const names = ['@kubernetes/client-node', 'pino', 'prom-client', '@types/node'] as const;
    const added = Object.fromEntries(names.map((name) => [name, devDependencies[name]]));
    const mistakes = `
      import { runController, Service } from 'howdah/runtime';
      import { Website } from './constructs.js';
      import { websiteKind } from './kind.js';
      // @ts-expect-error
      new Website(undefined!, 'a', { mesage: 'x' });
      runController({ name: 'x', kinds: [websiteKind] }, (manager) =>
        manager.controller({ resource: websiteKind, reconcile: async (run) => {
          // @ts-expect-error
          await run.writeStatus({ phase: 'Done', conditions: [] });
          // @ts-expect-error
          await run.children.apply(Service, { metadata: run.key, spec: { ports: [{ port: '80' }] } });
        } }));`;
    const typed = { ...manifest, type: 'module', devDependencies: added };
    copy.write({ 'package.json': JSON.stringify(typed), 'mistakes.ts': mistakes });
    // Before those libraries are there, to show that the bundle needs none of them.
    await tool(copy, 'esbuild', 'controller.ts', '--bundle', '--platform=node', '--outfile=bundle.cjs');
    expect(await copy.run(['node', 'bundle.cjs', '--help'])).toContain('--webhook-bind-address');
    await copy.install();
    const options = ['--noEmit', '--strict', '--skipLibCheck', '--module', 'node20', '--types', 'node'];
    expect(await tool(copy, 'tsc', ...options, 'main.ts', 'controller.ts', 'mistakes.ts')).toBe('');
  });
});

describeSandboxOnly("Website's controller, built from it", () => {
  const namespace = uniqueName('sites');
  const legacy = { namespace, name: 'legacy' };
  const platform = new GitOpsRepository();
  const certificate = { ...WEBSITE_CONTROLLER, name: 'website-controller-webhook' };
  const trusted = async () =>
    (await client.get(CustomResourceDefinition, WEBSITE_CRD))?.spec.conversion?.webhook?.clientConfig?.caBundle;
  const readOlder = async () => expect((await client.get(OlderWebsites, legacy))?.spec).toEqual({ text: 'Salut' });
  let team: TeamRepository;

  const commitPlatform = (message: string, extraKinds: { group: string; kind: string }[]) =>
    platform.commit(
      message,
      (app) => {
        new Include(new Chart(app, 'websites'), 'all', { url: project.path('dist/website-controller.yaml') });
        new TenantNamespace(new Chart(app, 'tenants'), namespace);
      },
      { teams: [{ name: namespace, repoUrl: team.url, extraKinds }] },
    );

  beforeAll(async () => {
    team = new TeamRepository(namespace);
    team.write({ 'dist/empty.yaml': '' });
    await team.commit('Start');
    await Promise.all([website.bundleWebsiteController(project.folder), createReadyTenant(namespace)]);
  });

  // Each hook runs even if the one before it fails.
  afterAll(() => platform.remove());
  afterAll(() => discardTenants(namespace));
  afterAll(() => website.removeWebsiteController());
  afterAll(() => kubectl(['delete', '--ignore-not-found', '-f', STRIMZI_CRDS]));
  afterAll(() => team.remove());

  /** The controller starts although its objects are stored in the older version, which only it can convert. */
  async function install(): Promise<void> {
    const crd = parseManifests(project.read('dist/website-controller.yaml')).find(
      ({ kind }) => kind === 'CustomResourceDefinition',
    );
    const versions = [{ ...crd.spec.versions[1], storage: true }];
    await client.create(CustomResourceDefinition, { ...crd, spec: { ...crd.spec, versions, conversion: undefined } });
    await eventually(() => client.create(OlderWebsites, { metadata: legacy, spec: { text: 'Salut' } }));

    await commitPlatform('Install Website', [
      { group: 'cours.example.org', kind: 'Website' },
      ...['Kafka', 'KafkaNodePool'].map((kind) => ({ group: 'kafka.strimzi.io', kind })),
    ]);
    await platform.untilStatus('websites', { sync: { status: 'Synced' }, health: { status: 'Healthy' } });
    expect(await website.fetchWebsitePage(namespace, 'legacy')).toContain('<h1>Salut</h1>');
  }

  /** Argo CD syncs a team's older Website beside Strimzi's kinds, and leaves the certificate alone. */
  async function syncTeam(): Promise<void> {
    const before = await trusted();
    await kubectlApply(fs.readFileSync(STRIMZI_CRDS, 'utf8'));
    const folder = folderInCheckout('strimzi');
    const manifests = await importStrimzi(folder)
      .then(() => synthStrimzi(folder, (code) => code.replaceAll("'orders'", `'${namespace}'`)))
      .finally(() => fs.rmSync(folder, { recursive: true }));
    const kafkas = manifests.filter(({ kind }) => kind.startsWith('Kafka'));
    const older = { apiVersion: OlderWebsites.apiVersion, kind: 'Website', metadata: legacy, spec: { text: 'Salut' } };
    team.write({ 'dist/all.yaml': [...kafkas, older].map((each) => stringify(each)).join('---\n') });
    const revision = await team.commit('Add Kafka');
    await platform.refresh();
    await platform.untilStatus(`team-${namespace}`, { sync: { status: 'Synced', revision } });

    const Kafkas = namespacedResource('kafka.strimzi.io/v1', 'Kafka', 'kafkas');
    expect(await client.get(Kafkas, { namespace, name: 'events' })).toMatchObject({ spec: kafkas[0].spec });
    expect(await platform.status('websites')).toMatchObject({ sync: { status: 'Synced' } });
    expect([before, await trusted()]).toEqual([expect.any(String), before]);
  }

  /** The controller keeps converting while its pods are replaced, and then writes only its Lease. */
  async function replacePods(): Promise<void> {
    await readOlder();
    const writes = recordWrites();
    const pods = () => client.list(Pod, { namespace: WEBSITE_CONTROLLER.namespace });
    const old = (await pods()).map(({ metadata }) => metadata.uid);
    await kubectl(['rollout', 'restart', '-n', WEBSITE_CONTROLLER.namespace, 'deployment/website-controller']);
    const failures: unknown[] = [];
    await eventually(
      async () => {
        await readOlder().catch((error) => failures.push(error));
        expect((await pods()).filter(({ metadata }) => old.includes(metadata.uid))).toEqual([]);
      },
      { timeoutMs: 180_000, intervalMs: 50 },
    );
    expect(failures).toEqual([]);

    const ours = () => writes().filter(({ user }) => user.endsWith(':website-controller'));
    const sofar = ours().length;
    await eventually(() => expect(ours().length).toBeGreaterThan(sofar + 2));
    expect(new Set(ours().map(({ resource }) => resource))).toEqual(new Set(['leases']));
  }

  /** The controller replaces a deleted certificate, and restores a removed one in the CRD. */
  async function replaceCertificate(): Promise<void> {
    const before = await trusted();
    await client.delete(Secret, certificate);
    const after = await eventually(async () => {
      const { data } = (await client.get(Secret, certificate))!;
      expect(await trusted()).toBe(data!['tls.crt']);
      return data!['tls.crt'];
    });
    expect(after).not.toBe(before);

    const removal = { spec: { conversion: { webhook: { clientConfig: { caBundle: null } } } } };
    await client.patch(CustomResourceDefinition, WEBSITE_CRD, removal);
    await eventually(async () => expect(await trusted()).toBe(after));
    await eventually(readOlder);
  }

  /** While the controller is down, only the older version fails. */
  async function uninstall(): Promise<void> {
    await platform.deleteApplications();
    await eventually(async () => expect(await client.list(Pod, WEBSITE_CONTROLLER)).toEqual([]));
    const metadata = { namespace, name: 'late' };
    await client.apply(Websites, { metadata, spec: { message: 'Tard' } });
    expect((await client.get(Websites, metadata))?.spec).toEqual({ message: 'Tard' });
    await expect(client.get(OlderWebsites, metadata)).rejects.toThrow('conversion webhook');
  }

  test("is installed, serves a team's older objects through new pods and a new certificate, and is removed", async () => {
    await install();
    await syncTeam();
    await replacePods();
    await replaceCertificate();
    await uninstall();
  }, 900_000);
});
