import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Session } from '../../postgres/session';
import type { Server } from '../../postgres/superuser-session';
import type { Proposal } from './advice';
import { isExpired, isSameIndex, judge, type Measurement, OVER_BUDGET } from './decisions';
import { describeFault } from './errors';
import { type Entry, Ledger } from './index-entries';
import { buildPart, dropPart, endWork, findParts, type FoundPart, indexName, isInTheWay } from './managed-index';
import type { Counters } from './statement-stats';

export type AdvisorEvent = 'IndexRecommended' | 'IndexBuilt' | 'IndexBuildFailed' | 'IndexKept' | 'IndexDropped';

const STOP_POLL_MS = 500;

const total = (parts: readonly FoundPart[], figure: 'bytes' | 'scans'): number =>
  parts.reduce((sum, part) => sum + part[figure], 0);

/** Takes the advisor's own indexes from state to state. Each state is recorded before the step that it announces. */
export class Builder {
  /** The latest first. */
  entries: readonly Entry[] = [];
  private readonly ledger: Ledger;

  /** @param signal aborts when this instance stops being the primary. */
  constructor(
    private readonly server: Server,
    private readonly session: Session,
    private readonly signal: AbortSignal,
    private readonly event: (reason: AdvisorEvent, message: string) => void,
  ) {
    this.ledger = new Ledger(session);
  }

  /** Finishes what was interrupted, so that no invalid index stays. */
  async recover(): Promise<void> {
    this.entries = await this.ledger.read(this.signal);
    for (const entry of this.entries) {
      if (entry.state === 'Building') await this.conclude(entry, 'the primary stopped or changed');
      else if (entry.state === 'Dropping') await this.drop(entry);
      else if (isExpired(entry, new Date())) await this.forget(entry);
    }
  }

  /** Notices the indexes that somebody has dropped or taken over, and returns the bytes of the rest. */
  async takeStock(): Promise<number> {
    let bytes = 0;
    for (const entry of this.entries.filter(({ state }) => state === 'OnTrial' || state === 'Kept')) {
      const parts = await findParts(this.server, entry, this.signal);
      bytes += total(parts, 'bytes');
      if (parts.length > 0) continue;
      await this.move(entry, 'Dropped', { message: 'Somebody else has dropped, renamed or rebuilt it.' });
    }
    return bytes;
  }

  /** @param reasonToStop is asked while the build runs, and ends it with a clause that says why. */
  async build(proposal: Proposal, budgetLeft: number, reasonToStop: () => string | undefined): Promise<void> {
    const { database, table, columns, targets, baseline } = proposal;
    const id = randomBytes(6).toString('hex');
    const failed = this.entries.find((entry) => entry.state === 'Failed' && isSameIndex(entry, proposal));
    const parts = targets.map((target, at) => ({
      ...target,
      name: indexName(target.table, columns, targets.length > 1 ? `${id}_${at}` : id),
    }));
    const draft = { format: 1, id, database, table, columns, parts } as const;
    const entry = await this.move({ ...draft, failures: failed?.failures ?? 0, baseline: [...baseline] }, 'Building');
    if (failed) await this.forget(failed);
    const over = new AbortController();
    const signal = AbortSignal.any([this.signal, over.signal]);
    const work = async (): Promise<string> => {
      for (const part of parts) await buildPart(this.server, entry, part, signal);
      return 'its index has disappeared';
    };
    const watch = async (): Promise<string> => {
      for (;;) {
        await sleep(STOP_POLL_MS, undefined, { signal });
        const reason = reasonToStop();
        if (reason) return reason;
        if (await isInTheWay(this.session, entry, signal)) return 'it held up a statement that locks the table';
      }
    };
    const both = [work(), watch()];
    const fault = await Promise.race(both).catch(describeFault);
    over.abort();
    await Promise.allSettled(both);
    await this.conclude(entry, fault, budgetLeft);
  }

  async judgeTrials(counters: Counters, trialMs: number): Promise<void> {
    for (const entry of this.entries.filter(({ state }) => state === 'OnTrial')) {
      const measurement = await this.measure(entry, counters);
      const verdict = judge(entry, measurement, trialMs, new Date());
      const trial = { epoch: measurement.epoch, counters: [...measurement.counters] };
      if (verdict.kind === 'restart') await this.move(entry, 'OnTrial', { trial });
      if (verdict.kind === 'doubt' && entry.trial) {
        await this.save({ ...entry, trial: { ...entry.trial, unscannedAt: new Date().toISOString() } });
      }
      if (verdict.kind !== 'keep' && verdict.kind !== 'drop') continue;
      const outcome = { measuredGainPercent: verdict.gainPercent, message: verdict.message, trial: undefined };
      if (verdict.kind === 'drop') await this.drop(await this.move(entry, 'Dropping', outcome));
      else this.event('IndexKept', `${describe(await this.move(entry, 'Kept', outcome))} stays. ${verdict.message}`);
    }
  }

  private async measure(entry: Entry, counters: Counters): Promise<Measurement> {
    const { signal } = this;
    const queryIds = entry.baseline.map(({ queryId }) => queryId);
    return {
      epoch: await counters.epoch(signal),
      counters: await counters.of(entry.database, queryIds, signal),
      scans: total(await findParts(this.server, entry, signal), 'scans'),
    };
  }

  /** Goes by what is in the catalog, and not by how the build seemed to end. */
  private async conclude(entry: Entry, fault: string, budgetLeft = Infinity): Promise<void> {
    await endWork(this.server, entry, this.signal);
    const found = await findParts(this.server, entry, this.signal);
    const whole = found.filter(({ valid }) => valid).length === entry.parts.length;
    const sizeBytes = total(found, 'bytes');
    const parts = entry.parts.map((part) => ({ ...part, oid: found.find(({ name }) => name === part.name)?.oid }));
    if (whole && sizeBytes <= budgetLeft) {
      await this.move(entry, 'OnTrial', { parts, sizeBytes, failures: 0 });
      return this.event('IndexBuilt', `${describe(entry)} is built, and on trial.`);
    }
    const message = whole ? `It came out larger than estimated. ${OVER_BUDGET}` : `Its build was given up: ${fault}.`;
    await this.drop(await this.move(entry, 'Dropping', { parts, failures: entry.failures + 1, message }));
  }

  private async drop(entry: Entry): Promise<void> {
    const { server, signal } = this;
    await endWork(server, entry, signal);
    for (const part of await findParts(server, entry, signal)) await dropPart(server, entry, part, signal);
    const failed = entry.failures > 0;
    await this.move(entry, failed ? 'Failed' : 'Dropped');
    this.event(
      failed ? 'IndexBuildFailed' : 'IndexDropped',
      `${describe(entry)} ${failed ? 'is not built' : 'is dropped again'}. ${entry.message}`,
    );
  }

  private move(
    entry: Omit<Entry, 'state' | 'since'>,
    state: Entry['state'],
    more: Partial<Entry> = {},
  ): Promise<Entry> {
    return this.save({ ...entry, ...more, state, since: new Date().toISOString() });
  }

  private async save(entry: Entry): Promise<Entry> {
    await this.ledger.save(entry, this.signal);
    this.entries = await this.ledger.read(this.signal);
    return entry;
  }

  private async forget(entry: Entry): Promise<void> {
    await this.ledger.forget(entry, this.signal);
    this.entries = this.entries.filter(({ id }) => id !== entry.id);
  }
}

function describe({ database, table, columns, parts }: Entry): string {
  return `The index ${parts[0]?.name} on ${table} (${columns.join(', ')}) in ${database}`;
}
