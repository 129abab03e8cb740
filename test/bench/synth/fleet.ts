import type { PostgreSQLClusterProps, TenantNamespaceProps } from '../../../lib';

export interface Team {
  readonly name: string;
  readonly tenant: TenantNamespaceProps;
  readonly databases: Record<string, PostgreSQLClusterProps>;
}

export interface Fleet {
  readonly teams: readonly Team[];
  /** What `Platform` and `GitOps` yield, by file. The bare side is handed these ready-made. */
  readonly generated: Record<string, { apiVersion: string; kind: string }[]>;
}

/** Most teams have few databases and some have many: five on average. */
const TEAM_SIZES = [1, 2, 3, 12, 2, 4, 1, 5, 17, 3];

function database(team: string, serial: number): PostgreSQLClusterProps {
  const storage = { size: `${10 + (serial % 190)}Gi` };
  if (serial % 4 === 0) return { instances: 1, version: '17', storage, backup: { enabled: false } };
  const production: PostgreSQLClusterProps = {
    metadata: { labels: { 'example.com/service': `service-${serial}` } },
    instances: 3,
    version: serial % 3 === 0 ? '18' : '17',
    storage: { ...storage, storageClass: 'fast' },
    resources: { requests: { cpu: '2', memory: `${2 + (serial % 7)}Gi` } },
    backup: { schedule: `${serial % 60} ${serial % 24} * * *`, retention: '30d' },
  };
  if (serial % 4 !== 3) return production;
  return {
    ...production,
    backup: { ...production.backup, destination: `s3://${team}-backups/database-${serial}` },
    parameters: { max_connections: 100 + (serial % 400), work_mem: '16MB' },
    databases: [{ name: `orders_${serial}`, extensions: ['pg_trgm'] }],
    roles: [{ name: 'reports', grants: [{ database: `orders_${serial}`, access: 'ReadOnly' }] }],
    pooler: { instances: 2 },
    maintenance: { window: 'Sun:03:00-Sun:04:00' },
    security: { encryption: { enabled: true } },
  };
}

export function buildTeams(databases: number): Team[] {
  const teams: Team[] = [];
  for (let serial = 0; serial < databases;) {
    const name = `unit-${teams.length}`;
    const size = Math.min(TEAM_SIZES[teams.length % TEAM_SIZES.length]!, databases - serial);
    const serials = Array.from({ length: size }, () => serial++);
    teams.push({
      name,
      tenant: {
        quota: { cpu: `${8 * size}`, memory: `${32 * size}Gi`, storage: `${size}Ti`, pods: 10 * size, databases: size },
        access: [{ role: 'edit', group: `${name}-developers` }],
      },
      databases: Object.fromEntries(serials.map((each) => [`database-${each}`, database(name, each)])),
    });
  }
  return teams;
}
