import { setTimeout as sleep } from 'node:timers/promises';
import { getErrorMessage } from '../../../kube/errors';
import { timestamp } from '../../../kube/objects';
import { nextCronTime } from '../../../lib/api/derive/cron';
import type { PredictiveReport } from '../../../lib/api/wire/predictive';
import type { Instance } from '../../postgres/instance';
import { createThrottledWarn } from '../../runtime/log';
import { isIoError } from './disk-errors';
import { type Evidence, MAX_DAMAGED_PAGES } from './evidence';
import { listRelationFiles, type Page, PAGE_BYTES, PageChecker, readPageDigest } from './pages';

const SCHEDULED_BYTES_PER_SECOND = 8 * 2 ** 20;
/** An ordered scrub runs faster: a standby's rebuild waits for it, and the copy would read as much anyway. */
const ORDERED_BYTES_PER_SECOND = 64 * 2 ** 20;
const RETRY_MS = 30_000;
/** A restart or a recovery conflict fails an attempt or two, which is not worth reporting. */
const MIN_FAILURES_TO_REPORT = 4;
const NO_EXTENSION = 'A standby gets the extension pageinspect from its primary, which has not created it';

const PAGES_PER_READ = 256;
/** The wait before a failing page is checked again. It is far longer than PostgreSQL takes to write one page. */
const RECHECK_DELAY_MS = 2000;
const CURSOR_INTERVAL_BYTES = 2 ** 30;

/** The jobs, most urgent first. A running job is cancelled as soon as another job is chosen. */
type Job = 'examine' | `verify ${string}` | 'scrub';

/**
 * Runs one check of pages at a time: `examine` checks the pages that PostgreSQL's log names, `verify` checks all pages
 * on the controller's order, and `scrub` checks all pages on the schedule.
 */
export class Scrubber {
  private verified: string | undefined;
  private running: { job: Job; cancel: AbortController } | undefined;
  private failure: { count: number; at: number; message: string } | undefined;
  private readonly warn: (message: string, error: unknown) => void;

  constructor(
    private readonly instance: Instance,
    private readonly pod: string,
    private readonly evidence: Evidence,
  ) {
    this.warn = createThrottledWarn(instance.log);
  }

  get report(): Pick<PredictiveReport, 'verified' | 'unchecked'> {
    const { failure, verified } = this;
    const failing = failure && failure.count >= MIN_FAILURES_TO_REPORT && this.instance.configuration.config.predictive;
    const unchecked = failing ? { reason: 'ScrubFailing', message: `Its scrub fails: ${failure.message}.` } : undefined;
    return { verified, unchecked };
  }

  /**
   * Starts or cancels a job, so that the job which is due runs.
   *
   * @param canScrub Whether PostgreSQL is serving and has checksums.
   */
  reconcile(canScrub: boolean): void {
    if (this.verified !== this.verifyOrderId) this.verified = undefined;
    const job = canScrub ? this.chooseJob() : undefined;
    if (canScrub && !job) this.failure = undefined;
    if (this.running && this.running.job !== job) this.running.cancel.abort();
    if (this.running || !job || (this.failure && performance.now() - this.failure.at < RETRY_MS)) return;
    const cancel = new AbortController();
    this.running = { job, cancel };
    void this.attemptJob(job, cancel.signal).finally(() => (this.running = undefined));
  }

  private get verifyOrderId(): string | undefined {
    const { verify } = this.instance.configuration.config.predictive ?? {};
    return verify?.pod === this.pod ? verify.id : undefined;
  }

  private chooseJob(): Job | undefined {
    const { predictive } = this.instance.configuration.config;
    const { pages, scrubbedAt } = this.evidence.facts;
    if (!predictive) return undefined;
    if (pages.some(({ proven }) => !proven)) return 'examine';
    if (this.verifyOrderId !== undefined && this.verifyOrderId !== this.verified && pages.length === 0)
      return `verify ${this.verifyOrderId}`;
    const dueAt = scrubbedAt ? nextCronTime(predictive.scrubSchedule, Date.parse(scrubbedAt)) : 0;
    return Date.now() >= (dueAt ?? Infinity) && pages.length < MAX_DAMAGED_PAGES ? 'scrub' : undefined;
  }

  private async attemptJob(job: Job, signal: AbortSignal): Promise<void> {
    const { instance, evidence } = this;
    const session = instance.createSession();
    try {
      const checker = await PageChecker.open(session, signal);
      if (!checker) throw new Error(NO_EXTENSION);
      await this.runJob(job, { dataDir: instance.dataDir, checker, evidence, signal });
      this.failure = undefined;
    } catch (error) {
      if (signal.aborted || !instance.server.ready) return;
      const count = (this.failure?.count ?? 0) + 1;
      // The first retry comes at once, since the primary is usually creating the extension at that moment.
      this.failure = { count, at: count > 1 ? performance.now() : -Infinity, message: getErrorMessage(error) };
      if (count > 1) this.warn('Could not check pages', error);
    } finally {
      session.close();
    }
  }

  private async runJob(job: Job, context: ScrubContext): Promise<void> {
    const { evidence, verifyOrderId } = this;
    if (job === 'examine') return recheckLoggedPages(context);
    const completed =
      job === 'scrub'
        ? await scrub(context, SCHEDULED_BYTES_PER_SECOND, evidence.facts.cursor)
        : await scrub(context, ORDERED_BYTES_PER_SECOND, undefined);
    context.signal.throwIfAborted();
    if (!completed) return;
    evidence.update({ scrubbedAt: timestamp(), cursor: undefined });
    if (job !== 'scrub' && evidence.facts.pages.length === 0) this.verified = verifyOrderId;
    this.instance.log.info({ damaged: evidence.facts.pages.length }, 'Checked every page');
  }
}

export interface ScrubContext {
  readonly dataDir: string;
  readonly checker: Pick<PageChecker, 'check' | 'isAwaitingFlush'>;
  readonly evidence: Evidence;
  readonly signal: AbortSignal;
}

/**
 * Checks every page from `from` on, at the given rate, and adds the damaged pages to the evidence. It stops early once
 * the evidence holds `MAX_DAMAGED_PAGES`, and returns whether it reached the end.
 */
export async function scrub(context: ScrubContext, bytesPerSecond: number, from: Page | undefined): Promise<boolean> {
  const { dataDir, checker, evidence, signal } = context;
  let bytesSinceCursor = 0;
  let throttleMs = 0;
  for await (const file of listRelationFiles(dataDir)) {
    if (from && file < from.file) continue;
    for (let block = file === from?.file ? from.block : 0, hasMore = true; hasMore; block += PAGES_PER_READ) {
      const { pages, failing } = await checker
        .check({ file, block }, PAGES_PER_READ, signal)
        .catch((error: unknown) => {
          if (!isIoError(error)) throw error;
          evidence.recordIoError(getErrorMessage(error));
          return { pages: 0, failing: [] };
        });
      await confirmDamage(context, failing);
      const isEvidenceFull = evidence.facts.pages.length >= MAX_DAMAGED_PAGES;
      bytesSinceCursor += pages * PAGE_BYTES;
      if (isEvidenceFull || bytesSinceCursor >= CURSOR_INTERVAL_BYTES) {
        evidence.update({ cursor: { file, block } });
        bytesSinceCursor = 0;
      }
      if (isEvidenceFull) return false;
      hasMore = pages === PAGES_PER_READ;
      // An empty file costs a query too, so it counts as one page.
      throttleMs += (1000 * Math.max(1, pages) * PAGE_BYTES) / bytesPerSecond;
      if (throttleMs >= 20) throttleMs = await sleep(throttleMs, 0, { signal });
    }
  }
  return true;
}

/**
 * A read that overlaps a write can see half of each version of a page. So a page counts as damaged only if it fails a
 * second check and has not changed in between.
 */
async function confirmDamage(
  { dataDir, checker, evidence, signal }: ScrubContext,
  failing: readonly Page[],
): Promise<void> {
  const suspects: Page[] = [];
  for (const page of failing) {
    if (
      suspects.length < MAX_DAMAGED_PAGES &&
      !evidence.hasPage(page) &&
      !(await checker.isAwaitingFlush(page, signal))
    )
      suspects.push(page);
  }
  if (suspects.length === 0) return;
  const digests = await Promise.all(suspects.map((page) => readPageDigest(dataDir, page)));
  await sleep(RECHECK_DELAY_MS, undefined, { signal });
  for (const [index, page] of suspects.entries()) {
    const fails = (await checker.check(page, 1, signal)).failing.length > 0;
    const digest = await readPageDigest(dataDir, page);
    if (fails && digest !== undefined && digest === digests[index]) evidence.addPage({ ...page, digest, proven: true });
  }
}

/**
 * Checks the pages that PostgreSQL's log has called invalid. If such a page is intact in its file, it was read
 * incorrectly. That is recorded as an I/O error, since a rebuild would not repair it.
 */
export async function recheckLoggedPages({ checker, evidence, signal }: ScrubContext): Promise<void> {
  for (const page of evidence.facts.pages.filter(({ proven }) => !proven)) {
    if ((await checker.check(page, 1, signal)).failing.length > 0) {
      evidence.addPage({ ...page, proven: true });
    } else {
      evidence.dropPage(page);
      evidence.recordIoError(`PostgreSQL refused block ${page.block} of ${page.file}, whose checksum is right now`);
    }
  }
}
