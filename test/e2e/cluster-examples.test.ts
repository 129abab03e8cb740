import { readFileSync } from 'node:fs';
import path from 'node:path';
import { parseAllDocuments } from 'yaml';
import { Namespace, PersistentVolumeClaim } from '../../kube/resources';
import { getWindowState } from '../../lib/api/derive/maintenance-window';
import { untilBackupStatus } from '../support/backups';
import { client } from '../support/client';
import { Database } from '../support/database';
import { eventually } from '../support/eventually';
import { Instance } from '../support/instances';
import { kubectlApply } from '../support/kubectl';
import { readSyslogRecords } from '../support/logs';
import { sandboxOnly } from '../support/sandbox-only';
import { giveStoreCredentials, Store } from '../support/store';
import { createReadyTenant, discardTenants } from '../support/tenants';

const example = (file: string): string => readFileSync(path.join(__dirname, '../examples', file), 'utf8');

const SETTINGS = `
  select current_setting('port') as port, current_setting('shared_buffers') as buffers,
    current_setting('password_encryption') as passwords, current_setting('synchronous_standby_names') as synchronous,
    (select ssl from pg_stat_ssl where pid = pg_backend_pid())`;

/** Checks those fields of the example that have nothing to do with backups. */
async function expectFieldsInEffect(trading: Database): Promise<void> {
  expect(await trading.query(SETTINGS)).toEqual([
    {
      port: '5432',
      buffers: expect.stringMatching(/^\dGB$/),
      passwords: 'scram-sha-256',
      synchronous: expect.stringMatching(/^ANY 1/i),
      ssl: true,
    },
  ]);
  const [pod] = await trading.pods();
  expect(pod!.spec!.containers[0]!.resources).toEqual({
    requests: { memory: '4Gi', cpu: '2' },
    limits: { memory: '8Gi', cpu: '4' },
  });
  const claim = await client.get(PersistentVolumeClaim, new Instance(trading, pod!.metadata.name).pvcKey);
  expect(claim?.spec?.storageClassName).toBe('fast-ssd');
  await eventually(async () => {
    expect(await (await fetch(`http://${pod!.status!.podIP}:9187/metrics`)).text()).toMatch(/^pg_up 1$/m);
  });

  await trading.condition('Auditing', { status: 'True', reason: 'StatementLog' });
  await trading.query('create table audited ()');
  await eventually(() => expect(JSON.stringify(readSyslogRecords(trading))).toContain('create table audited'));

  // In the example's one hour a week there is no wait to see, so then the window moves to Wednesday.
  const isOpen = getWindowState('Sun:02:55-Sun:04:00', new Date()).open;
  if (isOpen) await trading.change({ maintenance: { window: 'Wed:03:00-Wed:04:00' } });
  await trading.change({ parameters: { max_connections: 123 } });
  await trading.condition('ChangesPending', { reason: 'OutsideMaintenanceWindow' });
  const notBefore = new Date((await trading.get()).status!.pendingRestart!.notBefore!);
  expect([notBefore.getUTCDay(), notBefore.getUTCHours()]).toEqual([isOpen ? 3 : 0, 3]);
}

// The examples ask for more CPU and memory than a test machine has, and for the storage class fast-ssd.
sandboxOnly('the examples reach Running as they are, in their tenant, with backups that verify', async () => {
  const tenants = parseAllDocuments(example('tenants.yaml')).map((document) => document.toJS());
  await eventually(async () => {
    expect((await client.get(Namespace, { name: 'production' }))?.metadata.deletionTimestamp).toBeUndefined();
  });
  // A database does not start empty over the archive of an earlier run.
  const store = new Store();
  for (const folder of ['s3://db-backups/trading-database', 's3://howdah-backups/example/production']) {
    for (const { url } of await store.list(folder)) await store.delete(url);
  }
  await createReadyTenant('production', tenants.find(({ metadata }) => metadata.name === 'production').spec);
  try {
    await giveStoreCredentials('production');
    for (const file of ['pinned-minor.yaml', 'trading-database.yaml']) await kubectlApply(example(file));
    const pinned = new Database('production', 'my-prod-db');
    const trading = new Database('production', 'trading-database');

    expect((await pinned.settled()).status).toMatchObject({ phase: 'Running', readyInstances: 3, version: '14.5' });
    expect(await pinned.query('show server_version_num')).toEqual([{ server_version_num: '140005' }]);
    await untilBackupStatus(pinned, { destination: 's3://howdah-backups/example/production/my-prod-db', count: 1 });

    expect((await trading.settled()).status).toMatchObject({ phase: 'Running', readyInstances: 3, storageSize: '1Ti' });
    expect(await trading.query('show server_version')).toEqual([{ server_version: expect.stringMatching(/^14\./) }]);
    const { last } = await untilBackupStatus(trading, {
      destination: 's3://db-backups/trading-database',
      keySecret: 'trading-database.backup-key',
      nextAt: expect.stringMatching(/T02:00:00Z$/),
    });
    await trading.condition('Archiving', { status: 'True' });
    await trading.condition('BackupVerified', { status: 'True' });
    expect((await trading.get()).status?.verification).toMatchObject({ lastGoodBackup: last!.id });
    await expectFieldsInEffect(trading);
  } finally {
    await discardTenants('production');
  }
});
