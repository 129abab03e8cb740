import { z } from 'zod';
import { advisorFindingFields, unusedIndexSchema } from '../v1/cluster/advisor';
import { DATABASE_GROUP } from '../v1/names';

/** An annotation of a cluster's Lease. Each new value asks the index advisor for one analysis. */
export const ADVISE_REQUEST_ANNOTATION = `${DATABASE_GROUP}/advise-request`;

/** The index advisor's part of the instance configuration. */
export const advisorConfigSchema = z.object({
  apply: z.boolean(),
  intervalMs: z.number(),
  budgetBytes: z.number(),
  trialMs: z.number(),
  unusedAfterMs: z.number(),
  window: z.string().optional(),
});

export type AdvisorConfig = z.output<typeof advisorConfigSchema>;

/** The index advisor's part of an instance's report. A standby reports only `unscanned`. */
export const advisorReportSchema = z
  .object({
    ...advisorFindingFields,
    /** Why there is no advice, or only a part of it. */
    obstacle: z.object({ reason: z.string(), message: z.string() }),
    /** The primary's unused indexes. Each has the key under which standbys list the same index in `unscanned`. */
    unused: z.array(unusedIndexSchema.extend({ key: z.string() })),
    /** The keys of the largest indexes that this instance has not scanned for `unusedAfterMs`. */
    unscanned: z.array(z.string()),
  })
  .partial();

export type AdvisorReport = z.output<typeof advisorReportSchema>;
