// Argo CD applies server-side, where taking the last field out of a section is a case of its own.
import { type App, Chart } from 'cdk8s';
import { PostgreSQLCluster, type PostgreSQLClusterProps, TenantNamespace } from '../../lib';
import { kubectlApply, kubectlGet } from '../support/kubectl';
import { uniqueName, useNamespace } from '../support/namespaces';
import { smallDatabase, synthManifests } from '../support/synth';
import { discardTenants, untilCondition } from '../support/tenants';

const namespace = useNamespace('emptied');
const tenant = uniqueName('emptied-tenant');

afterAll(() => discardTenants(tenant));

async function commit(declare: (app: App) => unknown): Promise<unknown> {
  const [manifest] = synthManifests(declare);
  await kubectlApply(manifest);
  return (await kubectlGet(manifest.kind, manifest.metadata.name, '-n', namespace)).spec;
}

test('a tenant can lose the last field of a section, and of its spec', async () => {
  const declare = (props: object) => commit((app) => new TenantNamespace(new Chart(app, 'a'), tenant, props));
  const network = { allowTo: ['billing'] };
  await declare({ network, labels: { team: 'a' }, podSecurity: 'restricted' });
  const byHand = { apiVersion: 'platform.example.com/v1', kind: 'TenantNamespace', metadata: { name: tenant } };
  await expect(kubectlApply({ ...byHand, spec: { network: {} } })).rejects.toThrow('must be of type object');
  expect(await declare({ network: {}, labels: {}, podSecurity: 'restricted' })).toEqual({ podSecurity: 'restricted' });
  await declare({ network });
  expect(await declare({})).toBeUndefined();
  await untilCondition(tenant, 'Ready', { status: 'True' });
});

test('so can a database, which keeps its backups and its pooler', async () => {
  const base = { ...smallDatabase, paused: true };
  const declare = (props: Partial<PostgreSQLClusterProps>) =>
    commit((app) => new PostgreSQLCluster(new Chart(app, 'a', { namespace }), 'db', { ...base, ...props }));
  await declare({
    backup: { schedule: '0 1 * * *', verification: { enabled: false } },
    pooler: { poolSize: 5 },
    parameters: { work_mem: '8MB' },
    security: { audit: { enabled: true } },
  });
  expect(await declare({ backup: { verification: {} }, pooler: {}, parameters: {}, security: { audit: {} } })).toEqual({
    ...base,
    backup: { enabled: true },
    pooler: { enabled: true },
  });
});
