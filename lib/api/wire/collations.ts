import { z } from 'zod';

/**
 * The condition that is true while an index may have been built with other collation rules than those in an instance's
 * image.
 */
export const COLLATION_MISMATCH = 'CollationMismatch';

/** A report names no more than this many indexes, collations or failures. */
export const MAX_REPORTED_NAMES = 20;

/** An agent leaves this report out until it has checked, and in a cluster that has never used a versioned collation. */
export const collationReportSchema = z.object({
  /** The changed collations that the indexes at risk use. A version is null if the library has none, as with musl. */
  changes: z.array(z.object({ collation: z.string(), from: z.string().nullable(), to: z.string().nullable() })),
  /** The first few of the indexes at risk. `index` is quoted as in SQL, and includes the schema. */
  indexes: z.array(z.object({ database: z.string(), index: z.string() })),
  /** How many indexes are at risk in all. */
  count: z.int(),
  /** Whether this is a standby whose image sorts differently from its primary's, so that no REINDEX can help yet. */
  differsFromPrimary: z.boolean(),
  /** The databases that could not be checked, each with the error. */
  failures: z.array(z.string()),
});

export type CollationReport = z.output<typeof collationReportSchema>;
