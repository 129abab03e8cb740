import { z } from 'zod';
import { backupFactsSchema, backupSummarySchema } from '../v1/cluster/backup';
import { storeSchema } from './store';

// What the controller and the agent tell each other about backups.

const requestSchema = z.object({ uid: z.string(), type: backupSummarySchema.shape.type, rotateKey: z.boolean() });

export type RequestedBackup = z.output<typeof requestSchema>;

/** The backup part of the instance configuration. */
export const backupConfigSchema = z.object({
  store: storeSchema,
  /**
   * Identifies the cluster that writes the archive, as `<platform's clusterName>/<namespace>/<name>`. The system
   * identifier would not do, since a restored copy has the same one as its source.
   */
  owner: z.string(),
  /** The key's Secret is named even with encryption off, since earlier backups may need it. */
  keySecret: z.string(),
  encrypted: z.boolean(),
  keyRotationMs: z.int().optional(),
  schedule: z.string(),
  fullEveryMs: z.int(),
  retentionMs: z.int(),
  archiveTimeoutMs: z.int(),
  /** The PostgreSQLBackups that are not finished, oldest first. */
  requests: z.array(requestSchema),
  /** The id of the latest backup that passed a verification. It does not expire. */
  lastGoodBackup: z.string().optional(),
  /** The result of the last verification and the time of the next one, which the agent exposes as metrics. */
  verification: z
    .object({ passed: z.boolean(), finishedAt: z.string(), restoreSeconds: z.number(), nextAt: z.string() })
    .partial()
    .optional(),
});

export type BackupConfig = z.output<typeof backupConfigSchema>;

const backupConditionSchema = z.object({ ok: z.boolean(), reason: z.string(), message: z.string() });

/** The status, reason and message of a condition, without its type. */
export type BackupCondition = z.output<typeof backupConditionSchema>;

/** The backup part of an instance's report. Only the primary has it. */
export const backupReportSchema = z.object({
  /** The destination that the other fields describe. */
  destination: z.string(),
  archiving: backupConditionSchema.optional(),
  /** Why the last attempt at a backup failed, if it did. */
  backupFailure: backupConditionSchema.optional(),
  /** Left out until the store has answered. */
  facts: backupFactsSchema.optional(),
  /** The requests that the agent has begun. The request with neither `backup` nor `error` is running. */
  requests: z.array(
    z.object({ uid: z.string(), backup: backupSummarySchema.optional(), error: z.string().optional() }),
  ),
});

export type BackupReport = z.output<typeof backupReportSchema>;
