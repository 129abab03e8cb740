import { type App, Chart, Size } from 'cdk8s';
import { PostgreSQLCluster, TenantNamespace } from '../lib';

/** Two tenants, each with a database. */
export function addExampleTeams(app: App): void {
  const tenants = new Chart(app, 'tenants');
  new TenantNamespace(tenants, 'billing');
  new TenantNamespace(tenants, 'production', {
    quota: { cpu: '32', memory: Size.gibibytes(128), storage: Size.tebibytes(8), pods: 100 },
    access: [
      { role: 'admin', group: 'trading-platform' },
      { role: 'view', group: 'auditors' },
    ],
    network: { allowFrom: ['billing'] },
  });

  const billing = new Chart(app, 'billing', { namespace: 'billing' });
  new PostgreSQLCluster(billing, 'billing-db', {
    instances: 3,
    version: '16',
    storage: { size: '10Gi' },
    backup: { enabled: true },
  });

  const production = new Chart(app, 'production', { namespace: 'production' });
  new PostgreSQLCluster(production, 'trading-database', {
    instances: 3,
    version: '14',
    storage: { size: '1Ti', storageClass: 'fast-ssd' },
    resources: { requests: { memory: '4Gi', cpu: '2' }, limits: { memory: '8Gi', cpu: '4' } },
    networking: { ssl: true, port: 5432 },
    highAvailability: { enabled: true, synchronousReplication: true, autoFailover: true, maxLag: '100MB' },
    backup: { enabled: true, schedule: '0 2 * * *', retention: '30d', destination: 's3://db-backups/trading-database' },
    monitoring: { enabled: true, exporterImage: 'postgres-exporter:v0.10.0' },
    maintenance: { window: 'Sun:03:00-Sun:04:00', autoUpgrade: false },
    security: {
      encryption: { enabled: true, keyRotation: 'monthly' },
      authentication: { method: 'scram-sha-256' },
      audit: { enabled: true, logDestination: 'syslog' },
    },
  });
}
