import { describeWindowWait, getWindowState } from '../../../lib/api/derive/maintenance-window';
import type { AdvisorConfig } from '../../../lib/api/wire/advisor';
import type { AnalysisRequest, Proposal } from './advice';
import type { IndexEntry } from './index-entries';
import type { StatementCounter } from './statement-stats';

const HOUR_MS = 3_600_000;
/** After an index is dropped, no index that starts with the same column is proposed for this long. */
const BARRED_MS = 90 * 24 * HOUR_MS;
/** An index whose statements seldom run stays on trial for a week and a day, so that a weekly job has run. */
const EXTENDED_TRIAL_MS = 8 * 24 * HOUR_MS;
/** A backend may take this long to publish its count of index scans. */
const SCAN_DELAY_MS = 60_000;
const MIN_CALLS = 5;
const MIN_GAIN_PERCENT = 10;
/** A build needs this many times the index's size, since its sort and its WAL take space too. */
const BUILD_SPACE_FACTOR = 3;
const RESERVED_VOLUME_RATIO = 0.1;

interface IndexDefinition {
  readonly database: string;
  readonly table: string;
  readonly columns: readonly string[];
}

const getAgeMs = (time: string, now: Date): number => now.getTime() - Date.parse(time);

export function isEntryExpired({ state, since }: IndexEntry, now: Date): boolean {
  return (state === 'Dropped' || state === 'Failed') && getAgeMs(since, now) >= BARRED_MS;
}

/** Lists the first columns of the indexes that were dropped for another reason than a failed build. */
export function listBarredColumns(entries: readonly IndexEntry[]): AnalysisRequest['barred'] {
  return entries
    .filter(({ state, failures }) => state === 'Dropped' || (state === 'Dropping' && failures === 0))
    .map(({ database, table, columns: [column = ''] }) => ({ database, table, column }));
}

export function isBarred({ database, table, columns }: IndexDefinition, barred: AnalysisRequest['barred']): boolean {
  return barred.some((each) => each.database === database && each.table === table && each.column === columns[0]);
}

export function isSameIndex(a: IndexDefinition, b: IndexDefinition): boolean {
  return a.database === b.database && a.table === b.table && a.columns.join('\0') === b.columns.join('\0');
}

export interface BuildConditions {
  readonly config: AdvisorConfig;
  readonly paused: boolean;
  readonly now: Date;
}

/** Returns why no build may start or continue at this time, or `undefined` if builds may run. */
export function findBuildBlocker({ config: { apply, window }, paused, now }: BuildConditions): string | undefined {
  if (!apply) return 'spec.indexAdvisor.mode is not Apply.';
  if (paused) return 'The cluster is paused.';
  const state = getWindowState(window, now);
  return state.open ? undefined : describeWindowWait(window, state.opensAt);
}

export interface DiskUsage {
  /** The space that the advisor's own indexes take. */
  readonly usedBytes: number;
  readonly freeBytes: number;
  readonly volumeBytes: number;
}

export const OVER_BUDGET = 'It does not fit into what is left of spec.indexAdvisor.diskBudget.';

/**
 * Returns why the proposal must not be built yet, or `undefined` if it may be. Each message stays the same for as long
 * as its reason holds, so that waiting causes no writes to the API server.
 */
export function findReasonToWait(
  proposal: Proposal,
  entries: readonly IndexEntry[],
  { usedBytes, freeBytes, volumeBytes }: DiskUsage,
  conditions: BuildConditions,
): string | undefined {
  if (proposal.withheld) return proposal.withheld;
  // The index was dropped after the analysis, or the drop was noticed only afterwards.
  if (isBarred(proposal, listBarredColumns(entries)))
    return 'An index with the same first column has just been dropped.';
  const bytes = proposal.estimatedSizeBytes;
  if (usedBytes + bytes > conditions.config.budgetBytes) return OVER_BUDGET;
  if (freeBytes - BUILD_SPACE_FACTOR * bytes < RESERVED_VOLUME_RATIO * volumeBytes)
    return 'The volume has too little free space.';
  const earlier = entries.filter((entry) => isSameIndex(entry, proposal));
  if (earlier.some(({ state }) => state === 'Dropping')) return 'An earlier build is still being removed.';
  const failed = earlier.find(({ state }) => state === 'Failed');
  const retryAt = failed ? Date.parse(failed.since) + Math.min(BARRED_MS, HOUR_MS * 4 ** (failed.failures - 1)) : 0;
  if (conditions.now.getTime() < retryAt)
    return `Its build failed, and waits until ${new Date(retryAt).toISOString()}.`;
  return findBuildBlocker(conditions);
}

export interface TrialMeasurement {
  readonly epoch: string;
  readonly counters: readonly StatementCounter[];
  readonly scans: number;
}

export type TrialVerdict =
  | { readonly kind: 'wait' }
  /** The trial has not begun, or the counts cannot be compared with those at its start. */
  | { readonly kind: 'restart' }
  /** No scan of the index has been counted, but the count may be late. */
  | { readonly kind: 'unscanned' }
  | { readonly kind: 'keep' | 'drop'; readonly gainPercent?: number; readonly message: string };

/**
 * Compares the time that the index's statements took during the trial with what as many calls took before the build.
 */
export function judgeIndexTrial(
  entry: IndexEntry,
  { epoch, counters, scans }: TrialMeasurement,
  trialMs: number,
  now: Date,
): TrialVerdict {
  const { trial, baseline, since } = entry;
  if (trial?.epoch !== epoch) return { kind: 'restart' };
  let calls = 0;
  let tookMs = 0;
  let wouldTakeMs = 0;
  for (const before of baseline) {
    const findCounter = (list: readonly StatementCounter[]): Pick<StatementCounter, 'calls' | 'totalMs'> =>
      list.find(({ role, queryId }) => role === before.role && queryId === before.queryId) ?? { calls: 0, totalMs: 0 };
    const start = findCounter(trial.counters);
    const end = findCounter(counters);
    if (end.calls < start.calls || end.totalMs < start.totalMs) return { kind: 'restart' };
    calls += end.calls - start.calls;
    tookMs += end.totalMs - start.totalMs;
    wouldTakeMs += ((end.calls - start.calls) * before.totalMs) / before.calls;
  }
  const requiredMs = calls < MIN_CALLS ? Math.max(trialMs, EXTENDED_TRIAL_MS) : trialMs;
  if (getAgeMs(since, now) < requiredMs) return { kind: 'wait' };
  if (wouldTakeMs === 0) {
    return scans > 0
      ? { kind: 'keep', message: 'The statements that it was built for have not run again, but others scan it.' }
      : { kind: 'drop', message: 'The statements that it was built for have not run again, and nothing scans it.' };
  }
  const gainPercent = Math.round(1000 * (1 - tookMs / wouldTakeMs)) / 10;
  const change = `Over ${calls} calls, its statements took ${Math.abs(gainPercent)}% ${gainPercent < 0 ? 'more' : 'less'} time.`;
  if (gainPercent < MIN_GAIN_PERCENT) return { kind: 'drop', gainPercent, message: change };
  if (scans > 0) return { kind: 'keep', gainPercent, message: change };
  if (!trial.unscannedAt) return { kind: 'unscanned' };
  if (getAgeMs(trial.unscannedAt, now) < SCAN_DELAY_MS) return { kind: 'wait' };
  return { kind: 'drop', message: 'Its statements have run, and none has scanned it.' };
}
