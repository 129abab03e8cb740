/**
 * The names that CloudNativePG, Zalando's and Crunchy's operators, Capsule and common usage have for Howdah's fields.
 * Each key is the end of a field's path, and applies to every schema that has such a field.
 */
export const FOREIGN_NAMES: Readonly<Record<string, readonly string[]>> = {
  instances: ['replicas', 'replicaCount', 'numberOfInstances', 'nodes', 'members'],
  replicas: ['instances', 'replicaCount'],
  version: ['postgresVersion', 'postgresqlVersion', 'pgVersion', 'engineVersion', 'imageCatalogRef', 'postgresql'],
  image: ['imageName', 'dockerImage'],
  storage: ['volume', 'persistence', 'dataVolumeClaimSpec', 'volumeClaimTemplate', 'pvcTemplate'],
  'storage.size': ['diskSize', 'volumeSize', 'capacity', 'allocatedStorage'],
  storageClass: ['storageClassName', 'class'],
  parameters: ['postgresql', 'config', 'configuration', 'settings', 'params', 'patroni'],
  roles: ['users', 'managed'],
  databases: ['preparedDatabases', 'initdb', 'dbName', 'databaseName'],
  networking: ['network', 'service'],
  'networking.ssl': ['tls', 'tlsOnly'],
  serviceType: ['enableMasterLoadBalancer', 'enableReplicaLoadBalancer'],
  dnsNames: ['serverAltDNSNames'],
  highAvailability: ['ha', 'replication', 'patroni'],
  synchronousReplication: ['synchronous', 'synchronous_mode', 'minSyncReplicas', 'maxSyncReplicas'],
  maxLag: ['maximum_lag_on_failover'],
  failoverTimeout: ['failoverDelay'],
  backup: ['backups', 'enableLogicalBackup'],
  'backup.schedule': ['logicalBackupSchedule', 'schedules', 'cron'],
  retention: ['retentionPolicy', 'retentionDays'],
  destination: ['barmanObjectStore', 'destinationPath', 'pgbackrest', 'repos', 'bucket', 's3', 's3_wal_path'],
  endpoint: ['endpointURL'],
  credentialsSecret: ['s3Credentials', 'secretName', 'secretRef'],
  'bootstrap.restore': ['recovery', 'clone', 'dataSource'],
  'bootstrap.import': ['pg_basebackup'],
  targetTime: ['recoveryTarget', 'timestamp'],
  standby: ['replica', 'externalClusters'],
  pooler: ['pgbouncer', 'proxy', 'connectionPooler', 'enableConnectionPooler'],
  'pooler.mode': ['poolMode'],
  monitoring: ['metrics'],
  'monitoring.enabled': ['enablePodMonitor', 'pgmonitor'],
  'maintenance.window': ['maintenanceWindows'],
  scheduling: ['affinity', 'nodeAffinity'],
  priorityClassName: ['podPriorityClassName'],
  podMetadata: ['inheritedMetadata'],
  'podMetadata.annotations': ['podAnnotations'],
  'podMetadata.labels': ['podLabels'],
  serviceAccount: ['serviceAccountTemplate'],
  hibernated: ['shutdown', 'hibernation'],
  paused: ['suspend'],
  deletionPolicy: ['preventDeletion', 'deletionProtection', 'reclaimPolicy'],
  cluster: ['clusterName', 'clusterRef'],
  quota: ['resourceQuota', 'resourceQuotas', 'limitRanges', 'resources', 'limits'],
  access: ['owner', 'owners', 'additionalRoleBindings', 'roleBindings', 'members'],
  network: ['networkPolicy', 'networkPolicies', 'networking'],
  'allowed.registries': ['containerRegistries'],
  'spec.labels': ['namespaceOptions', 'namespacesMetadata', 'additionalMetadata'],
  'spec.annotations': ['namespaceOptions', 'namespacesMetadata', 'additionalMetadata'],
};

/**
 * The sections that configure another program or another server. A suggestion for an unknown field never leads out of
 * such a section, just as it never leads out of a list item: `pooler.parameters` is not a misplaced `parameters`.
 */
export const SEPARATE_SECTIONS: readonly PropertyKey[] = ['pooler', 'monitoring', 'standby', 'restore', 'import'];
