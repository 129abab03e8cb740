import { formatFieldError } from '../../../lib/api/schema/validation';
import type { Cluster, ClusterSpec } from '../../../lib/api/v1/cluster/kind';
import { checkTogether } from '../../../lib/checks';
import { findStrictViolations } from '../../../lib/checks/strict';

const platform = { clusterName: 'prod', backup: { destination: 's3://all/backups/' } };

function database(more: Partial<ClusterSpec>) {
  const spec = { instances: 1, version: '18', storage: { size: '1Gi' }, ...more };
  const identity = { apiVersion: 'database.company.com/v1', kind: 'PostgreSQLCluster' };
  return {
    source: 'db',
    manifest: { ...identity, metadata: { name: 'db', namespace: 'shop' }, spec } satisfies Cluster,
  };
}

function tenant(strict?: boolean) {
  const identity = { apiVersion: 'platform.example.com/v1', kind: 'TenantNamespace' };
  return { source: 'tenants/shop', manifest: { ...identity, metadata: { name: 'shop' }, spec: { strict } } };
}

const check = (spec: Partial<ClusterSpec>, strict?: boolean): string[] =>
  findStrictViolations([database(spec)], [tenant(strict)], platform).map(
    ({ severity, field }) => `${severity} ${field}`,
  );

test.each<[Partial<ClusterSpec>, string]>([
  [{ scheduling: { priorityClassName: 'system-node-critical' } }, 'spec.scheduling.priorityClassName'],
  [{ scheduling: { tolerations: [{ key: 'a' }, { operator: 'Exists' }] } }, 'spec.scheduling.tolerations[1]'],
  [{ backup: { destination: 's3://all/backups/prod/bank/db' } }, 'spec.backup.destination'],
  [{ backup: { destination: 's3://all/backups/prod/shopping' } }, 'spec.backup.destination'],
  [{ backup: { destination: 's3://all/backups/prod/' } }, 'spec.backup.destination'],
  [{ backup: { destination: 's3://all' } }, 'spec.backup.destination'],
  [{ bootstrap: { restore: { destination: 's3://all/backups/prod/bank/db' } } }, 'spec.bootstrap.restore.destination'],
  [{ standby: { destination: 's3://all/backups/prod/bank/db' } }, 'spec.standby.destination'],
])('%j is an error in a strict tenant, and a warning in another', (spec, field) => {
  expect([check(spec, true), check(spec)]).toEqual([[`error ${field}`], [`warning ${field}`]]);
});

test.each<Partial<ClusterSpec>>([
  { scheduling: { priorityClassName: 'high', tolerations: [{ key: 'databases', operator: 'Exists' }] } },
  { backup: {} },
  { backup: { destination: 's3://all/backups/prod/shop/other' } },
  { backup: { destination: 's3://all/backups/production/bank' } },
  { backup: { destination: 's3://all/back' } },
])('%j passes', (spec) => expect(check(spec, true)).toEqual([]));

test('the checks of an app name the strict tenant and the fix', () => {
  const declared = [tenant(true), database({ scheduling: { priorityClassName: 'system-node-critical' } })];
  expect(checkTogether(declared, { now: new Date('2026-01-01') }).map(formatFieldError)).toEqual([
    expect.stringMatching(/priorityClassName.*system priority class.*tenants\/shop is strict\. Use another class/),
  ]);
});
