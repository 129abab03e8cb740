import { z } from 'zod';
import { upgradeStageSchema } from '../v1/cluster/upgrade';
import type { ClusterRecord } from './record';

// What the controller, the agent and the CLI agree on for a major upgrade. Its part of the record is in `record.ts`.

/** The pod that tries the two images together. A cluster's name holds no dot, so no instance has this name. */
export const preflightName = (cluster: string): string => `${cluster}.upgrade`;

/**
 * A variable in a pod with the new major version's image. It names the folder to which an init container has copied the
 * old version's programs.
 */
export const OLD_PROGRAMS_VARIABLE = 'HOWDAH_OLD_PROGRAMS_DIR';

/**
 * How often an upgrade is attempted if a kill interrupts it each time. An upgrade that PostgreSQL refuses is not
 * retried.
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
 * - `running`: the old version is stopped, and still is the cluster.
 * - `switched`: the new version is the cluster, and has taken no commit.
 * - `opened`: it has been opened to clients, so there is no way back.
 */
export type UpgradeOutcome = 'running' | 'switched' | 'opened' | 'done' | 'interrupted' | 'failed';

/**
 * What has become of the record's upgrade. An election ends a running upgrade, and the new term shows that with no
 * further write.
 */
export function getUpgradeOutcome({ upgrade, term, primaryTerm }: ClusterRecord): UpgradeOutcome | undefined {
  if (!upgrade) return undefined;
  if (upgrade.stage === 'switched' && primaryTerm > upgrade.term) return 'opened';
  if (upgrade.stage !== 'interrupted' && (upgrade.stage !== 'running' || term === upgrade.term)) return upgrade.stage;
  return upgrade.attempt < MAX_UPGRADE_ATTEMPTS ? 'interrupted' : 'failed';
}

/** Whether an upgrade has replaced that database system, or had made it and was rolled back. */
export function isSuperseded(record: ClusterRecord, systemId: string): boolean {
  const givenUp = hasSwitched(record) ? undefined : record.upgrade?.switched?.systemId;
  return systemId === givenUp || (record.formerSystemIds ?? []).includes(systemId);
}

/** Whether the record's system is the one that its upgrade made. */
export function hasSwitched({ upgrade }: ClusterRecord): boolean {
  return upgrade?.stage === 'switched' || upgrade?.stage === 'done';
}
