import { z } from 'zod';
import { advisorConfigSchema, advisorReportSchema } from '../v1/cluster/advisor';
import { auditConfigSchema, auditReportSchema } from '../v1/cluster/audit';
import { logLevelSchema } from '../v1/cluster/monitoring';
import { predictiveConfigSchema, predictiveReportSchema } from '../v1/cluster/predictive';
import { sourceReportFields } from '../v1/cluster/sources';
import { AGENT_PORTS, DATABASE_GROUP } from '../v1/names';
import { accessConfigSchema, accessReportSchema } from './access';
import { backupConfigSchema, backupReportSchema } from './backup';
import { collationReportSchema } from './collations';
import { sourceConfigSchema } from './sources';
import { upgradeOrderSchema, upgradeReportSchema } from './upgrade';

// What the controller, the agent and the CLI agree on, beside the record.

/** Mutual TLS: messages between agents, and the CLI's commands. */
export const PEER_PORT = AGENT_PORTS[0];
/** Plain HTTP: `/livez`, `/readyz`, and the live report at `/status`. */
export const STATUS_PORT = AGENT_PORTS[1];

/** The agent's environment, beside `HOWDAH_SERVICE_ACCOUNT_DIR`. */
export interface AgentEnvironment {
  POD_NAME: string;
  POD_NAMESPACE: string;
  POD_IP: string;
  HOWDAH_CLUSTER: string;
  /** `0.0.0.0` stands for every interface, IPv6 included. */
  HOWDAH_LISTEN_ADDRESS: string;
  /** The claim's mount. PostgreSQL's data directory is `pgdata` in it. */
  HOWDAH_VOLUME_DIR: string;
  /** A memory volume, for keys, generated settings and PostgreSQL's socket. */
  HOWDAH_RUN_DIR: string;
  /** This pod's memory limit, from which memory settings are derived. The spec's may be higher, for pods to come. */
  HOWDAH_MEMORY_BYTES: string;
  /** The port that PostgreSQL listens on in this pod. The spec's may be another, for pods to come. */
  HOWDAH_PORT: string;
}

/** A cluster's name holds no dot, so these can collide with no role's Secret. The agent watches both. */
export const instanceConfigName = (cluster: string): string => `${cluster}.instance`;
export const instanceSecretName = (cluster: string): string => `${cluster}.instance`;

/** The ConfigMap's key that holds an `InstanceConfig` as JSON. */
export const INSTANCE_CONFIG_KEY = 'instance.json';

/** The keys of the instance Secret. */
export const INSTANCE_SECRET_KEYS = {
  /** What instances show each other. Only the cluster's own authority ever signs it, or is trusted for it. */
  certificate: 'tls.crt',
  key: 'tls.key',
  authority: 'ca.crt',
  /** What PostgreSQL shows to whoever connects, and the authorities to verify that with. It logs nobody in. */
  serverCertificate: 'server.crt',
  serverKey: 'server.key',
  serverAuthority: 'server-ca.crt',
  /** A `Ledger`, as JSON. */
  logins: 'logins.json',
  /** The password that new data gives the role `app`. */
  appPassword: 'app.password',
} as const;

/** The common name of the instance certificate. Whoever presents it is a peer. */
export const INSTANCE_COMMON_NAME = 'howdah-instance';
/** The name that peers expect in each other's certificate, while they connect by IP address. */
export const PEER_SERVER_NAME = 'instance.howdah.internal';

export { APP_DATABASE, APP_ROLE } from '../v1/cluster/access-names';

const restartRequestSchema = z.object({
  kind: z.enum(['restart', 'switchover']),
  pod: z.string(),
  /** The `startedAt` of the server that is meant. It holds for no later one. */
  startedAt: z.string(),
});

export type RestartRequest = z.output<typeof restartRequestSchema>;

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
  /** Whether `storageBytes` is no limit on writes, since the claims cannot grow or some volume is larger. */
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

/** On each pod, kept by its agent. The read-only Service selects `standby`, which only a streaming standby has. */
export const ROLE_LABEL = `${DATABASE_GROUP}/role`;
/** On each pod, kept by its agent: an `InstanceReport` as JSON. */
export const REPORT_ANNOTATION = `${DATABASE_GROUP}/report`;
/** On the read-write Service: the term in which its selector was set. It never falls. */
export const TERM_ANNOTATION = `${DATABASE_GROUP}/term`;
/** The one key of the read-write Service's selector that names the primary. */
export const POD_NAME_LABEL = 'statefulset.kubernetes.io/pod-name';
/** Every pod's name ends in an ordinal, so as the value of that label this selects none. */
export const NO_POD = 'none';

export const instanceReportSchema = z.object({
  format: z.literal(1),
  role: z.enum(['primary', 'candidate', 'standby', 'none']),
  /** Whether it serves: commits as the primary, or reads as a standby that streams. */
  ready: z.boolean(),
  /** What it is doing, in one word that also does as a condition's reason: `Serving`, `WaitingForPromises`. */
  state: z.string(),
  /** The same as a sentence. If it waits, it says for what, and what a person can do. */
  message: z.string(),
  /** Whether the wait may need a person: a foreign volume, no safe candidate, a server that cannot start. */
  stuck: z.boolean(),
  term: z.int(),
  timeline: z.int().optional(),
  /** Its WAL position. Only the live report has it, so that the annotation can stand still. */
  position: z.int().optional(),
  /** How far a standby's replay is behind the primary. The annotation has it in whole MiB, at most twice a minute. */
  lagBytes: z.int().optional(),
  /** The version of the running server, such as `16.4`. */
  version: z.string().optional(),
  /** The `generation` of the configuration that is in force. */
  generation: z.int(),
  /** When the running server started, as an ISO time. */
  startedAt: z.string().optional(),
  /** The settings that wait for a restart. */
  pendingRestart: z.array(z.string()),
  /** Those of them that are lowered, and that a standby cannot lower before it has replayed its primary doing so. */
  primaryFirst: z.array(z.string()).optional(),
  /** Whether the spec's `default_transaction_read_only` is on. */
  readOnly: z.boolean().optional(),
  /** Why the configuration is not in force, if it is not. */
  configurationError: z.string().optional(),
  /** The latest error, while its writes of the Lease keep failing. */
  leaseWriteError: z.string().optional(),
  /** The agent's features that have failed and are being restarted. Left out while there is none. */
  failedFeatures: z.array(z.object({ name: z.string(), message: z.string() })).optional(),
  access: accessReportSchema.optional(),
  collations: collationReportSchema.optional(),
  /** The `certificatesDigest` of what it serves and trusts. */
  certificates: z.string().optional(),
  backup: backupReportSchema.optional(),
  predictive: predictiveReportSchema.optional(),
  audit: auditReportSchema.optional(),
  advisor: advisorReportSchema.optional(),
  upgrade: upgradeReportSchema.optional(),
  ...sourceReportFields,
});

export type InstanceReport = z.output<typeof instanceReportSchema>;

/** POSTed as JSON to `/command` on an agent's peer port, which answers with a `CommandResult` at once. */
export const commandSchema = z.discriminatedUnion('kind', [
  /** To the primary: hand over to that pod, or to the best standby. */
  z.object({ kind: z.literal('switchover'), to: z.string().optional() }),
  /** To any instance: become the primary, even if commits are lost. */
  z.object({ kind: z.literal('force') }),
  /** To any instance: stop PostgreSQL cleanly and start it again. A primary stays the primary. */
  z.object({ kind: z.literal('restart') }),
  /** To any instance but the primary: drop the data and copy the primary's. */
  z.object({ kind: z.literal('rebuild') }),
]);

export type Command = z.output<typeof commandSchema>;

export const commandResultSchema = z.object({ accepted: z.boolean(), message: z.string() });

export type CommandResult = z.output<typeof commandResultSchema>;
