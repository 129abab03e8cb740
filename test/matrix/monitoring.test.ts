import { fetchAgentMetrics } from '../support/backups';
import { Database } from '../support/database';
import { eventually } from '../support/eventually';
import { Instance } from '../support/instances';
import { readContainerLog } from '../support/logs';
import { useNamespace } from '../support/namespaces';
import { describeSandboxOnly } from '../support/sandbox-only';

const namespace = useNamespace('matrix-monitoring');

// These are the oldest version, the first with a query ID, and the newest.
describeSandboxOnly.each([12, 14, 18])('PostgreSQL %i', (major) => {
  const db = new Database(namespace, `v${major}`);
  const instance = new Instance(db, `${db.name}-0`);

  beforeAll(() => db.create({ version: String(major), security: { audit: { enabled: true } } }));
  afterAll(() => db.remove());

  test('the agent reads its metrics', async () => {
    await eventually(async () => {
      const metrics = await fetchAgentMetrics(instance);
      expect(metrics).toMatchObject({ howdah_postgresql_up: 1, howdah_connections_limit: 94 });
      expect(metrics.howdah_database_size_bytes).toBeGreaterThan(0);
      expect(metrics.howdah_transactions_total).toBeDefined();
    });
  });

  test('its log is JSON, with the application, from 14 the query id, and audit records', async () => {
    const shop = { application_name: 'shop' };
    await db.query('create table orders ()', 'rw', shop);
    await expect(db.query('select 1 / (random() * 0)::int', 'rw', shop)).rejects.toThrow('division by zero');
    await eventually(async () => {
      const log = await readContainerLog(db, instance.name);
      const error = log.find(({ state_code }) => state_code === '22012');
      expect(error).toMatchObject({ logger: 'postgres', ...shop });
      expect(error.query_id).toEqual(major >= 14 ? expect.stringMatching(/^-?\d{6,}$/) : undefined);
      for (const record of [{ event: 'login' }, { event: 'statement', statement: 'create table orders ()', ...shop }]) {
        expect(log).toContainEqual(expect.objectContaining({ logger: 'audit', user: 'app', ...record }));
      }
    });
  });
});
