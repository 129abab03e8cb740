import { Chart } from 'cdk8s';
import type { Plan } from '../../../../cli/commands/plan/compare';
import { Platform, PostgreSQLCluster } from '../../../../lib';
import { GENERATED_HEADER } from '../../../../lib/synth/output';
import { smallDatabase, synthManifests } from '../../../support/synth';
import { DATABASE } from '../../files';
import { buildPlan, database, formatYaml } from './fixtures';

const summary = ({ resources }: Plan): string[] =>
  resources.map((each) => `${each.action} ${each.name} ${each.effect}`);
const codes = ({ resources }: Plan): string[] => resources.flatMap(({ warnings }) => warnings.map(({ code }) => code));
const object = (apiVersion: string, kind: string, name: string, rest: object = {}) => ({
  apiVersion,
  kind,
  metadata: { name },
  ...rest,
});
const tenant = (spec: object = {}, name = 'billing') =>
  object('platform.example.com/v1', 'TenantNamespace', name, { spec });
const DELETE = { deletionPolicy: 'Delete' };

describe('a database', () => {
  const store = { destination: 's3://backups/db' };
  test.each<[object, object, string, string[]?]>([
    [{}, { maintenance: { window: 'Sun:03:00-Sun:04:00' } }, 'Nothing'],
    [{}, { storage: { size: '10240Mi' }, networking: { port: 5432 } }, 'Nothing'],
    [{}, { parameters: { work_mem: '8MB' } }, 'Reload'],
    [{}, { storage: { size: '20Gi' } }, 'Reload'],
    [{}, { parameters: { work_mem: '8MB', max_connections: 300 } }, 'RollingRestart'],
    [{}, { version: '16.4' }, 'RollingRestart'],
    [{}, { version: '17' }, 'Downtime'],
    [{}, { version: '15' }, 'Refused'],
    [{}, { storage: { size: '5Gi' } }, 'Refused'],
    [{}, { instances: 0 }, 'Refused'],
    [{}, { replicas: 5 }, 'Refused'],
    [{ backup: {} }, { backup: { retention: '7d' } }, 'DataDeleted'],
    [{ backup: {} }, { backup: store }, 'DataRetained'],
    [{ backup: {} }, {}, 'DataRetained', ['BackupsOff']],
    [{ backup: store }, { backup: { ...store, enabled: false } }, 'DataRetained', ['BackupsOff']],
    [{}, { highAvailability: { synchronousReplication: false } }, 'Reload', ['SynchronousReplicationOff']],
    [{}, { instances: 2 }, 'Reload', ['SynchronousReplicationOff']],
    [{}, { instances: 2, highAvailability: { synchronousReplication: true } }, 'Reload'],
    [{}, { instances: 1 }, 'Reload', ['SynchronousReplicationOff', 'FailoverOff']],
    [{}, { highAvailability: { enabled: false } }, 'Reload', ['FailoverOff']],
    [{}, DELETE, 'Nothing', ['DeletionAllowed']],
    [{ paused: true }, { paused: true, version: '17' }, 'Downtime', ['Paused']],
    [{ databases: [{ name: 'a' }] }, { databases: [{ name: 'b' }] }, 'DataRetained', ['Renamed']],
    [{ version: '13' }, { version: '14' }, 'Downtime', ['Check']],
    [{ version: '14' }, { version: '14', instances: 4 }, 'Reload'],
    [{ instances: 0 }, { version: '17' }, 'Downtime', ['InvalidBefore']],
  ])('that changes from %j to %j has the effect %s', (before, after, effect, warnings = []) => {
    const plan = buildPlan([database(before)], [database(after)]);
    expect([summary(plan), codes(plan)]).toEqual([[`Update db ${effect}`], warnings]);
    expect(plan.safe).toBe(!/Data|Refused/.test(effect));
  });

  test('that is only formatted differently, or moves to another file, does not change', () => {
    const saved = `\uFEFF# Billing\r\n${DATABASE.replaceAll('\n', '\r\n')}  backup:\r\n`;
    expect(buildPlan([database()], { 'db.yml': saved })).toMatchObject({ safe: true, resources: [], unchanged: 1 });
  });

  test('is safe to create, and the effect of removing it depends on its deletionPolicy', () => {
    const kept = { annotations: { 'argocd.argoproj.io/sync-options': 'Prune=false,Delete=false' } };
    expect(summary(buildPlan([], [database()]))).toEqual(['Create db Nothing']);
    expect(summary(buildPlan([database()], []))).toEqual(['Remove db DataRetained']);
    expect(summary(buildPlan([database(DELETE)], []))).toEqual(['Remove db DataDeleted']);
    expect(summary(buildPlan([database(DELETE, kept)], []))).toEqual(['Remove db DataRetained']);
    expect(summary(buildPlan([database({ ...DELETE, instances: 0 })], []))).toEqual(['Remove db DataDeleted']);
  });
});

describe('a rename', () => {
  const listWarnings = ({ resources }: Plan) =>
    resources.flatMap(({ name, warnings }) => warnings.map(({ message }) => `${name}: ${message}`));

  test.each<[object, object, RegExp]>([
    [{}, { name: 'orders' }, /billing\/db, renamed.*empty database/],
    [{ instances: 5 }, { name: 'orders' }, /billing\/db, renamed/],
    [{}, { namespace: 'shop' }, /billing\/db, moved.*empty database/],
    [{ bootstrap: { restore: { cluster: 'db' } } }, { name: 'copy' }, /starts from its spec.bootstrap/],
  ])('with %j to %j is detected, and is not safe', (spec, metadata, expected) => {
    const plan = buildPlan([database()], [database(spec, metadata)]);
    expect([plan.safe, listWarnings(plan)]).toEqual([false, [expect.stringMatching(expected)]]);
  });

  test.each<[string, object]>([
    ['another database', { bootstrap: { restore: { cluster: 'other' } } }],
    ['another archive', { bootstrap: { restore: { destination: 's3://bucket/prod/billing/other' } } }],
    ['another server', { bootstrap: { import: { host: 'db.example.com', credentialsSecret: 'a' } } }],
    ['another leader', { standby: { host: 'db-rw.shop.svc', credentialsSecret: 'a' } }],
  ])('is not assumed when a copy of %s is added beside a removal', (_, spec) => {
    const plan = buildPlan([database()], [database(spec, { name: 'copy' })]);
    expect([plan.safe, listWarnings(plan)]).toEqual([false, []]);
  });

  test.each<object>([
    { bootstrap: { restore: { cluster: 'db' } } },
    { bootstrap: { restore: { destination: 's3://bucket/prod/billing/db/' } } },
    { bootstrap: { restore: { destination: 's3://own' } } },
    { bootstrap: { import: { host: 'db-rw', credentialsSecret: 'a' } } },
    { standby: { host: 'db-rw.billing.svc', credentialsSecret: 'a' } },
  ])('is distinguished from %j, which copies the database that is removed', (spec) => {
    const backup = JSON.stringify(spec).includes('s3://own') ? { destination: 's3://own' } : {};
    const before = [database({}, { name: 'a' }), database({ backup })];
    expect(listWarnings(buildPlan(before, [database(spec, { name: 'copy' })]))).toEqual([
      expect.stringMatching(/^copy: This is a copy of billing\/db, which the same change removes/),
    ]);
  });

  test('is not assumed when it could be of any of several databases', () => {
    const before = [database({}, { name: 'a' }), database({}, { name: 'b' })];
    expect(listWarnings(buildPlan(before, [database({ instances: 1 }, { name: 'c' })]))).toEqual([]);
  });

  test('of two databases pairs each old name with the right new name', () => {
    const [large, small] = [{ instances: 5 }, { instances: 1 }];
    const before = [database(large, { name: 'a' }), database(small, { name: 'b' })];
    const after = [database(small, { name: 'c' }), database(large, { name: 'd' })];
    expect(listWarnings(buildPlan(before, after))).toEqual([
      expect.stringMatching(/^c: .*billing\/b,/),
      expect.stringMatching(/^d: .*billing\/a,/),
    ]);
  });

  test('is not assumed for unrelated databases', () => {
    expect(codes(buildPlan([database()], [database({ instances: 1 }, { name: 'x', namespace: 'y' })]))).toEqual([]);
  });

  test('of a tenant is detected', () => {
    expect(listWarnings(buildPlan([tenant()], [tenant({}, 'shop')]))).toEqual([
      expect.stringMatching(/empty namespace/),
    ]);
  });
});

test.each<[string, object[], object[], string[]]>([
  ['a larger quota', [tenant()], [tenant({ quota: { cpu: '64' } })], ['Update billing Reload']],
  [
    'a quota that a database no longer fits',
    [tenant(), database()],
    [tenant({ quota: { storage: '20Gi' } }), database()],
    ['Keep db Refused', 'Update billing Reload'],
  ],
  ['a tenant that is removed', [tenant()], [], ['Remove billing DataRetained']],
  [
    'a tenant that takes its database along',
    [tenant(DELETE), database(DELETE)],
    [database(DELETE)],
    ['Remove billing DataDeleted', 'Keep db DataDeleted'],
  ],
  [
    'a removed tenant that holds retained data',
    [tenant(DELETE), database()],
    [database()],
    ['Remove billing DataRetained'],
  ],
  [
    'a plain namespace that is removed',
    [object('v1', 'Namespace', 'billing'), database()],
    [database()],
    ['Remove billing DataDeleted', 'Keep db DataDeleted'],
  ],
  ['a database that is declared twice', [database()], [database(), database()], ['Keep db Refused']],
  ['a PVC that is removed', [object('v1', 'PersistentVolumeClaim', 'files')], [], ['Remove files DataDeleted']],
  [
    "a workload's new pods",
    [object('apps/v1', 'Deployment', 'api', { spec: { template: { spec: { hostname: 'a' } } } })],
    [object('apps/v1', 'Deployment', 'api', { spec: { template: { spec: { hostname: 'b' } } } })],
    ['Update api RollingRestart'],
  ],
  [
    "a workload's new selector",
    [object('apps/v1', 'Deployment', 'api', { spec: { selector: { matchLabels: { app: 'a' } } } })],
    [object('apps/v1', 'Deployment', 'api', { spec: { selector: { matchLabels: { app: 'b' } } } })],
    ['Update api Refused'],
  ],
  [
    'an edited backup request',
    [object('database.company.com/v1', 'PostgreSQLBackup', 'now', { spec: { cluster: 'a' } })],
    [object('database.company.com/v1', 'PostgreSQLBackup', 'now', { spec: { cluster: 'b' } })],
    ['Update now Refused'],
  ],
])('the plan for %s', (_, before, after, expected) => {
  expect(summary(buildPlan(before, after))).toEqual(expected);
});

test('the plan shows no value of another kind, since the value may be secret', () => {
  const secret = (password: string) => object('v1', 'Secret', 'login', { stringData: { password } });
  const plan = buildPlan([secret('first-secret')], [secret('second-secret')]);
  expect(plan.resources[0]?.changes.map(({ field }) => field)).toEqual(['stringData.password']);
  expect(JSON.stringify(plan)).not.toContain('-secret');
});

describe('a change of the platform reaches the databases that are declared beside it', () => {
  const declared = (props: object): object[] =>
    synthManifests((app) => {
      const backup = { destination: 's3://backups/all' };
      new Platform(app, 'platform', { clusterName: 'prod', registry: 'registry.example.com/howdah', backup, ...props });
      const chart = new Chart(app, 'billing', { namespace: 'billing' });
      new PostgreSQLCluster(chart, 'plain', smallDatabase);
      new PostgreSQLCluster(chart, 'auto', { ...smallDatabase, backup: {}, maintenance: { autoUpgrade: true } });
    }).filter(({ kind }) => kind === 'Deployment' || kind === 'PostgreSQLCluster');
  const before = declared({});

  test.each([
    [{ controllerImage: 'registry.example.com/controller:2' }, 'RollingRestart', 'RollingRestart'],
    [{ catalog: { 16: 'registry.example.com/postgresql:16.9' } }, 'Nothing', 'RollingRestart'],
    [{ postgresqlImage: 'postgres:{version}-bookworm' }, 'Nothing', 'RollingRestart'],
    [{ clusterName: 'other' }, undefined, 'DataRetained'],
    [{ backup: { destination: 's3://backups/other' } }, undefined, 'DataRetained'],
    [{ backup: { destination: 's3://backups/all', endpoint: 'https://s3.test' } }, undefined, 'DataRetained'],
  ])('when the props change to %j', (props, ...expected) => {
    const { resources } = buildPlan(before, declared(props));
    expect(['plain', 'auto'].map((name) => resources.find((each) => each.name === name)?.effect)).toEqual(expected);
    expect(resources.filter(({ kind }) => kind === 'Platform')).toMatchObject([{ action: 'Update' }]);
  });

  test('when the endpoint changes, the backups of databases in other Git repositories are left behind too', () => {
    const at = (endpoint: string): object[] => declared({ backup: { endpoint, destination: 's3://all' } }).slice(0, 1);
    const first = at('https://a.test');
    expect(summary(buildPlan(first, at('https://b.test')))).toEqual(['Update prod DataRetained']);
    expect(buildPlan(first, at('https://a.test:443')).safe).toBe(true);
  });

  test("repeating the platform's endpoint in a database's spec changes nothing", () => {
    const endpoint = 'https://a.test';
    const [platform = {}] = declared({ backup: { endpoint, destination: 's3://all' } });
    const plan = buildPlan([platform, database({ backup: {} })], [platform, database({ backup: { endpoint } })]);
    expect(summary(plan)).toEqual(['Update db Nothing']);
  });
});

describe('environments', () => {
  const file = (spec?: object): string => GENERATED_HEADER + formatYaml([database(spec)]);

  test('are each compared with their own earlier state', () => {
    const before = { 'prod/a.yaml': file(), 'staging/a.yaml': file() };
    expect(buildPlan(before, { ...before, 'staging/a.yaml': file({ version: '17' }) })).toMatchObject({
      resources: [{ environment: 'staging', effect: 'Downtime', file: 'new/staging/a.yaml' }],
      unchanged: 1,
    });
  });

  test('can be added safely, but not renamed', () => {
    const before = { 'prod/a.yaml': file() };
    expect(summary(buildPlan(before, { ...before, 'staging/a.yaml': file() }))).toEqual(['Create db Nothing']);
    expect(codes(buildPlan(before, { 'live/a.yaml': file() }))).toEqual(['Renamed']);
  });
});

test('a file that cannot be read is an error, and never a removal', () => {
  const broken = { 'db.yaml': DATABASE.replace('  instances', '\tinstances') };
  expect(() => buildPlan([database()], broken)).toThrow(/There is no plan.*\nnew\/db.yaml:7:1/);
  expect(() => buildPlan(broken, [database()])).toThrow('Compare with the last revision that synced.');
  expect(() => buildPlan([database()], { 'db.yaml': DATABASE.replace('name:', 'nmae:') })).toThrow(
    'Did you mean name?',
  );
});

test('of hundreds of errors, a hundred are listed', () => {
  const { resources } = buildPlan([database()], { 'db.yaml': DATABASE + '  paused: false\n'.repeat(301) });
  expect(resources[0]?.changes).toHaveLength(101);
  expect(resources[0]?.changes.at(-1)).toMatchObject({
    effect: 'Refused',
    reason: expect.stringMatching(/^200 more/),
  });
  const unreadable = { 'db.yaml': '---\nkind: ]\n'.repeat(300) };
  expect(() => buildPlan([database()], unreadable)).toThrow(/^(.*\n){101}.*200 more.*$/);
});
