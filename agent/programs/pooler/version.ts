import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

/** What the PgBouncer of a `pooler.image` may be too old for. */
export interface PgBouncerFeatures {
  /** The command `KILL_CLIENT`. */
  readonly killClient: boolean;
  /** The section `[peers]`, and a reload that leaves server connections alone, since each change of peers takes one. */
  readonly peering: boolean;
}

/** @param output is that of `pgbouncer --version`. */
export function parseFeatures(output: string): PgBouncerFeatures {
  const [, major = 0, minor = 0] = /pgbouncer\D*(\d+)\.(\d+)/i.exec(output)?.map(Number) ?? [];
  const isAtLeast = (release: number): boolean => major > 1 || minor >= release;
  return { killClient: isAtLeast(24), peering: isAtLeast(24) };
}

export async function detectFeatures(): Promise<PgBouncerFeatures> {
  return parseFeatures((await promisify(execFile)('pgbouncer', ['--version'])).stdout);
}
