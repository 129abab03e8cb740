import { Chart } from 'cdk8s';
import * as plus27 from 'cdk8s-plus-27';
import * as plus34 from 'cdk8s-plus-34';
import { type ConnectOptions, PostgreSQLCluster } from '../../lib';
import { Database } from '../support/database';
import { eventually } from '../support/eventually';
import { kubectl, kubectlApply } from '../support/kubectl';
import { uniqueName, useNamespace } from '../support/namespaces';
import { synthManifests } from '../support/synth';
import { UPGRADE_WAIT } from '../support/upgrades';

const db = new Database(useNamespace('connect'), 'db');
const { namespace } = db;
const ODD_NAME = 'a $(b)/c';

beforeAll(async () => {
  await db.declare({
    instances: 2,
    networking: { port: 6543 },
    pooler: { instances: 1 },
    databases: [{ name: ODD_NAME }],
    roles: [{ name: 'read_only', grants: [{ database: 'app', access: 'ReadOnly' }] }],
    deletionPolicy: 'Delete',
  });
  await db.settled(UPGRADE_WAIT);
  await db.condition('AccessApplied', { status: 'True' });
  await eventually(() => db.query('select 1', 'pooler'), UPGRADE_WAIT);
}, 900_000);

const QUERY = 'select current_user, current_database(), pg_is_in_recovery()';
const script = [
  `psql -Atc '${QUERY}' 2>&1`,
  'unset PGHOST PGPORT PGDATABASE PGUSER PGPASSWORD PGSSLMODE PGSSLROOTCERT',
  `psql "$DATABASE_URL" -Atc '${QUERY}' 2>&1`,
  'echo done',
].join('; ');
const container = {
  image: 'postgres:16',
  command: ['sh', '-c', script],
  securityContext: { user: 999 },
  resources: {},
};

test.each<[string, ConnectOptions, string]>([
  ['cdk8s-plus-27', {}, 'app|app|f'],
  ['cdk8s-plus-27', { endpoint: 'ReadOnly', role: 'read_only' }, 'read_only|app|t'],
  ['cdk8s-plus-34', { endpoint: 'Pooled', role: 'read_only' }, 'read_only|app|f'],
  ['cdk8s-plus-34', { database: ODD_NAME }, `app|${ODD_NAME}|f`],
])('a Job of %s with %j gets in by the variables, and by the URL alone', async (library, options, row) => {
  const manifests = synthManifests((app) => {
    const chart = new Chart(app, 'team', { namespace });
    const props = { metadata: { name: uniqueName('job') }, containers: [container] };
    const job = library === 'cdk8s-plus-27' ? new plus27.Job(chart, 'job', props) : new plus34.Job(chart, 'job', props);
    PostgreSQLCluster.fromName(chart, db.name).connect(job, options);
  });
  await kubectlApply(manifests);
  const output = await eventually(async () => {
    const log = await kubectl(['logs', '-n', namespace, `job/${manifests[0].metadata.name}`]);
    expect(log).toContain('done');
    return log;
  }, UPGRADE_WAIT);
  expect(output).toBe(`${row}\n${row}\ndone\n`);
});
