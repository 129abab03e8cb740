import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import * as cdk8s from 'cdk8s';
import * as howdah from '../../../lib';
import { readFolder, smallDatabase, synthFiles } from '../../support/synth';

const { Chart } = cdk8s;
const { GitOps, Platform, PlatformApp, PostgreSQLCluster, TenantNamespace } = howdah;

let outdir: string;
beforeEach(() => (outdir = fs.mkdtempSync(path.join(os.tmpdir(), 'howdah-app-'))));
afterEach(() => fs.rmSync(outdir, { recursive: true }));

function appWith(...namespaces: string[]): howdah.PlatformApp {
  const app = new PlatformApp({ outdir });
  for (const namespace of namespaces)
    new PostgreSQLCluster(new Chart(app, namespace, { namespace }), 'db', smallDatabase);
  return app;
}

test('every error is listed at once, with no stack, and the folder stays as it was', () => {
  appWith('old').synth();
  const before = readFolder(outdir);
  const app = appWith('fine');
  new Platform(app, 'platform', { clusterName: 'Prod', registry: 'registry.example.com' });
  new GitOps(app, 'gitops', { repoUrl: 'example.com' });
  new TenantNamespace(new Chart(app, 'tenants'), 'billing', { quota: { memory: 'lots' } });
  const billing = new Chart(app, 'billing', { namespace: 'billing' });
  new PostgreSQLCluster(billing, 'db', { ...smallDatabase, instances: 0, networking: { port: 80 } });

  let stack = '';
  try {
    app.synth();
  } catch (error) {
    stack = (error as Error).stack!;
  }
  expect(stack.split('\n')).toEqual([
    'SynthError: The app has 5 faults, so nothing was written:',
    expect.stringContaining('[platform] clusterName = "Prod": is not a valid name. Use up to 63 lower-case'),
    expect.stringContaining('[gitops] repoUrl = "example.com": is not the URL of a Git repository. Write it like'),
    expect.stringContaining('[tenants/billing] spec.quota.memory = "lots": is not an amount of bytes. Use a number'),
    expect.stringContaining('[billing/db] spec.instances = 0: must be from 1 to 20. Use 1'),
    expect.stringContaining('[billing/db] spec.networking.port = 80: must be from 1024 to 65535.'),
  ]);
  expect(readFolder(outdir)).toEqual(before);
});

test('synth removes its own stale files, and no others', () => {
  appWith('a', 'b').synth();
  fs.writeFileSync(path.join(outdir, 'by-hand.yaml'), 'kind: ConfigMap\n');
  appWith('a').synth();
  expect(Object.keys(readFolder(outdir))).toEqual(['by-hand.yaml', 'team-a.yaml']);
});

test('moving a database to another chart of its namespace changes no file', () => {
  const declaredIn = (id: string) =>
    synthFiles((app) => {
      new GitOps(app, 'gitops', { repoUrl: 'https://git.example.com/platform.git' });
      new PostgreSQLCluster(new Chart(app, id, { namespace: 'billing' }), 'db', smallDatabase);
    });
  expect(declaredIn('after')).toEqual(declaredIn('before'));
});

test('two charts that would share a file are an error', () => {
  const app = appWith('billing');
  new Chart(app, 'team-billing');
  expect(() => app.synth()).toThrow('[team-billing] would be written as "team-billing", like billing.');
});

test.each(['Billing', 'a/b', 'a/../../b'])(
  "a chart's namespace %s is an error before any file is written",
  (namespace) => {
    const app = appWith('billing');
    new Chart(app, 'team', { namespace });
    expect(() => app.synth()).toThrow(`[team] namespace = "${namespace}": is not a valid name.`);
    expect(readFolder(outdir)).toEqual({});
  },
);

describe('with a second copy of cdk8s and of this package', () => {
  let second: { cdk8s: typeof cdk8s; howdah: typeof howdah };
  beforeAll(() => {
    jest.isolateModules(() => {
      second = { cdk8s: jest.requireActual('cdk8s'), howdah: jest.requireActual('../../../lib') };
    });
  });

  const declare = (kit: typeof second, app: cdk8s.App): void => {
    new kit.howdah.Platform(app, 'howdah', {
      clusterName: 'prod',
      registry: 'registry.example.com',
      backup: { destination: 's3://backups' },
    });
    new kit.howdah.GitOps(app, 'argo', { repoUrl: 'https://git.example.com/platform.git' });
    const chart = new kit.cdk8s.Chart(app, 'billing', { namespace: 'billing' });
    new kit.howdah.PostgreSQLCluster(chart, 'a', { ...smallDatabase, storage: { size: cdk8s.Size.gibibytes(2) } });
    new PostgreSQLCluster(chart, 'b', {
      ...smallDatabase,
      version: kit.cdk8s.Lazy.any({ produce: () => '17' }),
      storage: { size: kit.cdk8s.Size.gibibytes(3) },
      backup: { schedule: kit.cdk8s.Cron.daily(), retention: kit.cdk8s.Duration.days(7) },
    });
  };

  test('the output is the same', () => {
    expect(second.cdk8s.Size).not.toBe(cdk8s.Size);
    expect(second.howdah.GitOps).not.toBe(GitOps);
    expect(synthFiles((app) => declare(second, app))).toEqual(synthFiles((app) => declare({ cdk8s, howdah }, app)));
  });

  test('a duplicate across the copies is reported once', () => {
    const app = appWith('billing');
    new second.howdah.PostgreSQLCluster(
      new second.cdk8s.Chart(app, 'other', { namespace: 'billing' }),
      'db',
      smallDatabase,
    );
    expect(() => app.synth()).toThrow(/has 1 fault.*\n.*is already the name/);
  });
});
