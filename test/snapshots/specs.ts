import type { ClusterSpec } from '../../lib/api/v1/cluster/kind';

/** Each is added to a cluster of three instances of PostgreSQL 16. Between them they turn on every feature. */
export const SPECS: Record<string, Partial<ClusterSpec>> = {
  plain: {},
  single: {
    instances: 1,
    highAvailability: { enabled: false },
    backup: { enabled: false },
    monitoring: { enabled: false },
    indexAdvisor: { mode: 'Disabled' },
    maintenance: { predictive: false },
    deletionPolicy: 'Delete',
  },
  scheduled: {
    image: 'registry.example.com/team/postgres:16.4',
    storage: { size: '10Gi', storageClass: 'fast', autoGrow: { maxSize: '100Gi' } },
    resources: { requests: { cpu: '2', memory: '4Gi' }, limits: { cpu: '4', memory: '8Gi' } },
    scheduling: {
      nodeSelector: { pool: 'databases' },
      tolerations: [{ key: 'databases', operator: 'Exists', effect: 'NoSchedule' }],
      priorityClassName: 'system-cluster-critical',
    },
    podMetadata: { labels: { team: 'billing' }, annotations: { 'example.com/owner': 'billing' } },
    serviceAccount: { annotations: { 'example.com/role': 'backups' } },
  },
  access: {
    parameters: { work_mem: '16MB', max_connections: '300' },
    databases: [{ name: 'orders', owner: 'orders', extensions: ['pgcrypto'] }],
    roles: [
      { name: 'orders' },
      { name: 'reports', connectionLimit: 5, grants: [{ database: 'orders', access: 'ReadOnly' }] },
    ],
    clients: [{ namespace: 'default', role: 'reports' }],
    networking: { port: 6543, dnsNames: ['orders.example.com'] },
  },
  synchronous: {
    instances: 5,
    highAvailability: { synchronousReplication: true, autoFailover: false, maxLag: '64Mi', failoverTimeout: '10s' },
    networking: { ssl: false },
  },
  pooler: { pooler: { enabled: true, instances: 3, mode: 'session', poolSize: 40 } },
  audited: {
    security: {
      audit: { enabled: true, logDestination: 'syslog', syslogAddress: 'syslog.example.com:514' },
      authentication: { method: 'md5', passwordRotation: 'monthly' },
      encryption: { enabled: true, keyRotation: 'quarterly' },
    },
    monitoring: { exporterImage: 'registry.example.com/exporter:1', logLevel: 'debug' },
  },
  autoscaled: {
    autoscaling: { maxInstances: 6, targetActiveConnections: 20 },
    indexAdvisor: { mode: 'Apply', interval: '2h', diskBudget: '1Gi' },
  },
  'own-store': {
    backup: {
      destination: 's3://billing/backups',
      endpoint: 'https://store.example.com',
      auth: 'WebIdentity',
      schedule: '0 3 * * *',
      retention: '14d',
      verification: { enabled: false },
    },
  },
  restored: { bootstrap: { restore: { destination: 's3://billing/old', targetTime: '2026-01-01T00:00:00Z' } } },
  imported: { bootstrap: { import: { host: 'old.example.com', credentialsSecret: 'old', databases: ['app'] } } },
  replica: { standby: { host: 'primary.example.com', credentialsSecret: 'primary' } },
  // Its instances report PostgreSQL 16, like all others, so this one is about to be upgraded.
  upgraded: { version: '17' },
  hibernated: { hibernated: true },
  paused: { paused: true },
};
