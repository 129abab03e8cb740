import { z } from 'zod';
import { upgradeStageSchema } from '../v1/cluster/upgrade';
import type { ClusterRecord } from './record';

// What the controller, the agent and the CLI agree on for a major upgrade. Its part of the record is in `record.ts`.

/** The pod that tries the two images together. A cluster's name holds no dot, so no instance has this name. */
export const preflightName = (cluster: string): string => `${cluster}.upgrade`;

/** In a pod that has the new major's image: the folder to which an init container has copied the old one's programs. */
export const OLD_PROGRAMS_VARIABLE = 'HOWDAH_OLD_PROGRAMS_DIR';

/** How often an upgrade is begun that a kill cuts short each time. One that PostgreSQL refuses is not begun again. */
const MOST_UPGRADE_ATTEMPTS = 3;

/** In the instances' configuration, once every pod has the programs of both majors. */
export const upgradeOrderSchema = z.object({
  id: z.string(),
  from: z.int(),
  to: z.int(),
  window: z.string().optional(),
});

export type UpgradeOrder = z.output<typeof upgradeOrderSchema>;

/** In the report of the instance that works on an upgrade. */
export const upgradeReportSchema = z.object({ id: z.string(), stage: upgradeStageSchema, message: z.string() });

export type UpgradeReport = z.output<typeof upgradeReportSchema>;

/**
 * - `running`: the old version is stopped, and still is the cluster.
 * - `switched`: the new version is the cluster, and has taken no commit.
 * - `opened`: it has been opened to clients, so there is no way back.
 */
export type UpgradeOutcome = 'running' | 'switched' | 'opened' | 'done' | 'interrupted' | 'failed';

/** What has become of the record's upgrade. An election ends one that is running, so nobody needs to write that. */
export function upgradeOutcome({ upgrade, term, primaryTerm }: ClusterRecord): UpgradeOutcome | undefined {
  if (!upgrade) return undefined;
  if (upgrade.stage === 'switched' && primaryTerm > upgrade.term) return 'opened';
  if (upgrade.stage !== 'interrupted' && (upgrade.stage !== 'running' || term === upgrade.term)) return upgrade.stage;
  return upgrade.attempt < MOST_UPGRADE_ATTEMPTS ? 'interrupted' : 'failed';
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
