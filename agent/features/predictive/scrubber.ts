import { getErrorMessage } from '../../../kube/errors';
import { timestamp } from '../../../kube/objects';
import { nextCronTime } from '../../../lib/api/derive/cron';
import type { PredictiveReport } from '../../../lib/api/wire/predictive';
import type { Instance } from '../../postgres/instance';
import { sparingWarner } from '../../runtime/log';
import { type Evidence, MAX_DAMAGED_PAGES } from './evidence';
import { PageChecker } from './pages';
import { recheckLoggedPages, scrub, type ScrubContext } from './scrub';

const SCHEDULED_BYTES_PER_SECOND = 8 * 2 ** 20;
/** An ordered scrub runs faster: a standby's rebuild waits for it, and the copy would read as much anyway. */
const ORDERED_BYTES_PER_SECOND = 64 * 2 ** 20;
const RETRY_MS = 30_000;
/** A restart or a recovery conflict fails an attempt or two, which is not worth reporting. */
const MIN_FAILURES_TO_REPORT = 4;
const NO_EXTENSION = 'A standby gets the extension pageinspect from its primary, which has not created it';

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
    this.warn = sparingWarner(instance.log);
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
    const session = instance.newSession();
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
