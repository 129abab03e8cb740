import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { type App, Chart } from 'cdk8s';
import { stringify } from 'yaml';
import * as kube from '../../kube/resources';
import { TenantNamespace } from '../../lib';
import { TENANT_CHILD_NAME } from '../../lib/api/v1/tenant/names';
import { version } from '../../package.json';
import { Applications, GitOpsRepository } from '../support/argocd';
import { client } from '../support/client';
import { eventually } from '../support/eventually';
import { kubectl } from '../support/kubectl';
import { uniqueName } from '../support/namespaces';
import { installHowdah, packHowdah, Project, publishToGit, TeamRepository } from '../support/package';
import { describeSandboxOnly } from '../support/sandbox-only';
import { parseManifests } from '../support/synth';
import { Databases, discardTenants, untilGone } from '../support/tenants';

const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'howdah-package-'));
let packed: Project;
let fromGit: Promise<Project>;

beforeAll(async () => {
  // npm installs all that the build needs for this one, which is slow, so it runs beside the other tests.
  fromGit = publishToGit(path.join(scratch, 'source')).then((url) => installHowdah(path.join(scratch, 'git'), url));
  // The tests that await it report a failure.
  fromGit.catch(() => {});
  packed = await installHowdah(path.join(scratch, 'packed'), `file:${await packHowdah(scratch)}`);
});

afterAll(async () => {
  await Promise.allSettled([fromGit]);
  fs.rmSync(scratch, { recursive: true });
});

describeSandboxOnly('a repository that howdah init wrote', () => {
  const platform = new GitOpsRepository();
  const [namespace, neighbour] = [uniqueName('shop'), uniqueName('bank')];
  const application = `team-${namespace}`;
  let team: TeamRepository;

  function declareTenants(app: App): void {
    const tenants = new Chart(app, 'tenants');
    for (const name of [namespace, neighbour]) new TenantNamespace(tenants, name);
  }

  beforeAll(async () => {
    team = new TeamRepository(namespace);
    await packed.run([packed.path('node_modules/.bin/howdah'), 'init', team.folder, '--environments', 'staging,prod']);
    await team.install();
    await team.run(['npm', 'run', 'synth']);
    await team.commit('Start');
    const teams = [{ name: namespace, repoUrl: team.url, path: 'dist/staging' }];
    await platform.commit('Add a team', declareTenants, { teams });
  });

  afterAll(async () => {
    await platform.remove();
    await discardTenants(namespace, neighbour);
    team?.remove();
  });

  test('holds the package that wrote it, and a folder for each environment', async () => {
    expect(JSON.parse(team.read('package.json')).dependencies.howdah).toBe(`file:vendor/howdah-${version}.tgz`);
    expect((await team.git('ls-files', 'dist', 'vendor')).split('\n')).toEqual([
      `dist/prod/team-${namespace}.yaml`,
      `dist/staging/team-${namespace}.yaml`,
      `vendor/howdah-${version}.tgz`,
    ]);
  });

  test('passes its own tests', async () => {
    expect(await team.run(['npm', 'test'])).toMatch(/pass 4\b/);
  });

  /** The repository is synced by Argo CD, and its workload reaches its database with only the injected settings. */
  async function expectSynced(): Promise<void> {
    await platform.untilStatus(application, { sync: { status: 'Synced' }, health: { status: 'Healthy' } });
    // Its readiness probe is psql, with no argument but the query.
    const { spec, status } = (await client.get(kube.Deployment, { namespace, name: 'api' }))!;
    expect(spec?.template.spec?.containers[0]?.readinessProbe?.exec?.command).toEqual(['psql', '-c', 'SELECT 1']);
    expect(status?.readyReplicas).toBe(1);
  }

  /** The team cannot touch another tenant, a cluster-scoped kind, or its own quota, policies and bindings. */
  async function commitForbiddenObjects(): Promise<void> {
    const rbac = 'rbac.authorization.k8s.io';
    const name = uniqueName('escape');
    const binding = {
      roleRef: { apiGroup: rbac, kind: 'ClusterRole', name: 'view' },
      subjects: [{ kind: 'ServiceAccount', name: 'default', namespace }],
    };
    const object = (apiVersion: string, kind: string, metadata: object, rest = {}): any => ({
      apiVersion,
      kind,
      metadata: { name, ...metadata },
      ...rest,
    });
    const forbidden = [
      object('v1', 'ConfigMap', { namespace: neighbour }),
      object('v1', 'Namespace', {}),
      object('platform.example.com/v1', 'TenantNamespace', {}),
      object(`${rbac}/v1`, 'ClusterRoleBinding', {}, binding),
      object(`${rbac}/v1`, 'RoleBinding', { namespace }, binding),
      object('v1', 'LimitRange', { namespace }, { spec: { limits: [] } }),
      object('networking.k8s.io/v1', 'NetworkPolicy', { namespace }, { spec: { podSelector: {}, ingress: [{}] } }),
      object('argoproj.io/v1alpha1', 'AppProject', { namespace }, { spec: {} }),
      object('v1', 'ResourceQuota', { namespace, name: TENANT_CHILD_NAME }, { spec: { hard: { pods: '9999' } } }),
    ];
    const quota = async (): Promise<unknown> =>
      (await client.get(kube.ResourceQuota, { namespace, name: TENANT_CHILD_NAME }))!.spec;
    const before = await quota();
    team.write({ 'dist/staging/more.yaml': forbidden.map((each) => stringify(each)).join('---\n') });
    await team.commit('Ask for more');
    await platform.refresh();

    await eventually(async () => {
      const results = (await platform.status(application))?.operationState?.syncResult?.resources ?? [];
      const refused = results.filter(({ message }) => /is not permitted in project/.test(message ?? ''));
      expect(refused.map(({ kind }) => kind).sort()).toEqual(forbidden.map(({ kind }) => kind).sort());
    });
    const absent = forbidden.filter(({ metadata }) => metadata.name === name);
    const list = JSON.stringify({ apiVersion: 'v1', kind: 'List', items: absent });
    expect(await kubectl(['get', '-f', '-', '--ignore-not-found', '-o', 'name'], list)).toBe('');
    expect(await quota()).toEqual(before);
  }

  /** The team is removed once its failing sync is ended, and its data stays. */
  async function removeTeam(): Promise<void> {
    const key = { namespace: 'argocd', name: `${platform.prefix}-${application}` };
    await platform.commit('Remove the team', declareTenants);
    await eventually(async () =>
      expect((await client.get(Applications, key))?.metadata.deletionTimestamp).toBeDefined(),
    );
    // A try that is under way writes its own phase back.
    await eventually(
      async () => {
        const status = await platform.status(application);
        const terminate = { status: { operationState: { phase: 'Terminating' } } };
        if (status?.operationState?.phase === 'Running') await client.patch(Applications, key, terminate);
        expect(status).toBeUndefined();
      },
      { intervalMs: 1000 },
    );
    await untilGone(Databases, 'db', namespace);
    expect(await client.get(kube.PersistentVolumeClaim, { namespace, name: 'data-db-0' })).toBeDefined();
  }

  test('is synced, is kept inside its tenant, and leaves its data when it is removed', async () => {
    const start = await team.git('rev-parse', 'HEAD');
    try {
      await expectSynced();
      await commitForbiddenObjects();
      await removeTeam();
    } finally {
      await team.git('reset', '--hard', start);
    }
  }, 600_000);
});

test("a platform's repository that howdah init wrote synthesizes, and passes its own checks", async () => {
  const platform = new Project(path.join(scratch, 'platform'));
  const options = [
    '--cluster-name',
    'prod',
    '--registry',
    'registry.example.com/howdah',
    '--repo-url',
    'https://git.example.com/p.git',
  ];
  await packed.run([packed.path('node_modules/.bin/howdah'), 'init', platform.folder, '--platform', ...options]);
  await platform.install();
  await platform.run(['npm', 'run', 'synth']);
  const files = ['gitops', 'platform', 'root', 'team-example', 'tenants'].map((name) => `${name}.yaml`);
  expect(fs.readdirSync(platform.path('dist'))).toEqual(files);
  await platform.run(['npm', 'run', 'validate']);
  expect(await platform.run(['npm', 'test'])).toMatch(/pass 2\b/);
});

const APP = `
const app = new PlatformApp();
new Platform(app, 'platform', { clusterName: 'prod', registry: 'registry.example.com/howdah' });
const chart = new Chart(app, 'billing', { namespace: 'billing' });
new PostgreSQLCluster(chart, 'db', { instances: 1, version: '16', storage: { size: Size.gibibytes(1) } });
console.log(app.synthYaml());
`;
const NAMES = { cdk8s: '{ Chart, Size }', howdah: '{ Platform, PlatformApp, PostgreSQLCluster }' };
const IMPORTS = `import ${NAMES.cdk8s} from 'cdk8s';\nimport ${NAMES.howdah} from 'howdah';`;
const REQUIRES = `const ${NAMES.cdk8s} = require('cdk8s');\nconst ${NAMES.howdah} = require('howdah');`;

describe.each([
  ['npm pack', () => Promise.resolve(packed)],
  ['a Git URL', () => fromGit],
])('the package, from %s', (_, installed) => {
  test.each([
    ['CommonJS', 'app.cjs', REQUIRES],
    ['ESM', 'app.mjs', IMPORTS],
  ])('synthesizes in %s', async (_format, file, header) => {
    const project = await installed();
    project.write({ [file]: header + APP });
    const manifests = parseManifests(await project.run(['node', file]));
    expect(manifests.find(({ kind }) => kind === 'PostgreSQLCluster').spec.storage.size).toBe('1Gi');
    expect(manifests.map(({ kind }) => kind)).toContain('CustomResourceDefinition');
  });

  test.each([
    ['CommonJS', 'kind.cjs', (names: string, from: string) => `const ${names} = require('${from}');`],
    ['ESM', 'kind.mjs', (names: string, from: string) => `import ${names} from '${from}';`],
  ])('gives a controller its schema and runtime in %s', async (_format, file, load) => {
    const project = await installed();
    const lines = [
      load('{ defineKind, z }', 'howdah/schema'),
      load('{ ConfigMap, runController }', 'howdah/runtime'),
      "console.log(typeof defineKind, z.string().parse('text'), typeof runController, ConfigMap.plural);",
    ];
    project.write({ [file]: lines.join('\n') });
    expect(await project.run(['node', file])).toBe('function text function configmaps\n');
  });

  test('has its command and its schemas, and brings no cdk8s of its own', async () => {
    const project = await installed();
    expect(await project.run([project.path('node_modules/.bin/howdah'), '--version'])).toBe(`${version}\n`);
    expect(JSON.parse(project.read('node_modules/howdah/schemas/howdah.json'))).toHaveProperty('$schema');
    const { packages } = JSON.parse(project.read('package-lock.json'));
    expect(Object.keys(packages).filter((name) => /(cdk8s[^/]*|constructs)$/.test(name))).toEqual([
      'node_modules/cdk8s',
      'node_modules/constructs',
    ]);
    expect(Object.keys(packages['node_modules/howdah'].peerDependencies)).toEqual(
      expect.arrayContaining(['cdk8s', 'constructs']),
    );
  });
});

test('howdah init from a Git URL records the commit', async () => {
  const project = await fromGit;
  const output = await project.run([project.path('node_modules/.bin/howdah'), 'init', 'billing', '-o', 'json']);
  expect(JSON.parse(output).package).toMatch(/^git\+file:\/\/.*\/source#[0-9a-f]{40}$/);
});
