import { describeWindowWait, getWindowState } from '../../../lib/api/derive/maintenance-window';
import type { AdvisorConfig } from '../../../lib/api/wire/advisor';
import type { Assignment, Proposal } from './advice';
import type { Entry } from './index-entries';
import type { Counter } from './statement-stats';

const HOUR_MS = 3_600_000;
/** For so long an index that was dropped is not proposed again, nor any other that starts with its first column. */
const BARRED_MS = 90 * 24 * HOUR_MS;
/** A week and a day, so that a weekly job has run. */
const LONGEST_TRIAL_MS = 8 * 24 * HOUR_MS;
/** A backend may hold back its count of scans for this long. */
const SCAN_DELAY_MS = 60_000;
const LEAST_CALLS = 5;
const LEAST_GAIN_PERCENT = 10;
/** A build also needs room for its sort and its WAL. */
const ROOM_FACTOR = 3;
const RESERVED_SHARE = 0.1;

interface Definition {
  readonly database: string;
  readonly table: string;
  readonly columns: readonly string[];
}

const age = (time: string, now: Date): number => now.getTime() - Date.parse(time);

export function isExpired({ state, since }: Entry, now: Date): boolean {
  return (state === 'Dropped' || state === 'Failed') && age(since, now) >= BARRED_MS;
}

export function barredBy(entries: readonly Entry[]): Assignment['barred'] {
  return entries
    .filter(({ state, failures }) => state === 'Dropped' || (state === 'Dropping' && failures === 0))
    .map(({ database, table, columns: [column = ''] }) => ({ database, table, column }));
}

export function isBarred({ database, table, columns }: Definition, barred: Assignment['barred']): boolean {
  return barred.some((each) => each.database === database && each.table === table && each.column === columns[0]);
}

export function isSameIndex(a: Definition, b: Definition): boolean {
  return a.database === b.database && a.table === b.table && a.columns.join('\0') === b.columns.join('\0');
}

export interface Circumstances {
  readonly config: AdvisorConfig;
  readonly paused: boolean;
  readonly now: Date;
}

/** Why no index may be built now, or go on being built. */
export function standstill({ config: { apply, window }, paused, now }: Circumstances): string | undefined {
  if (!apply) return 'spec.indexAdvisor.mode is not Apply.';
  if (paused) return 'The cluster is paused.';
  const state = getWindowState(window, now);
  return state.open ? undefined : describeWindowWait(window, state.opensAt);
}

export interface Room {
  /** What the advisor's indexes take now. */
  readonly usedBytes: number;
  readonly freeBytes: number;
  readonly volumeBytes: number;
}

export const OVER_BUDGET = 'It does not fit into what is left of spec.indexAdvisor.diskBudget.';

/** Why this one is not built now. Each sentence stays the same while it holds, so waiting writes nothing. */
export function reasonToWait(
  proposal: Proposal,
  entries: readonly Entry[],
  { usedBytes, freeBytes, volumeBytes }: Room,
  circumstances: Circumstances,
): string | undefined {
  if (proposal.withheld) return proposal.withheld;
  // The drop came after the analysis, or was noticed after it.
  if (isBarred(proposal, barredBy(entries))) return 'An index with the same first column has just been dropped.';
  const bytes = proposal.estimatedSizeBytes;
  if (usedBytes + bytes > circumstances.config.budgetBytes) return OVER_BUDGET;
  if (freeBytes - ROOM_FACTOR * bytes < RESERVED_SHARE * volumeBytes) return 'The volume has too little free space.';
  const earlier = entries.filter((entry) => isSameIndex(entry, proposal));
  if (earlier.some(({ state }) => state === 'Dropping')) return 'An earlier build is still being removed.';
  const failed = earlier.find(({ state }) => state === 'Failed');
  const retryAt = failed ? Date.parse(failed.since) + Math.min(BARRED_MS, HOUR_MS * 4 ** (failed.failures - 1)) : 0;
  if (circumstances.now.getTime() < retryAt)
    return `Its build failed, and waits until ${new Date(retryAt).toISOString()}.`;
  return standstill(circumstances);
}

export interface Measurement {
  readonly epoch: string;
  readonly counters: readonly Counter[];
  readonly scans: number;
}

export type Verdict =
  | { readonly kind: 'wait' }
  /** The counts cannot be compared with those at the trial's start. */
  | { readonly kind: 'restart' }
  /** It has no scan to its name, but that count may be late. */
  | { readonly kind: 'doubt' }
  | { readonly kind: 'keep' | 'drop'; readonly gainPercent?: number; readonly message: string };

/** Compares the time that its statements have taken in the trial with what the same calls took before. */
export function judge(entry: Entry, { epoch, counters, scans }: Measurement, trialMs: number, now: Date): Verdict {
  const { trial, baseline, since } = entry;
  if (trial?.epoch !== epoch) return { kind: 'restart' };
  let [calls, tookMs, wouldTakeMs] = [0, 0, 0];
  for (const before of baseline) {
    const find = (among: readonly Counter[]): Pick<Counter, 'calls' | 'totalMs'> =>
      among.find(({ role, queryId }) => role === before.role && queryId === before.queryId) ?? { calls: 0, totalMs: 0 };
    const [start, end] = [find(trial.counters), find(counters)];
    if (end.calls < start.calls || end.totalMs < start.totalMs) return { kind: 'restart' };
    calls += end.calls - start.calls;
    tookMs += end.totalMs - start.totalMs;
    wouldTakeMs += ((end.calls - start.calls) * before.totalMs) / before.calls;
  }
  if (age(since, now) < (calls < LEAST_CALLS ? Math.max(trialMs, LONGEST_TRIAL_MS) : trialMs)) return { kind: 'wait' };
  if (wouldTakeMs === 0) {
    return scans > 0
      ? { kind: 'keep', message: 'The statements that it was built for have not run again, but others scan it.' }
      : { kind: 'drop', message: 'The statements that it was built for have not run again, and nothing scans it.' };
  }
  const gainPercent = Math.round(1000 * (1 - tookMs / wouldTakeMs)) / 10;
  const change = `Over ${calls} calls, its statements took ${Math.abs(gainPercent)}% ${gainPercent < 0 ? 'more' : 'less'} time.`;
  if (gainPercent < LEAST_GAIN_PERCENT) return { kind: 'drop', gainPercent, message: change };
  if (scans > 0) return { kind: 'keep', gainPercent, message: change };
  if (!trial.unscannedAt) return { kind: 'doubt' };
  if (age(trial.unscannedAt, now) < SCAN_DELAY_MS) return { kind: 'wait' };
  return { kind: 'drop', message: 'Its statements have run, and none has scanned it.' };
}
