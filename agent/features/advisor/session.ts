import { type BuiltIndex, MAX_ADVICE } from '../../../lib/api/v1/cluster/advisor';
import type { AdvisorConfig, AdvisorReport } from '../../../lib/api/wire/advisor';
import { Session } from '../../postgres/session';
import { guestOptions, type Server } from '../../postgres/superuser-session';
import { type Advice, type Assignment, HAS_HYPOPG, type Proposal } from './advice';
import { type AdvisorEvent, Builder } from './builder';
import { barredBy, type Circumstances, isSameIndex, reasonToWait, type Room, standstill } from './decisions';
import { describeFault } from './errors';
import { ExistingIndexes } from './existing-indexes';
import type { Entry } from './index-entries';
import { isStillFit } from './managed-index';
import { Counters } from './statement-stats';

export interface AdvisorDependencies {
  readonly server: Server;
  config(): AdvisorConfig | undefined;
  paused(): boolean;
  /** The latest request of `howdah advise --refresh`. */
  request(): string | undefined;
  searchPath(): string;
  disk(): Promise<Omit<Room, 'usedBytes'>>;
  analyse(assignment: Assignment, signal: AbortSignal): Promise<Advice>;
  event(reason: AdvisorEvent, message: string): void;
}

type Obstacle = NonNullable<AdvisorReport['obstacle']>;

const ANALYSIS_LIMIT_MS = 120_000;
/** How often trials and waiting builds are looked at. */
const CHORE_MS = 60_000;
const RETRY_MS = 60_000;

const EQUIPMENT = `
  select ${HAS_HYPOPG} as hypopg, current_setting('shared_preload_libraries') ~ 'pg_stat_statements' as loaded,
    exists (select from pg_available_extensions where name = 'pg_stat_statements') as installed`;

/** The advisor's work for as long as one server keeps one role. */
export class AdvisorSession {
  private readonly session: Session;
  private readonly builder: Builder;
  private readonly existing: ExistingIndexes;
  private found: AdvisorReport = {};
  private proposals: readonly Proposal[] = [];
  private waits = new Map<Proposal, string | undefined>();
  private fault: Obstacle | undefined;
  /** What the last pass and the last analysis went by. */
  private cause = '';
  private analysed = '';
  /** When to look at statements and indexes next, and when at the advisor's own. */
  private roundAt = 0;
  private choresAt = 0;

  constructor(
    private readonly deps: AdvisorDependencies,
    private readonly primary: boolean,
    private readonly signal: AbortSignal,
  ) {
    // In data that came from another server, even the database postgres may hold a role's code.
    this.session = new Session(() => ({ ...deps.server.address(), options: guestOptions(deps.server.major) }));
    this.builder = new Builder(deps.server, this.session, signal, (reason, message) => deps.event(reason, message));
    this.existing = new ExistingIndexes(deps.server);
  }

  report(): AdvisorReport | undefined {
    const config = this.deps.config();
    if (!config) return undefined;
    if (!this.primary) return this.found;
    const recommendations = this.proposals.map((proposal) => {
      const { targets, baseline, withheld, ...shown } = proposal;
      return { ...shown, waiting: config.apply ? this.waits.get(proposal) : undefined };
    });
    const { entries } = this.builder;
    const built = entries.slice(0, MAX_ADVICE).map(builtIndexOf);
    // Whoever dropped an index for one that is on trial could be left with neither.
    const unproven = entries.filter(({ state }) => state !== 'Kept').flatMap(({ parts }) => parts);
    const duplicates = this.found.duplicates?.filter(
      ({ coveredBy }) => !unproven.some(({ name }) => coveredBy.endsWith(`.${name}`)),
    );
    return { ...this.found, recommendations, built, duplicates, obstacle: this.fault ?? this.found.obstacle };
  }

  /** Does what is due. When nothing is, it asks nothing of PostgreSQL. */
  async pass(): Promise<void> {
    const { deps } = this;
    const [config, request] = [deps.config(), deps.request()];
    // The opening of the window is a cause too, so that nothing is built on old advice.
    const cause = JSON.stringify([config, request, config && standstill(this.circumstances(config))]);
    if (cause !== this.cause) [this.cause, this.roundAt, this.choresAt] = [cause, 0, 0];
    const roundDue = config && performance.now() >= this.roundAt;
    if (!roundDue && performance.now() < this.choresAt) return;
    try {
      // Also with the advisor off, since it may have been turned off in the middle of a build.
      if (this.primary) await this.builder.recover();
      if (roundDue) {
        await this.look(config, request);
        this.roundAt = performance.now() + config.intervalMs;
      }
      if (config?.apply && this.primary) await this.apply(config);
      this.fault = undefined;
      this.choresAt = performance.now() + (config?.apply ? Math.min(CHORE_MS, config.trialMs) : Infinity);
    } catch (error) {
      this.fault = { reason: 'Failed', message: `The advisor failed, and tries again: ${describeFault(error)}.` };
      this.found = { ...this.found, request, unscanned: undefined };
      this.choresAt = performance.now() + RETRY_MS;
      this.roundAt = Math.max(this.roundAt, this.choresAt);
      throw error;
    } finally {
      this.session.close();
    }
  }

  private circumstances(config: AdvisorConfig): Circumstances {
    return { config, paused: this.deps.paused(), now: new Date() };
  }

  private async look(config: AdvisorConfig, request: string | undefined): Promise<void> {
    const { unused, duplicates } = await this.existing.survey(config.unusedAfterMs, this.signal);
    if (!this.primary) return void (this.found = { unscanned: unused.map(({ key }) => key) });
    const obstacle = await this.missingEquipment();
    const analysis = obstacle ? { obstacle } : await this.analyse(request);
    this.found = { ...this.found, ...analysis, unused, duplicates, request };
  }

  private async missingEquipment(): Promise<Obstacle | undefined> {
    type Row = Record<'hypopg' | 'loaded' | 'installed', boolean>;
    const { hypopg, loaded, installed } = await this.session.row<Row>(EQUIPMENT, this.signal);
    const lacks = (what: string): string =>
      `The image has no ${what}, so only unused and duplicate indexes are listed. Set spec.image to one that has it.`;
    if (!hypopg) return { reason: 'HypoPGMissing', message: lacks('HypoPG') };
    if (!installed) return { reason: 'StatementStatisticsMissing', message: lacks('pg_stat_statements') };
    if (loaded) return undefined;
    const message = 'PostgreSQL loads pg_stat_statements at its next start. status.pendingRestart says when that is.';
    return { reason: 'AwaitingRestart', message };
  }

  /** With no new statement there is no analysis, so an idle cluster's report stands still. */
  private async analyse(request: string | undefined): Promise<AdvisorReport> {
    const { deps, signal } = this;
    const barred = barredBy(this.builder.entries);
    const activity = await (await Counters.open(this.session, signal)).databases(signal);
    const basis = JSON.stringify([request, barred, activity]);
    if (basis === this.analysed) return {};
    const { server } = deps;
    const assignment = { major: server.major, address: server.address(), searchPath: deps.searchPath(), barred };
    const { proposals, gaps, ...counts } = await deps.analyse({ ...assignment, limitMs: ANALYSIS_LIMIT_MS }, signal);
    for (const proposal of proposals.filter((each) => !this.proposals.some((known) => isSameIndex(known, each)))) {
      const { ddl, database, estimatedGainPercent: gain } = proposal;
      deps.event('IndexRecommended', `${ddl} would save about ${gain}% of the statement time in ${database}.`);
    }
    [this.proposals, this.analysed] = [proposals, basis];
    const obstacle = gaps.length > 0 ? { reason: 'Incomplete', message: gaps.slice(0, 5).join(' ') } : undefined;
    return { ...counts, obstacle, analyzedAt: new Date().toISOString() };
  }

  private async apply(config: AdvisorConfig): Promise<void> {
    const { deps, builder, signal } = this;
    if (!this.found.analyzedAt) return;
    const judgeTrials = async (): Promise<void> => {
      if (!deps.paused()) await builder.judgeTrials(await Counters.open(this.session, signal), config.trialMs);
    };
    let usedBytes = await builder.takeStock();
    await judgeTrials();
    const waits = new Map<Proposal, string | undefined>();
    for (const proposal of this.proposals) {
      const room = { ...(await deps.disk()), usedBytes };
      const latest = deps.config() ?? { ...config, apply: false };
      const wait = reasonToWait(proposal, builder.entries, room, this.circumstances(latest));
      waits.set(proposal, wait);
      if (wait) continue;
      await this.build(proposal, latest.budgetBytes - usedBytes);
      usedBytes = await builder.takeStock();
      // It starts the new index's trial.
      await judgeTrials();
    }
    this.waits = waits;
  }

  private async build(proposal: Proposal, budgetLeft: number): Promise<void> {
    // The next analysis proposes it again if it is not built, and sees it if it is.
    [this.proposals, this.analysed] = [this.proposals.filter((other) => other !== proposal), ''];
    if (!(await isStillFit(this.deps.server, proposal, this.signal))) return;
    await this.builder.build(proposal, budgetLeft, () => {
      const config = this.deps.config();
      if (!config?.apply) return 'the mode was changed';
      if (this.deps.paused()) return 'the cluster was paused';
      return standstill(this.circumstances(config)) && 'the maintenance window closed';
    });
  }
}

function builtIndexOf(entry: Entry): BuiltIndex {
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
