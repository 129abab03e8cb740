import { type BuiltIndex, MAX_ADVICE } from '../../../lib/api/v1/cluster/advisor';
import type { AdvisorConfig, AdvisorReport } from '../../../lib/api/wire/advisor';
import { Session } from '../../postgres/sql/session';
import { buildUserDatabaseOptions, type ServerEndpoint } from '../../postgres/sql/superuser-session';
import { type Advice, type AnalysisRequest, HAS_HYPOPG, type Proposal } from './advice';
import { type AdvisorEvent, IndexBuilder } from './builder';
import {
  type BuildConditions,
  type DiskUsage,
  findBuildBlocker,
  findReasonToWait,
  isSameIndex,
  listBarredColumns,
} from './decisions';
import { describeErrorSafely } from './errors';
import { ExistingIndexes } from './existing-indexes';
import type { IndexEntry } from './index-entries';
import { isStillApplicable } from './managed-index';
import { StatementStats } from './statement-stats';

export interface AdvisorDependencies {
  readonly server: ServerEndpoint;
  config(): AdvisorConfig | undefined;
  paused(): boolean;
  /** The latest request of `howdah advise --refresh`. */
  request(): string | undefined;
  searchPath(): string;
  disk(): Promise<Omit<DiskUsage, 'usedBytes'>>;
  analyse(analysisRequest: AnalysisRequest, signal: AbortSignal): Promise<Advice>;
  event(reason: AdvisorEvent, message: string): void;
}

type AdvisorProblem = NonNullable<AdvisorReport['obstacle']>;

const ANALYSIS_LIMIT_MS = 120_000;
/** How often trials and waiting builds are checked. */
const APPLY_INTERVAL_MS = 60_000;
const RETRY_MS = 60_000;

const EXTENSION_STATE = `
  select ${HAS_HYPOPG} as hypopg, current_setting('shared_preload_libraries') ~ 'pg_stat_statements' as loaded,
    exists (select from pg_available_extensions where name = 'pg_stat_statements') as installed`;

/**
 * The advisor's work for as long as one server keeps one role. It schedules analyses, applies their proposals and holds
 * the report.
 */
export class AdvisorSession {
  private readonly session: Session;
  private readonly builder: IndexBuilder;
  private readonly existing: ExistingIndexes;
  private findings: AdvisorReport = {};
  private proposals: readonly Proposal[] = [];
  private waitReasons = new Map<Proposal, string | undefined>();
  private lastError: AdvisorProblem | undefined;
  /** The inputs of the last pass and of the last analysis. When the inputs change, the work is due again. */
  private passKey = '';
  private analysisKey = '';
  /** When the next review of statements and indexes is due, and when the next check of the advisor's own indexes. */
  private nextReviewAt = 0;
  private nextApplyAt = 0;

  constructor(
    private readonly deps: AdvisorDependencies,
    private readonly primary: boolean,
    private readonly signal: AbortSignal,
  ) {
    // In data that came from another server, even the database postgres may hold a role's code.
    this.session = new Session(() => ({
      ...deps.server.address(),
      options: buildUserDatabaseOptions(deps.server.major),
    }));
    this.builder = new IndexBuilder(deps.server, this.session, signal, (reason, message) =>
      deps.event(reason, message),
    );
    this.existing = new ExistingIndexes(deps.server);
  }

  report(): AdvisorReport | undefined {
    const config = this.deps.config();
    if (!config) return undefined;
    if (!this.primary) return this.findings;
    const recommendations = this.proposals.map((proposal) => {
      const { targets, baseline, withheld, ...recommendation } = proposal;
      return { ...recommendation, waiting: config.apply ? this.waitReasons.get(proposal) : undefined };
    });
    const { entries } = this.builder;
    const built = entries.slice(0, MAX_ADVICE).map(toBuiltIndex);
    // An index that is not kept yet covers no duplicate. A user who dropped the duplicate could be left with neither.
    const unproven = entries.filter(({ state }) => state !== 'Kept').flatMap(({ parts }) => parts);
    const duplicates = this.findings.duplicates?.filter(
      ({ coveredBy }) => !unproven.some(({ name }) => coveredBy.endsWith(`.${name}`)),
    );
    return { ...this.findings, recommendations, built, duplicates, obstacle: this.lastError ?? this.findings.obstacle };
  }

  /** Does the work that is due. If none is, PostgreSQL gets no query. */
  async pass(): Promise<void> {
    const { deps } = this;
    const config = deps.config();
    const request = deps.request();
    // The opening of the maintenance window counts as a change too, so that nothing is built from old advice.
    const passKey = JSON.stringify([config, request, config && findBuildBlocker(this.getBuildConditions(config))]);
    if (passKey !== this.passKey) {
      this.passKey = passKey;
      this.nextReviewAt = 0;
      this.nextApplyAt = 0;
    }
    const isReviewDue = config && performance.now() >= this.nextReviewAt;
    if (!isReviewDue && performance.now() < this.nextApplyAt) return;
    try {
      // This runs even with the advisor off, since it may have been turned off in the middle of a build.
      if (this.primary) await this.builder.recover();
      if (isReviewDue) {
        await this.review(config, request);
        this.nextReviewAt = performance.now() + config.intervalMs;
      }
      if (config?.apply && this.primary) await this.apply(config);
      this.lastError = undefined;
      this.nextApplyAt = performance.now() + (config?.apply ? Math.min(APPLY_INTERVAL_MS, config.trialMs) : Infinity);
    } catch (error) {
      this.lastError = {
        reason: 'Failed',
        message: `The advisor failed, and tries again: ${describeErrorSafely(error)}.`,
      };
      this.findings = { ...this.findings, request, unscanned: undefined };
      this.nextApplyAt = performance.now() + RETRY_MS;
      this.nextReviewAt = Math.max(this.nextReviewAt, this.nextApplyAt);
      throw error;
    } finally {
      this.session.close();
    }
  }

  private getBuildConditions(config: AdvisorConfig): BuildConditions {
    return { config, paused: this.deps.paused(), now: new Date() };
  }

  private async review(config: AdvisorConfig, request: string | undefined): Promise<void> {
    const { unused, duplicates } = await this.existing.findUnneeded(config.unusedAfterMs, this.signal);
    if (!this.primary) {
      this.findings = { unscanned: unused.map(({ key }) => key) };
      return;
    }
    const problem = await this.findMissingExtension();
    const analysis = problem ? { obstacle: problem } : await this.analyse(request);
    this.findings = { ...this.findings, ...analysis, unused, duplicates, request };
  }

  private async findMissingExtension(): Promise<AdvisorProblem | undefined> {
    type Row = Record<'hypopg' | 'loaded' | 'installed', boolean>;
    const { hypopg, loaded, installed } = await this.session.row<Row>(EXTENSION_STATE, this.signal);
    const describeMissing = (what: string): string =>
      `The image has no ${what}, so only unused and duplicate indexes are listed. Set spec.image to one that has it.`;
    if (!hypopg) return { reason: 'HypoPGMissing', message: describeMissing('HypoPG') };
    if (!installed) return { reason: 'StatementStatisticsMissing', message: describeMissing('pg_stat_statements') };
    if (loaded) return undefined;
    const message = 'PostgreSQL loads pg_stat_statements at its next start. status.pendingRestart says when that is.';
    return { reason: 'AwaitingRestart', message };
  }

  /**
   * Runs an analysis, unless no statement has run since the last one. So the report of an idle cluster does not change.
   */
  private async analyse(request: string | undefined): Promise<AdvisorReport> {
    const { deps, signal } = this;
    const barred = listBarredColumns(this.builder.entries);
    const stats = await StatementStats.open(this.session, signal);
    const activity = await stats.readDatabases(signal);
    const analysisKey = JSON.stringify([request, barred, activity]);
    if (analysisKey === this.analysisKey) return {};
    const { server } = deps;
    const analysisRequest = { major: server.major, address: server.address(), searchPath: deps.searchPath(), barred };
    const { proposals, gaps, ...counts } = await deps.analyse(
      { ...analysisRequest, limitMs: ANALYSIS_LIMIT_MS },
      signal,
    );
    for (const proposal of proposals.filter((each) => !this.proposals.some((known) => isSameIndex(known, each)))) {
      const { ddl, database, estimatedGainPercent: gain } = proposal;
      deps.event('IndexRecommended', `${ddl} would save about ${gain}% of the statement time in ${database}.`);
    }
    this.proposals = proposals;
    this.analysisKey = analysisKey;
    const problem = gaps.length > 0 ? { reason: 'Incomplete', message: gaps.slice(0, 5).join(' ') } : undefined;
    return { ...counts, obstacle: problem, analyzedAt: new Date().toISOString() };
  }

  /** Judges the running trials, and builds each proposal that has no reason to wait. */
  private async apply(config: AdvisorConfig): Promise<void> {
    const { deps, builder, signal } = this;
    if (!this.findings.analyzedAt) return;
    const judgeTrials = async (): Promise<void> => {
      if (!deps.paused()) await builder.judgeTrials(await StatementStats.open(this.session, signal), config.trialMs);
    };
    let usedBytes = await builder.refreshBuiltIndexes();
    await judgeTrials();
    const waitReasons = new Map<Proposal, string | undefined>();
    for (const proposal of this.proposals) {
      const diskUsage = { ...(await deps.disk()), usedBytes };
      const latest = deps.config() ?? { ...config, apply: false };
      const waitReason = findReasonToWait(proposal, builder.entries, diskUsage, this.getBuildConditions(latest));
      waitReasons.set(proposal, waitReason);
      if (waitReason) continue;
      await this.build(proposal, latest.budgetBytes - usedBytes);
      usedBytes = await builder.refreshBuiltIndexes();
      // This starts the trial of the new index.
      await judgeTrials();
    }
    this.waitReasons = waitReasons;
  }

  private async build(proposal: Proposal, budgetLeft: number): Promise<void> {
    // If the build fails, the next analysis proposes the index again. If it succeeds, that analysis plans with the
    // index.
    this.proposals = this.proposals.filter((other) => other !== proposal);
    this.analysisKey = '';
    if (!(await isStillApplicable(this.deps.server, proposal, this.signal))) return;
    await this.builder.build(proposal, budgetLeft, () => {
      const config = this.deps.config();
      if (!config?.apply) return 'the mode was changed';
      if (this.deps.paused()) return 'the cluster was paused';
      return findBuildBlocker(this.getBuildConditions(config)) && 'the maintenance window closed';
    });
  }
}

function toBuiltIndex(entry: IndexEntry): BuiltIndex {
  const { database, table, columns, parts, state, since, sizeBytes, measuredGainPercent, message } = entry;
  return {
    database,
    table,
    columns,
    name: parts[0]?.name ?? '',
    state,
    since,
    sizeBytes,
    measuredGainPercent,
    message,
  };
}
