import { readFileSync } from 'node:fs';
import path from 'node:path';
import { EXPORTER_ROLE } from '../../lib/api/v1/cluster/monitoring';
import { specWithBackups } from '../support/backups';
import { findMetricNames, MONITORING_FOLDER, panelQueries } from '../support/dashboard';
import { Database } from '../support/database';
import { listEventMessages } from '../support/events';
import { eventually } from '../support/eventually';
import { howdah } from '../support/howdah';
import { untilHealthy } from '../support/instances';
import { useNamespace } from '../support/namespaces';
import { Prometheus } from '../support/prometheus';
import { describeSandboxOnly } from '../support/sandbox-only';
import { giveStoreCredentials } from '../support/store';

/**
 * These metrics exist only while a volume fills or IDs are used up at a steady rate, as in predictive-growth.test.ts.
 */
const FORECASTS = /howdah_(volume_full|wraparound)_in_seconds/;

describeSandboxOnly('two monitored instances with backups', () => {
  const db = new Database(useNamespace('monitored'), 'db');
  const own = `namespace="${db.namespace}", cluster="db"`;
  const prometheus = new Prometheus();
  const byPod = (expr: string, expected: object) =>
    eventually(async () => expect(await prometheus.valuesBy('pod', expr)).toEqual(expected));
  const exporterImage = async (image: string | null) => {
    await db.change({ monitoring: { exporterImage: image } });
    await db.settled({ timeoutMs: 240_000 });
  };

  beforeAll(async () => {
    await giveStoreCredentials(db.namespace);
    const monitoring = { enabled: true, exporterImage: 'no-such-exporter:1' };
    const security = { audit: { enabled: true } };
    const backup = { schedule: '0 2 * * *', verification: { enabled: true } };
    await db.create(specWithBackups(backup, { instances: 2, monitoring, security, deletionPolicy: 'Delete' }));
    await prometheus.start(db.namespace);
  });
  afterAll(async () => {
    await prometheus.stop();
    await db.remove();
  });

  /** With an exporter that cannot start, both Services serve, a switchover works, and the agents are scraped. */
  async function serveWithoutExporter(): Promise<void> {
    await db.condition('ExporterFailing', { status: 'True', reason: 'ImageNotPulled' });
    await eventually(async () => expect(await listEventMessages(db, 'ExporterFailing')).toHaveLength(1));
    for (const { status } of await db.pods()) {
      expect(status?.conditions).toContainEqual(expect.objectContaining({ type: 'Ready', status: 'False' }));
    }
    await untilHealthy(db);
    await howdah('switchover', db);
    const { primary, standbys } = await untilHealthy(db);
    await db.query('create table orders as select 1 as id');
    await eventually(async () => {
      expect(await db.query('select id, pg_is_in_recovery() as standby from orders', 'ro')).toEqual([
        { id: 1, standby: true },
      ]);
    });
    expect((await db.settled()).status).toMatchObject({ phase: 'Running', readyInstances: 2 });
    await byPod(`howdah_instance_role{${own}, role="primary"}`, { [primary.name]: 1, [standbys[0]!.name]: 0 });
  }

  /** A corrected image rolls out, and the exporter logs in to the primary and the standby. */
  async function correctImage(): Promise<void> {
    await exporterImage('postgres-exporter:v0.10.0');
    await db.condition('ExporterFailing', { status: 'False', reason: 'Running' });
    await byPod(`pg_up{${own}}`, { 'db-0': 1, 'db-1': 1 });
    const { primary } = await untilHealthy(db);
    const rights = `select rolsuper, pg_has_role(oid, 'pg_monitor', 'usage') as monitors from pg_roles`;
    expect(await primary.superuser(`${rights} where rolname = '${EXPORTER_ROLE}'`)).toEqual([
      { rolsuper: false, monitors: true },
    ]);
  }

  /** Every query of the dashboard has data with the labels of its legend, as has every metric of the alerts. */
  async function queryDashboardAndAlerts(): Promise<void> {
    await eventually(() => db.condition('BackupVerified', { status: 'True' }), { timeoutMs: 180_000 });
    // An agent gives this median only after two and a half minutes of samples.
    await eventually(() => byPod(`howdah_volume_sync_seconds{${own}} > bool 0`, { 'db-0': 1, 'db-1': 1 }), {
      timeoutMs: 240_000,
    });
    for (const { expr, legendLabels } of panelQueries(db).filter(({ expr }) => !FORECASTS.test(expr))) {
      await eventually(async () => {
        const labels = (await prometheus.query(expr)).map((sample) => Object.keys(sample.labels));
        expect({ expr, labels: labels[0] }).toEqual({ expr, labels: expect.arrayContaining(legendLabels) });
      });
    }
    const named = findMetricNames(readFileSync(path.join(MONITORING_FOLDER, 'alerts.yaml'), 'utf8'));
    await eventually(async () => {
      const found = await prometheus.valuesBy('__name__', 'count by (__name__) ({__name__=~"howdah_.*"})');
      // Only a standby cluster has a source.
      expect(named.filter((name) => !(name in found) && !FORECASTS.test(name))).toEqual(['howdah_source_following']);
    });
  }

  /** With the image removed, the exporter's role goes too. */
  async function removeImage(): Promise<void> {
    await exporterImage(null);
    expect((await db.pods()).map(({ spec }) => spec!.containers.length)).toEqual([1, 1]);
    await eventually(async () =>
      expect(await db.query(`select from pg_roles where rolname = '${EXPORTER_ROLE}'`)).toEqual([]),
    );
  }

  test('an exporter fails, is corrected, feeds the dashboard and the alerts, and is removed', async () => {
    await serveWithoutExporter();
    await correctImage();
    await queryDashboardAndAlerts();
    await removeImage();
  }, 900_000);

  // The agents export these metrics, so it does not matter which exporter the pods have.
  test('a standby whose replay is held up shows its lag, and the alert is pending until it catches up', async () => {
    await db.settled({ timeoutMs: 240_000 });
    const { standbys } = await untilHealthy(db);
    const { name } = standbys[0]!;
    await byPod(`howdah_replication_lag_seconds{${own}}`, { [name]: 0 });
    await db.query('create table held ()');
    await db.change({ parameters: { max_standby_streaming_delay: -1 } });
    await db.settled();
    const alert = `ALERTS{${own}, alertname="HowdahReplicationLag"}`;
    await eventually(() => db.query('select from held', { pod: name }));
    const reader = await db.connect({ pod: name });
    try {
      await reader.query('begin; select from held');
      await db.query('drop table held');
      await eventually(() => byPod(alert, { [name]: 1 }), { timeoutMs: 120_000 });
      await byPod(`howdah_replication_lag_bytes{${own}} > bool 0`, { [name]: 1 });
    } finally {
      await reader.end();
    }
    await byPod(alert, {});
  });
});
