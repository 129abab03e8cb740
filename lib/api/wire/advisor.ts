import { z } from 'zod';
import { findings, unusedSchema } from '../v1/cluster/advisor';
import { DATABASE_GROUP } from '../v1/names';

/** On a cluster's Lease: each new value asks for one analysis. */
export const ADVISE_REQUEST_ANNOTATION = `${DATABASE_GROUP}/advise-request`;

/** What an agent is told. */
export const advisorConfigSchema = z.object({
  apply: z.boolean(),
  intervalMs: z.number(),
  budgetBytes: z.number(),
  trialMs: z.number(),
  unusedAfterMs: z.number(),
  window: z.string().optional(),
});

export type AdvisorConfig = z.output<typeof advisorConfigSchema>;

/** A standby tells only of `unscanned`. */
export const advisorReportSchema = z
  .object({
    ...findings,
    /** Why there is no advice, or only a part of it. */
    obstacle: z.object({ reason: z.string(), message: z.string() }),
    /** The primary's, each with the key by which standbys name it. */
    unused: z.array(unusedSchema.extend({ key: z.string() })),
    /** The keys of the largest indexes that this instance has not scanned for `unusedAfterMs`. */
    unscanned: z.array(z.string()),
  })
  .partial();

export type AdvisorReport = z.output<typeof advisorReportSchema>;
