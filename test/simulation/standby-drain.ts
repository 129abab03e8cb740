import type { WalPosition } from '../../agent/failover/protocol/messages';
import { formatSegmentName } from '../../agent/postgres/wal/lsn';
import type { DrainDecision, DrainView, SourceEnd } from '../../agent/replica-cluster/drain';
import { decidePromotionTurn } from '../../agent/replica-cluster/promotion';
import type { LastFetches } from '../../agent/store/wal-fetcher';
import { Random } from './random';

// Simulates a replica cluster that follows an object store, from the moment at which `standby` is removed from its
// spec. Each WAL record stands for one row.

const SEGMENT_BYTES = 2 ** 24;
/** The duration of one round of the agent's loop. */
const TICK_MS = 500;
const MAX_TICKS = 5000;

export type DrainRule = (view: DrainView) => DrainDecision;

export interface Cutover {
  /** Rows that the store holds and the new primary lacks. Undefined if no instance was promoted. */
  readonly lostRows: number | undefined;
  /** Whether the new primary said that it had all WAL. */
  readonly claimsAll: boolean;
  /** Whether the store went away for good. */
  readonly storeLost: boolean;
  readonly restarts: number;
}

/** What the source archived before its writes stopped. */
class Archive {
  readonly lastSegment: number;
  /** Where each complete record ends, on the last timeline. */
  readonly records: number[] = [];
  /** Where timeline 2 begins, if the source has failed over. Timeline 1 fills that segment with an unfinished record. */
  readonly fork: number | undefined;
  readonly end: SourceEnd;

  constructor(random: Random) {
    this.lastSegment = Math.floor(random.between(1, 12));
    const lsn = (this.lastSegment + 1) * SEGMENT_BYTES;
    // Some records span several segments. The one that crosses the archive's end is unfinished.
    const length = (): number =>
      Math.floor(random.chance(0.02) ? random.between(1, 3) * SEGMENT_BYTES : SEGMENT_BYTES / 20);
    for (let at = 1000; at < lsn; at += length()) this.records.push(at);
    const inLast = this.records.filter((at) => at > lsn - SEGMENT_BYTES);
    if (inLast.length > 1 && random.chance(0.2)) this.fork = random.pick(inLast.slice(0, -1));
    if (random.chance(0.6)) this.records.push(lsn);
    const history = [{ timeline: 1, fork: 0 }, ...(this.fork ? [{ timeline: 2, fork: this.fork }] : [])];
    this.end = { timeline: history.length, lsn, archive: { lastSegment: this.name(this.lastSegment), history } };
  }

  name(segment: number): string {
    return formatSegmentName(this.fork && segment >= this.lastSegment ? 2 : 1, segment * SEGMENT_BYTES, SEGMENT_BYTES);
  }
}

/** PostgreSQL's startup process, and the `restore_command` that it waits for. */
class Recovery {
  replayed = 0;
  fetches: LastFetches = { fetched: '', requested: '' };
  /** How many segments `pg_wal` holds. */
  private held = 0;
  /** Whether the last segment in `pg_wal` is timeline 1's copy of the segment in which timeline 2 begins. */
  private holdsOldBranch = false;
  private next = 0;
  private fetch: 'none' | 'running' | 'succeeded' | 'failed' = 'none';
  private pausedFor = 0;
  private readonly recordsPerTick: number;

  constructor(
    private readonly archive: Archive,
    private readonly random: Random,
  ) {
    this.recordsPerTick = Math.ceil(random.logUniform(1, 100));
    this.holdsOldBranch = archive.fork !== undefined && random.chance(0.5);
    this.held = this.holdsOldBranch ? archive.lastSegment + 1 : Math.floor(random.between(0, archive.lastSegment + 1));
    this.next = this.held;
    if (this.held > 0)
      this.fetches = { fetched: formatSegmentName(1, (this.held - 1) * SEGMENT_BYTES, SEGMENT_BYTES), requested: '' };
    this.replayed = this.disk.lsn;
  }

  get disk(): WalPosition {
    const { records, fork = Infinity } = this.archive;
    const lsn = records.findLast((at) => at <= (this.holdsOldBranch ? fork : this.held * SEGMENT_BYTES)) ?? 0;
    return { timeline: lsn > fork ? 2 : 1, lsn };
  }

  /** A file that was fetched and not yet moved into `pg_wal` is lost. Replay begins again at a restartpoint. */
  restart(): void {
    this.next = Math.max(0, Math.floor((this.replayed - 1) / SEGMENT_BYTES) - (this.random.chance(0.5) ? 1 : 0));
    this.replayed = this.archive.records.findLast((at) => at <= this.next * SEGMENT_BYTES) ?? 0;
    this.fetch = 'none';
    this.pausedFor = 0;
  }

  tick(storeAnswers: boolean): void {
    const { archive, random } = this;
    // The command is a process of its own, and goes on while the startup process is paused.
    if (this.fetch === 'running' && random.chance(0.7)) {
      this.fetch = storeAnswers && this.next <= archive.lastSegment ? 'succeeded' : 'failed';
      if (this.fetch === 'succeeded') this.fetches = { ...this.fetches, fetched: archive.name(this.next) };
    }
    if (this.pausedFor <= 0 && random.chance(0.03)) this.pausedFor = random.logUniform(1, 150);
    if (this.pausedFor-- > 0 || this.fetch === 'running') return;

    if (this.fetch === 'succeeded' && this.next === archive.lastSegment) this.holdsOldBranch = false;
    // When the command fails, PostgreSQL reads the segment from `pg_wal` if it is there.
    const inWalDir = this.next < this.held - (this.holdsOldBranch ? 1 : 0);
    if (this.fetch === 'succeeded' || (this.fetch === 'failed' && inWalDir))
      this.held = Math.max(this.held, ++this.next);
    this.fetch = 'none';

    const readable = Math.min(this.disk.lsn, this.next * SEGMENT_BYTES);
    const waiting = archive.records.filter((at) => at > this.replayed && at <= readable);
    this.replayed = waiting.slice(0, this.recordsPerTick).at(-1) ?? this.replayed;
    // From version 15 PostgreSQL reads ahead, and so asks for a segment before it has replayed the previous segment.
    if (waiting.length > this.recordsPerTick && !random.chance(0.1)) return;
    this.fetch = 'running';
    this.fetches = { ...this.fetches, requested: archive.name(this.next) };
  }
}

/** One instance's agent. */
class Follower {
  result: { position: WalPosition; complete: boolean } | undefined;
  restarts = 0;
  private goal: SourceEnd | undefined;
  private silentMs = 0;
  private stalledMs = 0;
  private readonly recovery: Recovery;

  constructor(
    readonly pod: string,
    private readonly archive: Archive,
    private readonly random: Random,
  ) {
    this.recovery = new Recovery(archive, random);
  }

  tick(rule: DrainRule, storeAnswers: boolean): void {
    const { recovery } = this;
    if (this.result) return;
    const before = recovery.replayed;
    if (this.random.chance(0.002)) recovery.restart();
    recovery.tick(storeAnswers);
    const { replayed, disk, fetches } = recovery;
    if (storeAnswers) this.goal ??= this.archive.end;
    this.silentMs = storeAnswers ? 0 : this.silentMs + TICK_MS;
    this.stalledMs = replayed === before ? this.stalledMs + TICK_MS : 0;
    const { goal, silentMs, stalledMs } = this;
    const decision = rule({ source: 'store', goal, replayed, received: 0, disk, fetches, silentMs, stalledMs });
    if (decision === 'restart') {
      this.restarts += 1;
      this.stalledMs = 0;
      recovery.restart();
    } else if (decision !== 'wait') {
      this.result = { position: disk, complete: decision === 'drained' };
    }
  }
}

/** @param makeRule Gives each instance its rule. */
export function simulateCutover(seed: number, makeRule: () => DrainRule): Cutover {
  const random = new Random(seed);
  const archive = new Archive(random);
  const followers = Array.from({ length: random.pick([1, 1, 2, 3]) }, (_, ordinal) => ({
    follower: new Follower(`db-${ordinal}`, archive, random),
    rule: makeRule(),
  }));
  const storeLostAt = random.chance(0.2) ? random.between(0, 40) : Infinity;
  // Outages are short, and the store answers between them, so no outage is a reason to give up on the store.
  let outageEndsAt = -Infinity;
  for (let tick = 0; tick < MAX_TICKS; tick++) {
    if (tick > outageEndsAt + 10 && random.chance(0.02)) outageEndsAt = tick + random.between(1, 40);
    const storeLost = tick >= storeLostAt;
    for (const { follower, rule } of followers) follower.tick(rule, !storeLost && tick >= outageEndsAt);
    const peers = followers.map(({ follower: { pod, result } }) => ({
      pod,
      report: { state: result ? 'Promoting' : 'Draining', drained: result?.position },
    }));
    for (const { pod, result } of followers.map(({ follower }) => follower)) {
      const others = peers.filter((peer) => peer.pod !== pod);
      if (!result || decidePromotionTurn(pod, result.position, others, false).kind !== 'lead') continue;
      const lostRows = archive.records.filter((at) => at > result.position.lsn).length;
      const restarts = followers.reduce((sum, { follower }) => sum + follower.restarts, 0);
      return { lostRows, claimsAll: result.complete, storeLost, restarts };
    }
  }
  return { lostRows: undefined, claimsAll: false, storeLost: false, restarts: 0 };
}
