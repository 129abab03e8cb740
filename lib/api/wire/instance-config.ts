import { z } from 'zod';
import { logLevelSchema } from '../v1/cluster/monitoring';
import { accessConfigSchema } from './access';
import { advisorConfigSchema } from './advisor';
import { auditConfigSchema } from './audit';
import { backupConfigSchema } from './backup';
import { predictiveConfigSchema } from './predictive';
import { sourceConfigSchema } from './sources';
import { upgradeOrderSchema } from './upgrade';

/**
 * The agent watches this ConfigMap and the instance Secret. A cluster's name holds no dot, so their names cannot
 * collide with a role's Secret.
 */
export const instanceConfigName = (cluster: string): string => `${cluster}.instance`;

/** The ConfigMap's key that holds an `InstanceConfig` as JSON. */
export const INSTANCE_CONFIG_KEY = 'instance.json';

const restartRequestSchema = z.object({
  kind: z.enum(['restart', 'switchover']),
  pod: z.string(),
  /** The `startedAt` of the server that is meant. The request does not apply to a server that started later. */
  startedAt: z.string(),
});

export type RestartRequest = z.output<typeof restartRequestSchema>;

/**
 * What the controller tells a cluster's agents, with a line for each feature. Agents of earlier releases read the same
 * ConfigMap, so a new field must be optional.
 */
export const instanceConfigSchema = z.object({
  format: z.literal(1),
  /** The PostgreSQLCluster's UID, for events. */
  clusterUid: z.string(),
  /** The `metadata.generation` that this was made from. */
  generation: z.int(),
  /** How many should run. Members from this ordinal up hand over and leave the record. */
  instances: z.int(),
  /** `spec.instances`, while autoscaling has added to it. The quorum goes by this. */
  declaredInstances: z.int().optional(),
  /** The pods that run, which is more than `instances` while some are leaving. */
  pods: z.int(),
  /** The pods on nodes that are being drained, and standbys that are ending or suspect. None of them should be the primary. */
  draining: z.array(z.string()),
  synchronous: z.boolean(),
  autoFailover: z.boolean(),
  paused: z.boolean(),
  /** Whether `paused` is set for the sake of a hibernation, or of waking from one. */
  hibernation: z.boolean().optional(),
  /** The next step of a rolling restart. */
  restart: restartRequestSchema.optional(),
  maxLagBytes: z.int(),
  failoverTimeoutMs: z.int(),
  port: z.int(),
  requireTls: z.boolean(),
  /** The volume's size, from which the bounds on WAL are derived. */
  storageBytes: z.int(),
  /** Whether `storageBytes` is no limit on writes, since the PVCs cannot grow or some volume is larger. */
  storageFixed: z.boolean().optional(),
  parameters: z.record(z.string(), z.string()),
  access: accessConfigSchema.optional(),
  /** Left out while no audit log is kept. */
  audit: auditConfigSchema.optional(),
  /** Left out while pages are not scrubbed. */
  predictive: predictiveConfigSchema.optional(),
  /** Left out while the index advisor is off. */
  advisor: advisorConfigSchema.optional(),
  /** Whether the exporter is to have a role. */
  exporter: z.boolean().optional(),
  logLevel: logLevelSchema.optional(),
  /** Left out while no backups are taken. */
  backup: backupConfigSchema.optional(),
  /** Where the first data comes from. Left out once the cluster has served. */
  source: sourceConfigSchema.optional(),
  upgrade: upgradeOrderSchema.optional(),
});

export type InstanceConfig = z.output<typeof instanceConfigSchema>;
