import type { ClientConfig } from 'pg';
import type { Recommendation } from '../../../lib/api/v1/cluster/advisor';
import type { StatementCounter } from './statement-stats';

// The messages between the agent and the analyst, which is the process that runs an analysis. Both come from the same
// release, so these are not stored formats.

/** An SQL expression that is true if the image has HypoPG. */
export const HAS_HYPOPG = `exists (select from pg_available_extensions where name = 'hypopg')`;

/** After its time limit, an analysis has this long to finish with what it has found. */
export const GRACE_MS = 30_000;

export interface AnalysisRequest {
  readonly major: number;
  readonly address: ClientConfig;
  /** The `search_path` for a role that does not set its own. */
  readonly searchPath: string;
  /** The analysis proposes no index that starts with one of these columns. */
  readonly barred: readonly { readonly database: string; readonly table: string; readonly column: string }[];
  readonly limitMs: number;
}

export interface Proposal extends Omit<Recommendation, 'waiting'> {
  /** The tables to build the index on: the table itself, or the partitions where a plan would use the index. */
  readonly targets: readonly { readonly schema: string; readonly table: string }[];
  /** The counts of the statements that the index should speed up, taken before the index exists. */
  readonly baseline: readonly StatementCounter[];
  /** Why the advisor never builds this index by itself, whatever the budget and the maintenance window allow. */
  readonly withheld?: string;
}

export interface Advice {
  /** Sorted by estimated gain, largest first. */
  readonly proposals: readonly Proposal[];
  readonly analyzedStatements: number;
  readonly skippedStatements: number;
  /** Sentences that say why the analysis is incomplete. */
  readonly gaps: readonly string[];
}
