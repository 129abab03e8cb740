// Tests values that the schemas accept, but that do not work or are seldom intended.
import { type App, Chart, Lazy } from 'cdk8s';
import { validateFiles } from '../../../cli/commands/validate';
import { CustomController, GitOps, Platform, PlatformApp, PostgreSQLCluster, TenantNamespace } from '../../../lib';
import { MAJOR_VERSIONS } from '../../../lib/api/v1/versions';
import { buildPlan, database, formatYaml } from '../../cli/commands/plan/fixtures';
import { appClasses, smallDatabase, synthFiles } from '../../support/synth';

function listFindings(...objects: object[]): string[] {
  const files = [{ name: 'db.yaml', bytes: Buffer.from(formatYaml(objects)), found: false }];
  const { findings } = validateFiles(files, { now: new Date('2020-01-01') });
  return findings.map(({ severity, message }) => `${severity}: ${message}`);
}

const like = (...patterns: RegExp[]): unknown[] => patterns.map((pattern) => expect.stringMatching(pattern));
const team = (app: App): Chart => new Chart(app, 'team', { namespace: 'team' });

afterEach(() => jest.restoreAllMocks());

describe('parameters', () => {
  test.each<[string, object, RegExp]>([
    ['16', { shared_bufers: '1GB' }, /^warning: spec.parameters.shared_bufers .*16.*Did you mean shared_buffers\?/],
    ['16', { WorkMem: '1GB' }, /Did you mean work_mem\?/],
    ['16', { frobnicate: 1 }, /frobnicate = 1: is no setting of PostgreSQL 16.* Remove it/],
    ['16', { block_size: 8192 }, /is no setting of PostgreSQL 16/],
    ['16.4', { transaction_timeout: '1s' }, /only PostgreSQL 17 and later/],
    ['13', { wal_keep_segments: 64 }, /only PostgreSQL 12 has/],
    ['17', { old_snapshot_threshold: 1 }, /only PostgreSQL 16 and earlier/],
    ['16', { work_mem: '8MB', WORK_MEM: '1GB' }, /^warning: spec.parameters.WORK_MEM = "1GB": is ignored.* work_mem/],
    ['16', { WORK_MEM: '1GB', work_mem: '8MB' }, /^warning: spec.parameters.WORK_MEM = "1GB": is ignored/],
    ['16', { zero_damaged_pages: 'on' }, /^warning: spec.parameters.zero_damaged_pages = "on": destroys/],
    ['16', { Ignore_Checksum_Failure: 1 }, /Ignore_Checksum_Failure = 1: /],
    ['16', { ignore_invalid_pages: 'YES' }, /ignore_invalid_pages/],
    ['16', { autovacuum: 'of' }, /autovacuum = "of": /],
    ['16', { session_replication_role: 'replica' }, /foreign keys/],
    ['16', { 'my.note': 'a\0b' }, /spec.parameters\["my.note"\].*U\+0000/],
    ['16', { 'my.note': 'a'.repeat(600_000), work_mem: '8MB' }, /^warning: spec.parameters\["my.note"\].*586 KiB/],
    ['16', { 'my.note': 'a'.repeat(2_000_000) }, /^error: spec.parameters\["my.note"\].*Kubernetes/],
  ])('case %#, on PostgreSQL %s, gives one finding', (version, parameters, expected) => {
    expect(listFindings(database({ version, parameters }))).toEqual(like(expected));
  });

  test.each(MAJOR_VERSIONS)(
    'usual parameters pass on PostgreSQL %s, in upper or lower case, and so do those of extensions',
    (version) => {
      const parameters = {
        ...{ TimeZone: 'UTC', max_connections: 200, sort_mem: 4096, 'pg_stat_statements.max': 1000 },
        ...{ zero_damaged_pages: 'off', autovacuum: 'on', session_replication_role: 'origin' },
      };
      expect(listFindings(database({ version, parameters }))).toEqual([]);
    },
  );

  test('plan warns of a parameter that the new version lacks, and uses the duplicate that takes effect', () => {
    const parameters = { force_parallel_mode: 'off' };
    const upgrade = buildPlan([database({ version: '15', parameters })], [database({ parameters })]);
    expect(upgrade.resources[0]?.warnings).toEqual([{ code: 'Check', message: expect.stringContaining('15 and') }]);
    const doubled = database({ parameters: { work_mem: '8MB', WORK_MEM: '1GB' } });
    expect(buildPlan([database({ parameters: { work_mem: '8MB' } })], [doubled]).effect).toBe('Nothing');
  });

  test('synth warns, and writes the database', () => {
    const warn = jest.spyOn(console, 'warn').mockImplementation(() => {});
    const props = { ...smallDatabase, parameters: { shared_bufers: '1GB' } };
    expect(synthFiles((app) => new PostgreSQLCluster(team(app), 'db', props))['team-team.yaml']).toContain('bufers');
    expect(warn.mock.calls.flat()).toContainEqual(expect.stringMatching(/\[team\/db\] .*Did you mean shared_buffers/));
  });
});

describe('bounds', () => {
  const destination = 's3://bucket/a';
  const heavy = Object.fromEntries(Array.from({ length: 17 }, (_, index) => [`a${index}`, 'a'.repeat(16384)]));

  test.each<[string, object]>([
    ['backup.endpoint', { backup: { endpoint: 'https://s3.test:99999' } }],
    ['backup.endpoint', { backup: { endpoint: 'https://999.1.1.1' } }],
    ['standby.endpoint', { standby: { destination, endpoint: 'http://s3.test:0' } }],
    ['bootstrap.restore.endpoint', { bootstrap: { restore: { destination, endpoint: 'http://[:]' } } }],
    ['security.audit.syslogAddress', { security: { audit: { syslogAddress: 'logs.test:65536' } } }],
    ['storage.size', { storage: { size: '1Ki' } }],
    ['storage.size', { storage: { size: '10Mi' } }],
    ['podMetadata.annotations', { podMetadata: { annotations: heavy } }],
    ['serviceAccount.annotations', { serviceAccount: { annotations: heavy } }],
    ['backup.schedule', { backup: { schedule: '0 0 30 2 *' } }],
    ['backup.verification.schedule', { backup: { verification: { schedule: '0 0 31 apr,jun *' } } }],
    ['maintenance.scrubSchedule', { maintenance: { scrubSchedule: '0 0 30-31 2 *' } }],
  ])('a warning names %s, in case %#', (field, spec) => {
    expect(listFindings(database(spec))).toEqual(like(new RegExp(`^warning: spec.${field}[: ]`)));
  });

  test('values that are just within the bounds pass', () => {
    const backup = { endpoint: 'https://[::1]:65535/', schedule: '0 0 29 2 *' };
    const security = { audit: { syslogAddress: '[::1]:65535' } };
    expect(listFindings(database({ backup, security, storage: { size: '128Mi' } }))).toEqual([]);
  });

  test("a tenant's annotations must fit a namespace", () => {
    const tenant = { apiVersion: 'platform.example.com/v1', kind: 'TenantNamespace', metadata: { name: 'a' } };
    expect(listFindings({ ...tenant, spec: { annotations: heavy } })).toEqual(like(/^warning: spec.annotations: /));
  });

  test("the platform's addresses are checked too", () => {
    const warn = jest.spyOn(console, 'warn').mockImplementation(() => {});
    const endpoint = 'https://a.test:99999';
    const addresses = { registry: 'a.test:99999/b', syslogAddress: 'a.test:99999', tracing: { endpoint } };
    synthFiles((app) => new Platform(app, 'platform', { clusterName: 'a', backup: { endpoint }, ...addresses }));
    expect(warn.mock.calls.flat()).toEqual(
      like(/\[platform\] registry = /, /backup.endpoint = /, /syslogAddress = /, /tracing.endpoint = /),
    );
  });
});

describe.each(appClasses)('props that contain themselves, in %s', (_, Class) => {
  const loop: any = { list: [] };
  loop.list.push(loop);

  test.each<[string, (app: App) => unknown]>([
    [
      '[team/db] spec.parameters.list[0]',
      (app) => new PostgreSQLCluster(team(app), 'db', { ...smallDatabase, parameters: loop }),
    ],
    ['[team/a] metadata.labels.list[0]', (app) => new TenantNamespace(team(app), 'a', { metadata: { labels: loop } })],
    ['[a] catalog.list[0]', (app) => new Platform(app, 'a', { clusterName: 'a', registry: 'a', catalog: loop })],
    ['[a] teams[0].list[0]', (app) => new GitOps(app, 'a', { repoUrl: 'https://a.test/a.git', teams: [loop] })],
    ['[a] env.list[0]', (app) => new CustomController(app, 'a', { image: 'a', kinds: [], env: loop })],
    ['[PlatformApp] team.list[0]', () => new PlatformApp({ team: loop })],
  ])('are refused at %s', (field, declare) => {
    expect(() => synthFiles(declare, Class)).toThrow(`${field}: contains itself`);
  });

  test('a construct that is given in place of its name is reported as a construct', () => {
    const declare = (app: App) => {
      const chart = team(app);
      const cluster: any = new PostgreSQLCluster(chart, 'db', smallDatabase);
      new PostgreSQLCluster(chart, 'copy', { ...smallDatabase, bootstrap: { restore: { cluster } } });
    };
    expect(() => synthFiles(declare, Class)).toThrow(
      '[team/copy] spec.bootstrap.restore.cluster: is a PostgreSQLCluster',
    );
  });

  test('one object in two places passes, and so does a lazy value that holds a construct', () => {
    const declare = (app: App) => {
      const [labels, producer] = [{ a: 'b' }, { app, produce: () => '17' }];
      const shared = { podMetadata: { labels }, scheduling: { nodeSelector: labels } };
      new PostgreSQLCluster(team(app), 'db', { ...smallDatabase, ...shared, version: Lazy.any(producer) });
    };
    expect(Object.values(synthFiles(declare, Class)).join()).toContain('version: "17"');
  });
});
