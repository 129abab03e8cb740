import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Session } from '../../postgres/sql/session';
import type { ServerEndpoint } from '../../postgres/sql/superuser-session';
import type { Proposal } from './advice';
import { isEntryExpired, isSameIndex, judgeIndexTrial, OVER_BUDGET, type TrialMeasurement } from './decisions';
import { describeErrorSafely } from './errors';
import { type IndexEntry, IndexEntryTable } from './index-entries';
import {
  buildIndexName,
  buildPart,
  dropPart,
  findParts,
  type FoundPart,
  isBlockingOthers,
  terminateSessions,
} from './managed-index';
import type { StatementStats } from './statement-stats';

export type AdvisorEvent = 'IndexRecommended' | 'IndexBuilt' | 'IndexBuildFailed' | 'IndexKept' | 'IndexDropped';

const STOP_POLL_MS = 500;

const sumParts = (parts: readonly FoundPart[], field: 'bytes' | 'scans'): number =>
  parts.reduce((sum, part) => sum + part[field], 0);

/**
 * Builds, judges and drops the advisor's own indexes. Each state is saved before the step that it announces, so that
 * the next agent can finish a step that was interrupted.
 */
export class IndexBuilder {
  /** Sorted by the time of the last change of state, latest first. */
  entries: readonly IndexEntry[] = [];
  private readonly entryTable: IndexEntryTable;

  /** @param signal aborts when this instance stops being the primary. */
  constructor(
    private readonly server: ServerEndpoint,
    private readonly session: Session,
    private readonly signal: AbortSignal,
    private readonly recordEvent: (reason: AdvisorEvent, message: string) => void,
  ) {
    this.entryTable = new IndexEntryTable(session);
  }

  /** Finishes interrupted builds and drops, so that no invalid index stays. Also deletes expired entries. */
  async recover(): Promise<void> {
    this.entries = await this.entryTable.read(this.signal);
    for (const entry of this.entries) {
      if (entry.state === 'Building') await this.finishBuild(entry, 'the primary stopped or changed');
      else if (entry.state === 'Dropping') await this.drop(entry);
      else if (isEntryExpired(entry, new Date())) await this.deleteEntry(entry);
    }
  }

  /** Marks the indexes that somebody else has dropped or taken over, and returns the total bytes of the rest. */
  async refreshBuiltIndexes(): Promise<number> {
    let bytes = 0;
    for (const entry of this.entries.filter(({ state }) => state === 'OnTrial' || state === 'Kept')) {
      const parts = await findParts(this.server, entry, this.signal);
      bytes += sumParts(parts, 'bytes');
      if (parts.length > 0) continue;
      await this.setState(entry, 'Dropped', { message: 'Somebody else has dropped, renamed or rebuilt it.' });
    }
    return bytes;
  }

  /** @param reasonToStop is polled during the build. It cancels the build by returning a clause that says why. */
  async build(proposal: Proposal, budgetLeft: number, reasonToStop: () => string | undefined): Promise<void> {
    const { database, table, columns, targets, baseline } = proposal;
    const id = randomBytes(6).toString('hex');
    const failed = this.entries.find((entry) => entry.state === 'Failed' && isSameIndex(entry, proposal));
    const parts = targets.map((target, position) => ({
      ...target,
      name: buildIndexName(target.table, columns, targets.length > 1 ? `${id}_${position}` : id),
    }));
    const draft = { format: 1, id, database, table, columns, parts } as const;
    const entry = await this.setState(
      { ...draft, failures: failed?.failures ?? 0, baseline: [...baseline] },
      'Building',
    );
    if (failed) await this.deleteEntry(failed);
    const finished = new AbortController();
    const signal = AbortSignal.any([this.signal, finished.signal]);
    const buildAllParts = async (): Promise<string> => {
      for (const part of parts) await buildPart(this.server, entry, part, signal);
      return 'its index has disappeared';
    };
    const waitForReasonToStop = async (): Promise<string> => {
      for (;;) {
        await sleep(STOP_POLL_MS, undefined, { signal });
        const reason = reasonToStop();
        if (reason) return reason;
        if (await isBlockingOthers(this.session, entry, signal)) return 'it held up a statement that locks the table';
      }
    };
    const tasks = [buildAllParts(), waitForReasonToStop()];
    const failureReason = await Promise.race(tasks).catch(describeErrorSafely);
    finished.abort();
    await Promise.allSettled(tasks);
    await this.finishBuild(entry, failureReason, budgetLeft);
  }

  /** Keeps or drops each index whose trial is over, and starts or restarts the trials that need it. */
  async judgeTrials(stats: StatementStats, trialMs: number): Promise<void> {
    for (const entry of this.entries.filter(({ state }) => state === 'OnTrial')) {
      const measurement = await this.measure(entry, stats);
      const verdict = judgeIndexTrial(entry, measurement, trialMs, new Date());
      const trial = { epoch: measurement.epoch, counters: [...measurement.counters] };
      if (verdict.kind === 'restart') await this.setState(entry, 'OnTrial', { trial });
      if (verdict.kind === 'unscanned' && entry.trial) {
        await this.save({ ...entry, trial: { ...entry.trial, unscannedAt: new Date().toISOString() } });
      }
      if (verdict.kind !== 'keep' && verdict.kind !== 'drop') continue;
      const outcome = { measuredGainPercent: verdict.gainPercent, message: verdict.message, trial: undefined };
      if (verdict.kind === 'drop') await this.drop(await this.setState(entry, 'Dropping', outcome));
      else {
        const kept = await this.setState(entry, 'Kept', outcome);
        this.recordEvent('IndexKept', `${describeIndex(kept)} stays. ${verdict.message}`);
      }
    }
  }

  private async measure(entry: IndexEntry, stats: StatementStats): Promise<TrialMeasurement> {
    const { signal } = this;
    const queryIds = entry.baseline.map(({ queryId }) => queryId);
    return {
      epoch: await stats.readEpoch(signal),
      counters: await stats.readCounters(entry.database, queryIds, signal),
      scans: sumParts(await findParts(this.server, entry, signal), 'scans'),
    };
  }

  /**
   * Starts the trial of a built index, or drops the remains of a failed build. The catalog decides which, however the
   * build seemed to end.
   *
   * @param failureReason is reported only if the index is incomplete.
   */
  private async finishBuild(entry: IndexEntry, failureReason: string, budgetLeft = Infinity): Promise<void> {
    await terminateSessions(this.server, entry, this.signal);
    const found = await findParts(this.server, entry, this.signal);
    const complete = found.filter(({ valid }) => valid).length === entry.parts.length;
    const sizeBytes = sumParts(found, 'bytes');
    const parts = entry.parts.map((part) => ({ ...part, oid: found.find(({ name }) => name === part.name)?.oid }));
    if (complete && sizeBytes <= budgetLeft) {
      await this.setState(entry, 'OnTrial', { parts, sizeBytes, failures: 0 });
      return this.recordEvent('IndexBuilt', `${describeIndex(entry)} is built, and on trial.`);
    }
    const message = complete
      ? `It came out larger than estimated. ${OVER_BUDGET}`
      : `Its build was given up: ${failureReason}.`;
    await this.drop(await this.setState(entry, 'Dropping', { parts, failures: entry.failures + 1, message }));
  }

  private async drop(entry: IndexEntry): Promise<void> {
    const { server, signal } = this;
    await terminateSessions(server, entry, signal);
    for (const part of await findParts(server, entry, signal)) await dropPart(server, entry, part, signal);
    const failed = entry.failures > 0;
    await this.setState(entry, failed ? 'Failed' : 'Dropped');
    this.recordEvent(
      failed ? 'IndexBuildFailed' : 'IndexDropped',
      `${describeIndex(entry)} ${failed ? 'is not built' : 'is dropped again'}. ${entry.message}`,
    );
  }

  private setState(
    entry: Omit<IndexEntry, 'state' | 'since'>,
    state: IndexEntry['state'],
    changes: Partial<IndexEntry> = {},
  ): Promise<IndexEntry> {
    return this.save({ ...entry, ...changes, state, since: new Date().toISOString() });
  }

  private async save(entry: IndexEntry): Promise<IndexEntry> {
    await this.entryTable.save(entry, this.signal);
    this.entries = await this.entryTable.read(this.signal);
    return entry;
  }

  private async deleteEntry(entry: IndexEntry): Promise<void> {
    await this.entryTable.remove(entry, this.signal);
    this.entries = this.entries.filter(({ id }) => id !== entry.id);
  }
}

function describeIndex({ database, table, columns, parts }: IndexEntry): string {
  return `The index ${parts[0]?.name} on ${table} (${columns.join(', ')}) in ${database}`;
}
