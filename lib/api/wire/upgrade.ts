import { z } from 'zod';
import { upgradeStageSchema } from '../v1/cluster/upgrade';
import type { ClusterRecord } from './record';

// What the controller, the agent and the CLI agree on for a major upgrade. The upgrade's part of the failover record is
// defined in record.ts.

/**
 * The name of the pod that checks whether the old and the new image work together. A cluster's name holds no dot, so no
 * instance has this name.
 */
export const preflightName = (cluster: string): string => `${cluster}.upgrade`;

/**
 * A variable in a pod with the new major version's image. It names the folder to which an init container has copied the
 * old version's programs.
 */
export const OLD_PROGRAMS_VARIABLE = 'HOWDAH_OLD_PROGRAMS_DIR';

/**
 * How many times an upgrade is attempted, if each attempt is interrupted because a process is killed. An upgrade that
 * PostgreSQL refuses is not retried.
 */
const MAX_UPGRADE_ATTEMPTS = 3;

/**
 * The instruction to upgrade. It enters the instances' configuration once every pod has the programs of both major
 * versions.
 */
export const upgradeOrderSchema = z.object({
  id: z.string(),
  from: z.int(),
  to: z.int(),
  window: z.string().optional(),
});

export type UpgradeOrder = z.output<typeof upgradeOrderSchema>;

/** The progress of an upgrade, as reported by the instance that runs it. */
export const upgradeReportSchema = z.object({ id: z.string(), stage: upgradeStageSchema, message: z.string() });

export type UpgradeReport = z.output<typeof upgradeReportSchema>;

/**
 * How far an upgrade has come. In `running`, the old version is stopped, but its data is still the cluster's data. In
 * `switched`, the new version's data is the cluster's data, and has taken no commit yet. In `opened`, the new version
 * has been opened to clients, so the upgrade can no longer be rolled back.
 */
export type UpgradeOutcome = 'running' | 'switched' | 'opened' | 'done' | 'interrupted' | 'failed';

/**
 * Returns how far the record's upgrade has come. An election interrupts a running upgrade, and this is not written to
 * the record: it follows from the record's term being newer than the upgrade's.
 */
export function getUpgradeOutcome({ upgrade, term, primaryTerm }: ClusterRecord): UpgradeOutcome | undefined {
  if (!upgrade) return undefined;
  if (upgrade.stage === 'switched' && primaryTerm > upgrade.term) return 'opened';
  if (upgrade.stage !== 'interrupted' && (upgrade.stage !== 'running' || term === upgrade.term)) return upgrade.stage;
  return upgrade.attempt < MAX_UPGRADE_ATTEMPTS ? 'interrupted' : 'failed';
}

/**
 * Whether the data with this system identifier is obsolete: either an upgrade has replaced the data, or the data was
 * made by an upgrade that was rolled back.
 */
export function isSuperseded(record: ClusterRecord, systemId: string): boolean {
  const givenUp = hasSwitched(record) ? undefined : record.upgrade?.switched?.systemId;
  return systemId === givenUp || (record.formerSystemIds ?? []).includes(systemId);
}

/** Whether the cluster has switched to the data that the record's upgrade made. */
export function hasSwitched({ upgrade }: ClusterRecord): boolean {
  return upgrade?.stage === 'switched' || upgrade?.stage === 'done';
}
