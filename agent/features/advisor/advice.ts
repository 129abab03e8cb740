import type { ClientConfig } from 'pg';
import type { Recommendation } from '../../../lib/api/v1/cluster/advisor';
import type { Counter } from './statement-stats';

// What the agent and the process that analyses for it say to each other. Both come from the same release.

/** SQL for whether the image has it. */
export const HAS_HYPOPG = `exists (select from pg_available_extensions where name = 'hypopg')`;

/** Past its limit, an analysis has this long to finish with what it has found. */
export const GRACE_MS = 30_000;

export interface Assignment {
  readonly major: number;
  readonly address: ClientConfig;
  /** The `search_path` of a role that has none of its own. */
  readonly searchPath: string;
  /** No index that starts with such a column is proposed. */
  readonly barred: readonly { readonly database: string; readonly table: string; readonly column: string }[];
  readonly limitMs: number;
}

export interface Proposal extends Omit<Recommendation, 'waiting'> {
  /** The tables to build it on: the table itself, or those of its partitions where a plan would use it. */
  readonly targets: readonly { readonly schema: string; readonly table: string }[];
  /** The statements that it is for, as counted before it exists. */
  readonly baseline: readonly Counter[];
  /** Why it is left to the user, whatever the budget and the hour. */
  readonly withheld?: string;
}

export interface Advice {
  /** The best first. */
  readonly proposals: readonly Proposal[];
  readonly analyzedStatements: number;
  readonly skippedStatements: number;
  /** Why it is not complete, in sentences. */
  readonly gaps: readonly string[];
}
