import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { compileFunction } from 'node:vm';
import { transformSync } from '@swc/core';
import * as cdk8s from 'cdk8s';
import { parseControllerSettings } from '../../../cli/commands/doctor/context';
import { init } from '../../../cli/commands/init';
import type { InitOptions } from '../../../cli/commands/init/options';
import { findPackageSource, parsePackageSource } from '../../../cli/commands/init/package-source';
import * as howdah from '../../../lib';
import { version } from '../../../package.json';
import { parseManifests } from '../../support/synth';

const url = 'git+https://git.example.com/howdah.git#v1';
let root: string;
let folder: string;

beforeEach(() => {
  root = fs.mkdtempSync(path.join(os.tmpdir(), 'howdah-init-'));
  folder = path.join(root, 'billing');
});
afterEach(() => fs.rmSync(root, { recursive: true }));

function write(name: string, content = 'mine'): string {
  const file = path.join(root, name);
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, content);
  return file;
}

const read = (name: string): string => fs.readFileSync(path.join(folder, name), 'utf8');
const everything = (): string[] => fs.readdirSync(root, { recursive: true, encoding: 'utf8' }).sort();

test("the namespace is the folder's name, and the package comes from the given source", () => {
  const { text } = init(folder, { package: url });
  expect(read('src/app.ts')).toContain("const namespace = 'billing';");
  expect(JSON.parse(read('package.json')).dependencies.howdah).toBe(url);
  expect(text).toMatch(/\{ name: 'billing', repoUrl: .*, path: 'dist' \}/);
});

test("the entry for the platform names each environment's folder", () => {
  const { text } = init(folder, { package: url, environments: ['staging', 'prod'] });
  expect(text.match(/path: '.*'/g)).toEqual(["path: 'dist/staging'", "path: 'dist/prod'"]);
});

test('a packed file is copied into the repository', () => {
  init(folder, { package: write('my howdah.tgz', 'packed') });
  expect(JSON.parse(read('package.json')).dependencies.howdah).toBe('file:vendor/my-howdah.tgz');
  expect(read('vendor/my-howdah.tgz')).toBe('packed');
});

test("a Git host's README and .gitignore are kept", () => {
  for (const name of ['README.md', '.gitignore']) write(`billing/${name}`);
  expect(init(folder, { package: url }).data).toMatchObject({ kept: ['README.md', '.gitignore'] });
  expect([read('README.md'), read('.gitignore')]).toEqual(['mine', 'mine']);
});

test.each(['billing/test/app.test.ts', 'billing/package.json', 'billing/src', 'billing'])(
  'with a file at %s, nothing is written',
  (name) => {
    const file = write(name);
    const before = everything();
    expect(() => init(folder, { package: url })).toThrow(`Nothing was written, since these exist: ${file}.`);
    expect(everything()).toEqual(before);
    expect(fs.readFileSync(file, 'utf8')).toBe('mine');
  },
);

test('a dangling link is not written through', () => {
  fs.mkdirSync(folder);
  fs.symlinkSync(path.join(root, 'elsewhere'), path.join(folder, 'package.json'));
  expect(() => init(folder, { package: url })).toThrow('Nothing was written');
});

test.each<[InitOptions, string]>([
  [{ namespace: "Bill'ing" }, 'is not a valid name'],
  [{ namespace: 'default' }, `namespace = "default": cannot be a tenant's`],
  [{ environments: ['a', '../b'] }, '--environments = "../b": is not a valid name'],
  [{ environments: ['a', 'a'] }, 'is listed twice'],
  [{ package: '^0.1.0' }, 'does not say where the package comes from'],
  [{ package: 'howdah' }, 'does not say where the package comes from'],
  [{ package: 'npm:howdah@1' }, 'does not say where the package comes from'],
  [{ package: 'missing.tgz' }, 'missing.tgz is not a file'],
  [{ package: 'git+https://me:secret@git.example.com/a.git' }, 'holds credentials'],
  [{ package: 'git+https://token@git.example.com/a.git' }, 'holds credentials'],
  [{ package: undefined }, 'npm has no record of where this copy of Howdah came from'],
])('%j is refused, and nothing is written', (options, message) => {
  expect(() => init(folder, { package: url, ...options })).toThrow(message);
  expect(everything()).toEqual([]);
});

test.each(['git+ssh://git@git.example.com/a.git#1f2e', 'github:a/b#v1', 'https://a.test/h.tgz', 'npm:@a/howdah@1.0.0'])(
  'the package source %s is used unchanged',
  (spec) => expect(parsePackageSource(spec, root)).toEqual({ dependency: spec }),
);

test("with no option, the package source is read from npm's lock file", () => {
  const sourceFor = (resolved: string): unknown => {
    write(
      'tool/node_modules/.package-lock.json',
      JSON.stringify({ packages: { 'node_modules/howdah': { resolved } } }),
    );
    return findPackageSource(path.join(root, 'tool/node_modules/howdah/build/bin/howdah.js'));
  };
  expect(sourceFor(url)).toEqual({ dependency: url });
  const from = write('howdah-1.tgz');
  expect(sourceFor('file:../howdah-1.tgz')).toMatchObject({ vendored: { from } });
});

describe('--platform', () => {
  const platform: InitOptions = {
    package: url,
    platform: true,
    clusterName: 'prod',
    registry: 'registry.example.com:5000/howdah',
    repoUrl: 'git@git.example.com:ops/platform.git',
  };

  // Synth warns that the example database has no backups.
  beforeEach(() => jest.spyOn(console, 'warn').mockImplementation());
  afterEach(() => jest.restoreAllMocks());

  /** Runs the generated app against this checkout's library. */
  function synthesize(): any[][] {
    const { code } = transformSync(read('src/app.ts'), {
      jsc: { parser: { syntax: 'typescript' }, target: 'es2022' },
      module: { type: 'commonjs' },
    });
    const app: any = {};
    const modules: Record<string, unknown> = { cdk8s, howdah };
    compileFunction(code, ['exports', 'require'])(app, (name: string) => modules[name]);
    return app.environments.map((each: unknown) => parseManifests(app.buildApp(each).synthYaml()));
  }

  const settingsIn = (manifests: any[]): unknown =>
    parseControllerSettings(manifests.find(({ kind }) => kind === 'Deployment'));
  const rootIn = (manifests: any[]): any =>
    manifests.find(({ kind, metadata }) => kind === 'Application' && metadata.name === 'howdah-root');

  test('declares the platform on the official images, a tenant, a database and GitOps', () => {
    const repoUrl = "https://git.example.com/o'brien/platform.git";
    const { text } = init(folder, { ...platform, repoUrl, argoNamespace: 'openshift-gitops' });
    const [manifests = []] = synthesize();
    expect(settingsIn(manifests)).toMatchObject({
      clusterName: 'prod',
      controllerImage: `${platform.registry}/controller:${version}`,
      postgresqlImage: 'postgres:{version}-bookworm',
    });
    expect(rootIn(manifests)).toMatchObject({
      metadata: { namespace: 'openshift-gitops' },
      spec: { source: { repoURL: repoUrl, path: 'dist' } },
    });
    expect(manifests.find(({ kind }) => kind === 'TenantNamespace')).toMatchObject({
      metadata: { name: 'example' },
      spec: { strict: true },
    });
    expect(manifests.find(({ kind }) => kind === 'PostgreSQLCluster').metadata.namespace).toBe('example');
    expect(JSON.parse(read('package.json')).scripts.images).toBe(`howdah images --registry ${platform.registry}`);
    expect(text).toContain('kubectl apply -f dist/root.yaml');
  });

  test.each(['platform', 'tenants', 'gitops', 'root', 'a'.repeat(63)])('the tenant may be named %s', (namespace) => {
    init(folder, { ...platform, namespace });
    expect(synthesize()[0]?.find(({ kind }) => kind === 'PostgreSQLCluster').metadata.namespace).toBe(namespace);
  });

  test('each environment is a cluster with a name and a folder of its own', () => {
    const { text } = init(folder, { ...platform, clusterName: 'eu', environments: ['staging', 'prod'] });
    const apps = synthesize();
    expect(apps.map(settingsIn)).toMatchObject([{ clusterName: 'eu-staging' }, { clusterName: 'eu-prod' }]);
    expect(apps.map((manifests) => rootIn(manifests).spec.source.path)).toEqual(['dist/staging', 'dist/prod']);
    expect(text).toContain('kubectl apply -f dist/staging/root.yaml');
  });

  test('names every option that is missing', () => {
    expect(() => init(folder, { package: url, platform: true })).toThrow(
      /^--cluster-name: is required.*\n--registry: is required.*\n--repo-url: is required/,
    );
  });

  test.each<[InitOptions, string]>([
    [{ clusterName: 'Prod' }, '--cluster-name = "Prod": is not a valid name'],
    [{ clusterName: 'a'.repeat(60), environments: ['staging'] }, '--cluster-name with --environments'],
    [{ registry: 'https://registry.example.com' }, '--registry = "https://registry.example.com": must be a registry'],
    [{ registry: 'a.test/x; true' }, 'must be a registry'],
    [{ repoUrl: 'platform' }, '--repo-url = "platform": is not the URL of a Git repository'],
    [{ repoUrl: 'https://me:secret@a.test/a.git' }, '"https://me:***@a.test/a.git": holds a password'],
    [{ registry: 'me:secret@a.test/howdah' }, '"me:***@a.test/howdah": must be a registry'],
    [{ argoNamespace: 'a b' }, '--argo-namespace = "a b": is not a valid name'],
    [{ namespace: 'howdah-system' }, "cannot be a tenant's"],
    [{ namespace: 'gitops', argoNamespace: 'gitops' }, "cannot be a tenant's"],
    [{ platform: false }, "--registry: is only for a platform's repository. Add --platform"],
  ])('%j is refused, and nothing is written', (options, message) => {
    expect(() => init(folder, { ...platform, ...options })).toThrow(message);
    expect(everything()).toEqual([]);
  });

  test('overwrites nothing', () => {
    const file = write('billing/src/app.ts');
    const before = everything();
    expect(() => init(folder, platform)).toThrow(`Nothing was written, since these exist: ${file}.`);
    expect([everything(), read('src/app.ts')]).toEqual([before, 'mine']);
  });
});
