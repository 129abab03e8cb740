import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { ApiObject, type App, Chart } from 'cdk8s';
import {
  CustomController,
  GitOps,
  type GitOpsProps,
  Platform,
  PlatformApp,
  type PlatformAppProps,
  PostgreSQLCluster,
  TenantNamespace,
} from '../../../lib';
import { appClasses, parseManifests, readFolder, smallDatabase, synthManifests } from '../../support/synth';
import { queueKind } from '../constructs/queue-kind';

type Teams = NonNullable<GitOpsProps['teams']>;

const repoUrl = 'https://git.example.com/platform.git';
const billing = { name: 'billing', repoUrl: 'https://git.example.com/billing.git' };
const server = 'https://kubernetes.default.svc';

function declare(app: App, teams: Teams): void {
  const tenants = new Chart(app, 'tenants');
  for (const name of ['billing', 'invoices']) new TenantNamespace(tenants, name);
  new GitOps(app, 'gitops', { repoUrl, teams });
}

function findSpecs(manifests: any[], name = 'howdah-team-billing'): { AppProject: any; Application: any } {
  const named = manifests.filter(({ metadata }) => metadata.name === name);
  return Object.fromEntries(named.map(({ kind, spec }) => [kind, spec])) as any;
}

test.each(appClasses)("in %s, a team's project is confined to its repository and its namespace", (_, Class) => {
  const { AppProject, Application } = findSpecs(synthManifests((app) => declare(app, [billing]), Class));
  expect(AppProject).toMatchObject({
    sourceRepos: [billing.repoUrl],
    destinations: [{ server, namespace: 'billing' }],
  });
  expect(AppProject.clusterResourceWhitelist).toBeUndefined();
  expect(Application).toMatchObject({
    project: 'howdah-team-billing',
    source: { repoURL: billing.repoUrl, targetRevision: 'HEAD', path: 'dist' },
    destination: { server, namespace: 'billing' },
  });
});

test('every field of a team reaches its project or Application', () => {
  const topic = { group: 'kafka.strimzi.io', kind: 'KafkaTopic' };
  const team = { ...billing, revision: 'v2', path: 'out', namespaces: ['invoices', 'billing'], extraKinds: [topic] };
  const { AppProject, Application } = findSpecs(synthManifests((app) => declare(app, [team])));
  expect(AppProject.destinations.map(({ namespace }: any) => namespace)).toEqual(['invoices', 'billing']);
  expect(AppProject.namespaceResourceWhitelist).toContainEqual(topic);
  expect(Application.source).toMatchObject({ targetRevision: 'v2', path: 'out' });
});

test.each<[Teams, string]>([
  [[billing, billing], 'teams[1].name = "billing": is the name of an earlier team'],
  [[billing, { ...billing, name: 'b', namespaces: ['billing'] }], 'is already a namespace of the team billing'],
  [[{ ...billing, name: 'argocd' }], 'teams[0].name = "argocd": is a namespace of Kubernetes, Argo CD or the platform'],
  [[{ ...billing, namespaces: ['ops'] }], 'teams[0].namespaces[0] = "ops": is a namespace of Kubernetes'],
  [[{ ...billing, name: 'invoices' }], 'would share its Application with the chart invoices'],
  [[{ ...billing, namespaces: ['*'] }], 'teams[0].namespaces[0] = "*": is not a valid name'],
  [[{ ...billing, repoUrl: 'https://git.example.com/*' }], 'teams[0].repoUrl = "https://git.example.com/*"'],
  [[{ ...billing, extraKinds: [{ group: '*', kind: '*' }] }], 'extraKinds[0].group = "*": is not an API group'],
  [[{ ...billing, extraKinds: [{ group: '', kind: 'ResourceQuota' }] }], 'would let the team out of its tenant'],
  ['billing' as any, 'teams = "billing": must be a list'],
])('%j is refused', (teams, message) => {
  const withOthers = (app: App): void => {
    new Platform(app, 'platform', { clusterName: 'a', registry: 'a.test', namespace: 'ops' });
    new Chart(app, 'invoices', { namespace: 'invoices' });
    declare(app, teams);
  };
  const warn = jest.spyOn(console, 'warn').mockImplementation(() => undefined);
  expect(() => synthManifests(withOthers)).toThrow(message);
  warn.mockRestore();
});

describe('beside what the platform declares', () => {
  const synth = (namespaces: string[], more: (app: App) => unknown) => (): unknown =>
    synthManifests((app) => {
      more(app);
      declare(app, [{ ...billing, namespaces }]);
    });
  const inPlainChart = (apiVersion: string, kind: string, namespace: string, spec?: object) => (app: App) =>
    new ApiObject(new Chart(app, 'extras'), 'x', { apiVersion, kind, metadata: { name: 'x', namespace }, spec });
  const databaseIn = (namespace: string) =>
    inPlainChart('database.company.com/v1', 'PostgreSQLCluster', namespace, smallDatabase);

  test("a team gets no namespace that holds another's chart or database", () => {
    const chart = (app: App) =>
      new PostgreSQLCluster(new Chart(app, 'theirs', { namespace: 'invoices' }), 'db', smallDatabase);
    expect(synth(['billing', 'invoices'], chart)).toThrow('[1] = "invoices": is the namespace of the chart theirs');
    expect(synth(['billing', 'invoices'], databaseIn('invoices'))).toThrow('holds the database at extras/x');
  });

  test('the platform may put a database into the tenant that a team is named after, and other objects into any tenant', () => {
    expect(synth(['billing'], databaseIn('billing'))).not.toThrow();
    expect(synth(['billing', 'invoices'], inPlainChart('v1', 'Secret', 'invoices'))).not.toThrow();
  });

  test.each([
    ['caches', undefined],
    ['invoices', 'invoices'],
  ])('a team does not get %s, where a custom controller runs', (name, namespace) => {
    const controller = (app: App) =>
      new CustomController(app, 'caches', { image: 'a.test/a:1', kinds: [queueKind], namespace });
    const warn = jest.spyOn(console, 'warn').mockImplementation(() => undefined);
    expect(synth([name], controller)).toThrow(`"${name}": is a namespace of Kubernetes, Argo CD or the platform`);
    warn.mockRestore();
  });
});

test('a namespace that is not a tenant causes a warning', () => {
  const warn = jest.spyOn(console, 'warn').mockImplementation(() => undefined);
  synthManifests((app) => declare(app, [{ ...billing, namespaces: ['billing', 'plain'] }]));
  expect(warn.mock.calls).toEqual([[expect.stringContaining('teams[0]: may deploy to plain, which is no tenant')]]);
  warn.mockRestore();
});

test('each environment has a folder of its own, which its Applications follow', () => {
  const outdir = fs.mkdtempSync(path.join(os.tmpdir(), 'howdah-environments-'));
  for (const environment of ['staging', 'production']) {
    const app = new PlatformApp({ outdir, environment });
    declare(app, [billing]);
    app.synth();
  }
  expect(fs.readdirSync(outdir).sort()).toEqual(['production', 'staging']);
  for (const environment of ['staging', 'production']) {
    const manifests = Object.values(readFolder(path.join(outdir, environment))).flatMap((yaml) => parseManifests(yaml));
    const paths = manifests.filter(({ kind }) => kind === 'Application').map(({ spec }) => spec.source.path);
    expect(paths).toEqual(Array(3).fill(`dist/${environment}`));
  }
  fs.rmSync(outdir, { recursive: true });
});

test.each<[PlatformAppProps, string]>([
  [{ environment: '../up' }, 'environment = "../up": is not a valid name'],
  [{ team: { namespaces: [] } }, 'team.namespaces = []: is too small'],
  [{ enviroment: 'a' } as object, 'enviroment = "a": is not a known field'],
])('a PlatformApp with %j is refused', (props, message) => {
  expect(() => new PlatformApp(props)).toThrow(message);
});

describe("in a team's own repository", () => {
  function synth(apiVersion: string, kind: string, namespace?: string): string {
    const app = new PlatformApp({
      team: { namespaces: ['billing'], extraKinds: [{ group: 'a.test', kind: 'Extra' }] },
    });
    new ApiObject(new Chart(app, 'main', { namespace }), 'x', { apiVersion, kind });
    return app.synthYaml();
  }

  test.each([
    ['v1', 'ConfigMap'],
    ['a.test/v1', 'Extra'],
  ])('%s %s is written', (apiVersion, kind) => expect(synth(apiVersion, kind, 'billing')).toContain(`kind: ${kind}`));

  test.each([
    ['v1', 'ConfigMap', 'shop', "must be one of the team's namespaces: billing"],
    ['v1', 'ConfigMap', undefined, "must be one of the team's namespaces: billing"],
    ['v1', 'Namespace', 'billing', "would reach beyond the team's namespaces"],
    ['argoproj.io/v1alpha1', 'Application', 'billing', "would reach beyond the team's namespaces"],
    ['networking.k8s.io/v1', 'NetworkPolicy', 'billing', "is the controller's to write"],
    ['a.test/v1', 'Other', 'billing', "Have { group: 'a.test', kind: 'Other' } added"],
  ])('%s %s in %s is refused', (apiVersion, kind, namespace, message) => {
    expect(() => synth(apiVersion, kind, namespace)).toThrow(message);
  });
});
