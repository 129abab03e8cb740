import { ApiObject, App, Chart, YamlOutputType } from 'cdk8s';
import { Deployment } from 'cdk8s-plus-27';
import { argoHealthChecks, GitOps, type GitOpsProps, Platform, PostgreSQLCluster, TenantNamespace } from '../../../lib';
import { appClasses, parseManifests, smallDatabase, synthFiles, synthManifests } from '../../support/synth';

const repoUrl = 'https://git.example.com/platform.git';

function declarePlatform(app: App, props: Partial<GitOpsProps> = {}): void {
  new Platform(app, 'platform', { clusterName: 'prod', registry: 'registry.example.com/howdah' });
  new TenantNamespace(new Chart(app, 'tenants'), 'billing', { quota: { cpu: '16', memory: '64Gi' } });
  new GitOps(app, 'gitops', { repoUrl, ...props });
  // This chart is added after GitOps, which must still see it.
  const billing = new Chart(app, 'billing', { namespace: 'billing' });
  new PostgreSQLCluster(billing, 'billing-db', smallDatabase);
  new Deployment(billing, 'api', { containers: [{ image: 'billing-api:1.4' }] });
}

function named(manifests: any[], kind: string, name: string): any {
  return manifests.find((manifest) => manifest.kind === kind && manifest.metadata.name === name);
}

function includes(glob: string, file: string): boolean {
  const pattern = glob.replaceAll('.', '\\.').replace(/^\{(.*)\}$/, (_, names) => names.replaceAll(',', '|'));
  return new RegExp(`^(${pattern})$`).test(file);
}

describe.each(appClasses)('in %s', (_, Class) => {
  test.each([false, true])('one Application syncs each file but the root (dependent charts: %s)', (dependent) => {
    const files = synthFiles((app) => {
      declarePlatform(app);
      if (dependent) new Chart(app.node.findChild('billing'), 'jobs', { namespace: 'billing' });
    }, Class);
    const applications = Object.values(files)
      .flatMap((yaml) => parseManifests(yaml))
      .filter(({ kind }) => kind === 'Application');
    const owners = Object.keys(files).map((file) =>
      applications
        .filter(({ spec }) => includes(spec.source.directory.include, file))
        .map(({ metadata }) => metadata.name)
        .join(),
    );
    expect([...new Set(owners)].sort()).toEqual([
      '',
      'howdah-platform',
      'howdah-root',
      'howdah-team-billing',
      'howdah-tenants',
    ]);
    expect(Object.keys(files).filter((_, index) => !owners[index])).toEqual([
      expect.stringMatching(/root\.(k8s\.)?yaml$/),
    ]);
  });

  test.each<[string, (chart: Chart) => unknown, string]>([
    ['a tenant', (chart) => new TenantNamespace(chart, 'x'), 'kind = "TenantNamespace": is cluster-wide'],
    [
      'a quota',
      (chart) => new ApiObject(chart, 'x', { apiVersion: 'v1', kind: 'ResourceQuota' }),
      `kind = "ResourceQuota": is the controller's to write`,
    ],
    [
      "another team's database",
      (chart) => new PostgreSQLCluster(chart, 'x', { ...smallDatabase, metadata: { namespace: 'other' } }),
      'metadata.namespace = "other": is not billing',
    ],
  ])("%s in a team's chart is an error", (_, add, message) => {
    const declare = (app: App) => [
      new GitOps(app, 'gitops', { repoUrl }),
      add(new Chart(app, 'billing', { namespace: 'billing' })),
    ];
    expect(() => synthFiles(declare, Class)).toThrow(`[billing/x] ${message}`);
  });

  test('a database with no namespace is an error', () => {
    const declare = (app: App) => [
      new GitOps(app, 'gitops', { repoUrl }),
      new PostgreSQLCluster(new Chart(app, 'a'), 'db', smallDatabase),
    ];
    expect(() => synthFiles(declare, Class)).toThrow('[a/db] metadata.namespace: is required');
  });

  test('a second GitOps is an error', () => {
    const declare = (app: App) => ['a', 'b'].map((id) => new GitOps(app, id, { repoUrl }));
    expect(() => synthFiles(declare, Class)).toThrow('[b] would be written as "gitops", like a.');
  });
});

test("a team's project reaches only its namespace, and none of its guards", () => {
  const manifests = synthManifests(declarePlatform);
  const { spec } = named(manifests, 'AppProject', named(manifests, 'Application', 'howdah-team-billing').spec.project);
  expect(spec.destinations).toEqual([{ server: 'https://kubernetes.default.svc', namespace: 'billing' }]);
  expect(spec.clusterResourceWhitelist).toBeUndefined();
  expect(spec.namespaceResourceBlacklist.map(({ kind }: any) => kind)).toEqual([
    'ResourceQuota',
    'LimitRange',
    'NetworkPolicy',
    'RoleBinding',
  ]);
});

test('the props reach every Application, while the root stays beside Argo CD', () => {
  const props = {
    revision: 'v1.0',
    path: 'prod/dist',
    destination: { name: 'prod' },
    argoNamespace: 'cd',
    prefix: 'p',
  };
  const manifests = synthManifests((app) => declarePlatform(app, { ...props, syncPolicy: { prune: false } }));
  const { metadata, spec } = named(manifests, 'Application', 'p-platform');
  expect(metadata.namespace).toBe('cd');
  expect(spec.source).toMatchObject({ repoURL: repoUrl, targetRevision: 'v1.0', path: 'prod/dist' });
  expect(spec.destination).toEqual({ name: 'prod' });
  expect(spec.syncPolicy.automated).toEqual({ selfHeal: true });
  expect(named(manifests, 'Application', 'p-root').spec.destination).toEqual({
    server: 'https://kubernetes.default.svc',
    namespace: 'cd',
  });
});

test("argocd-cm gets only Howdah's keys, and is left out on request", () => {
  expect(named(synthManifests(declarePlatform), 'ConfigMap', 'argocd-cm').data).toEqual(argoHealthChecks());
  const without = synthManifests((app) => declarePlatform(app, { healthChecks: false }));
  expect(named(without, 'ConfigMap', 'argocd-cm')).toBeUndefined();
});

test.each<[Partial<GitOpsProps>, string]>([
  [{ repoUrl: 'https://me:se@cret@git.example.com/a.git' }, '"https://me:***@git.example.com/a.git": holds a password'],
  [{ path: '../dist' }, 'must lie inside the repository'],
  [{ destination: { name: 'a', server: 'https://a.example.com' } }, 'cannot be set together with server'],
])('%j is refused', (props, message) => {
  expect(() => synthFiles((app) => new GitOps(app, 'gitops', { repoUrl, ...props }))).toThrow(message);
});

test('an App whose files Argo CD could not tell apart is refused', () => {
  const app = new App({ yamlOutputType: YamlOutputType.FILE_PER_APP });
  new GitOps(app, 'gitops', { repoUrl });
  expect(() => app.synthYaml()).toThrow('needs one file for each chart');
});
