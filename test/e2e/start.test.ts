import { existsSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { parse } from 'yaml';
import { cloneRoot } from '../../sandbox/clone';
import { listApplications } from '../../sandbox/deploy/applications';
import { git } from '../../sandbox/deploy/repository';
import { getObject } from '../../sandbox/kubectl';
import { removeSandbox } from '../../sandbox/lifecycle';
import { ProcessRecords } from '../../sandbox/process/records';
import { run, shellQuote } from '../../sandbox/process/run';
import { isAlive, readProcessTree } from '../../sandbox/process/tree';
import { openSandbox } from '../../sandbox/settings';
import { eventually } from '../support/eventually';
import { ownSandboxLayout } from '../support/sandbox';

jest.setTimeout(600_000);

// These tests have a sandbox of their own.
const layout = ownSandboxLayout();
const shell = (line: string) => run(['sh', '-ec', line], { cwd: cloneRoot, env: { HOWDAH_SANDBOX: layout.folder } });
const query = async (psql: string, sql: string) => (await shell(`${psql} -XAtqc ${shellQuote(sql)}`)).trim();
const get = (apiPath: string) => getObject<any>(openSandbox(layout), apiPath);
const getDatabasesPath = (namespace: string) =>
  `/apis/database.company.com/v1/namespaces/${namespace}/postgresqlclusters`;
const committedManifests = () =>
  readdirSync(`${cloneRoot}/dist`).map((file) => readFileSync(`${cloneRoot}/dist/${file}`, 'utf8'));

async function start(): Promise<string> {
  const psql = /^Connect to billing-db:\n +(.+)$/m.exec(await shell('npm start'))?.[1];
  if (!psql) throw new Error('npm start printed no psql line for billing-db.');
  return psql;
}

/** Finds processes without the sandbox's own records: all of them work in its folder. */
function processesInFolder(): string[] {
  return readdirSync('/proc').filter((pid) => {
    try {
      return `${readlinkSync(`/proc/${pid}/cwd`).replace(' (deleted)', '')}/`.startsWith(`${layout.folder}/`);
    } catch {
      return false;
    }
  });
}

const DATABASES = [
  ['billing', 'billing-db'],
  ['production', 'trading-database'],
] as const;

/** Waits until the last backup is verified, and the pod that did that is gone. */
function untilVerified(namespace: string, name: string): Promise<void> {
  return eventually(
    async () => {
      const { conditions, backup, verification } = (await get(`${getDatabasesPath(namespace)}/${name}`)).status;
      expect(conditions).toContainEqual(expect.objectContaining({ type: 'BackupVerified', status: 'True' }));
      expect(verification.lastGoodBackup).toBe(backup.last.id);
      expect((await get(`/api/v1/namespaces/${namespace}/pods`)).items).toHaveLength(3);
    },
    { timeoutMs: 120_000 },
  );
}

const writeNote = (table: string) =>
  query(psql, `create table ${table} (note text); insert into ${table} values ('first')`);

const manifestsBefore = committedManifests();
let psql: string;

beforeAll(async () => {
  psql = await start();
});

// One test takes the sandbox down.
beforeEach(async () => {
  const records = new ProcessRecords(layout.processes);
  if (records.findPid('reaper') && records.findPid('supervisor')) return;
  await removeSandbox(layout);
  psql = await start();
});

// Under `npm test` a sandbox that a failure leaves is removed there, after its logs are saved.
afterAll(async () => {
  if (!process.env.HOWDAH_TEST_SANDBOX) await removeSandbox(layout);
});

test('npm start ends with every Application Synced and Healthy, and leaves dist/ alone', async () => {
  const applications = await listApplications(openSandbox(layout));
  expect(
    applications.map(({ metadata, status }) => [metadata.name, status?.sync?.status, status?.health?.status]),
  ).toEqual(
    ['howdah-platform', 'howdah-root', 'howdah-team-billing', 'howdah-team-production', 'howdah-tenants'].map(
      (name) => [name, 'Synced', 'Healthy'],
    ),
  );
  expect(committedManifests()).toEqual(manifestsBefore);
});

test.each(DATABASES)('the database of %s, %s, is backed up, and verifies', async (namespace, name) => {
  await untilVerified(namespace, name);
});

test('trading-database runs as the example declares it', async () => {
  const example = parse(readFileSync(`${cloneRoot}/test/examples/trading-database.yaml`, 'utf8'));
  expect((await get(`${getDatabasesPath('production')}/trading-database`)).spec).toEqual(example.spec);
});

test('the printed psql line writes a row that a standby returns', async () => {
  await writeNote('invoices');
  const { spec } = await get('/api/v1/namespaces/billing/services/billing-db-ro');
  const standby = psql
    .replace('host=billing-db-rw', 'host=billing-db-ro')
    .replace(/hostaddr=\S+/, `hostaddr=${spec.clusterIP}`);
  await eventually(async () =>
    expect(await query(standby, 'select pg_is_in_recovery(), note from invoices')).toBe('t|first'),
  );
});

test('env puts kubectl, psql and howdah on the PATH', async () => {
  await writeNote('receipts');
  const commands = [
    'eval "$(npm run -s sandbox -- env)"',
    'kubectl get pgcluster -n billing -o name',
    'howdah psql billing-db -n billing -- -XAtc "select note from receipts"',
  ];
  expect(await shell(commands.join('\n'))).toBe('postgresqlcluster.database.company.com/billing-db\nfirst\n');
});

test('running it again commits nothing, restarts nothing and loses nothing', async () => {
  // A verification would add a pod, and take it away again.
  for (const [namespace, name] of DATABASES) await untilVerified(namespace, name);
  await writeNote('orders');
  const state = async () => ({
    revision: await git(layout, 'rev-parse', 'HEAD'),
    containers: (await get('/api/v1/pods')).items.map((pod: any) => pod.status.containerStatuses[0].containerID),
    startedAt: await query(psql, 'select pg_postmaster_start_time()'),
  });
  const before = await state();
  expect(await start()).toBe(psql);
  expect(await state()).toEqual(before);
  expect(await query(psql, 'select note from orders')).toBe('first');
});

test('down leaves no process and no file, even after the supervisor and its parent were killed', async () => {
  const records = new ProcessRecords(layout.processes);
  const processes = readProcessTree(records.findPid('reaper')!);
  for (const name of ['reaper', 'supervisor']) {
    process.kill(records.findPid(name)!, 'SIGKILL');
    await eventually(() => expect(records.findPid(name)).toBeUndefined());
  }
  expect(processesInFolder().length).toBeGreaterThan(20);

  await shell('npm run -s sandbox -- down');
  expect(processes.filter(isAlive)).toEqual([]);
  expect(processesInFolder()).toEqual([]);
  expect(existsSync(layout.folder)).toBe(false);
});
