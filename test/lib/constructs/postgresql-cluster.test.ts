import { type App, Chart, Cron, Duration, JsonPatch, Lazy, Size } from 'cdk8s';
import { Construct } from 'constructs';
import { PostgreSQLCluster, type PostgreSQLClusterProps, TenantNamespace } from '../../../lib';
import {
  appClasses,
  parseManifests,
  smallDatabase,
  synthFiles,
  synthManifests,
  trickyStrings,
} from '../../support/synth';

const team = (app: App, namespace = 'billing', id = namespace): Chart => new Chart(app, id, { namespace });

afterEach(() => jest.restoreAllMocks());

describe.each(appClasses)('in %s', (_, Class) => {
  const declare = (props: Partial<PostgreSQLClusterProps>) => (app: App) =>
    new PostgreSQLCluster(team(app), 'db', { ...smallDatabase, ...props });

  test('the id is the name however deeply the construct is nested, and the spec is what was given', () => {
    const manifests = synthManifests(
      (app) => new PostgreSQLCluster(new Construct(team(app), 'nested'), 'db', smallDatabase),
      Class,
    );
    expect(manifests).toEqual([
      {
        apiVersion: 'database.company.com/v1',
        kind: 'PostgreSQLCluster',
        metadata: { name: 'db', namespace: 'billing' },
        spec: smallDatabase,
      },
    ]);
  });

  test("cdk8s' units and lazy values become text", () => {
    const props = {
      version: Lazy.any({ produce: () => '17' }),
      storage: { size: Size.gibibytes(1.5) },
      resources: { limits: { memory: Size.mebibytes(512) } },
      highAvailability: { maxLag: Size.mebibytes(16), failoverTimeout: Duration.seconds(2.5) },
      backup: { schedule: Cron.weekly(), retention: Duration.hours(48) },
    };
    expect(synthManifests(declare(props), Class)[0].spec).toEqual({
      instances: 1,
      version: '17',
      storage: { size: '1536Mi' },
      resources: { limits: { memory: '512Mi' } },
      highAvailability: { maxLag: '16Mi', failoverTimeout: '2500ms' },
      backup: { schedule: '0 0 * * 0', retention: '2d' },
    });
  });

  test('a unit that does not fit its field is an error', () => {
    expect(() => synthFiles(declare({ backup: { retention: Duration.hours(36) } }), Class)).toThrow(
      '[billing/db] spec.backup.retention = "1.5d": must be a whole number of days or weeks',
    );
  });

  test.each(['1.1', '1.2'] as const)('strings stay strings when read as YAML %s', (version) => {
    const [yaml] = Object.values(synthFiles(declare({ podMetadata: { annotations: trickyStrings } }), Class));
    expect(parseManifests(yaml!, version)[0].spec.podMetadata.annotations).toEqual(trickyStrings);
    expect(yaml).toContain('"="');
  });

  test('a name of 53 characters is refused, with the limit', () => {
    expect(() => synthFiles((app) => new PostgreSQLCluster(team(app), 'a'.repeat(53), smallDatabase), Class)).toThrow(
      'must be at most 52 characters',
    );
  });

  test('one name in two namespaces is written twice', () => {
    const manifests = synthManifests(
      (app) => ['a', 'b'].map((namespace) => new PostgreSQLCluster(team(app, namespace), 'db', smallDatabase)),
      Class,
    );
    expect(manifests.map(({ metadata }) => `${metadata.namespace}/${metadata.name}`)).toEqual(['a/db', 'b/db']);
  });

  test('one name twice in one namespace is an error that names both', () => {
    const twice = (app: App) =>
      ['a', 'b'].map((id) => new PostgreSQLCluster(team(app, 'billing', id), 'db', smallDatabase));
    expect(() => synthFiles(twice, Class)).toThrow(
      '[b/db] metadata.name = "db": is already the name of the PostgreSQLCluster at a/db, in the namespace billing',
    );
  });

  test("a tenant does not take its chart's namespace, so two tenants with the same name clash", () => {
    const [tenant] = synthManifests((app) => new TenantNamespace(team(app), 'billing'), Class);
    expect(tenant.metadata).toEqual({ name: 'billing' });
    const twice = (app: App) => ['a', 'b'].map((namespace) => new TenantNamespace(team(app, namespace), 'billing'));
    expect(() => synthFiles(twice, Class)).toThrow('is already the name of the TenantNamespace at a/billing');
  });

  test('a JSON patch is validated too', () => {
    const patched = (app: App) => declare({})(app).addJsonPatch(JsonPatch.replace('/spec/instances', 0));
    expect(() => synthFiles(patched, Class)).toThrow('spec.instances = 0');
  });

  test('a database with no backup, and a tenant with a system name, each cause one warning', () => {
    const warn = jest.spyOn(console, 'warn').mockImplementation(() => {});
    synthFiles((app) => {
      const chart = team(app);
      new PostgreSQLCluster(chart, 'unsaved', { ...smallDatabase, backup: undefined });
      new PostgreSQLCluster(chart, 'on-purpose', smallDatabase);
      new TenantNamespace(new Chart(app, 'tenants'), 'kube-system');
    }, Class);
    expect(warn.mock.calls).toEqual([
      [expect.stringContaining('[billing/unsaved] spec.backup is not set')],
      [expect.stringContaining('[tenants/kube-system] kube-system is a system namespace')],
    ]);
  });
});

test('a misspelt key of the metadata is an error, and the real ones pass', () => {
  const synth = (metadata: object) =>
    synthManifests((app) => new PostgreSQLCluster(team(app), 'db', { ...smallDatabase, metadata }));
  expect(() => synth({ namspace: 'other' })).toThrow(
    '[billing/db] metadata.namspace = "other": is not a known field. Did you mean namespace?',
  );
  const metadata = { name: 'a', labels: { b: 'c' }, annotations: { d: 'e' }, finalizers: ['example.com/f'] };
  expect(synth(metadata)[0].metadata).toEqual({ ...metadata, namespace: 'billing' });
});
