import { type ClusterRecord, getMemberPod, parsePodOrdinal } from '../../../lib/api/wire/record';
import { getUpgradeOutcome } from '../../../lib/api/wire/upgrade';
import { byPreference, isSafe, promisesNeeded } from './election-rules';
import type { Data } from './io';
import type { Pledge } from './messages';
import { wantedK } from './quorum';
import { mustCopy, recordOf } from './record';
import { podList, type Turn } from './step-context';
import { chooseTimeoutToClaim, countRecentMisses, widestTimeout } from './timeout-widening';
import { FAILURE_MEMORY_MS, retryTime, timingOf } from './timing';

/** How long a peer may take to restart as the new major version, before the wait for it is called a fault. */
const UPGRADE_RESTART_MS = 60_000;
const FORCE_HINT = 'To go on at the risk of losing commits, run "howdah failover --force".';
const VOLUME_FULL = 'Its volume is too full for PostgreSQL to start. Raise spec.storage.size, and it starts by itself.';
export const NO_DATA =
  "No volume holds this cluster's data, and it will not start empty. Put a volume back or, to start afresh, delete the resource, its claims and its Lease and declare it again.";

/** A term with no candidate yet. Promises stay good for the whole of it, so waiting costs no write. */
export function elect(turn: Turn, record: ClusterRecord): void {
  const { state, timing } = turn;
  turn.explain('Electing', `Choosing the primary of term ${record.term}.`);
  if (record.forced && turn.due(state.termSeenAt + 3 * (timing.timeout + timing.margin))) turn.openTerm(record);
  if (state.duty.kind !== 'settled' || state.operation || !turn.hasSaved(record)) return turn.explainFailure();

  const own = promise(turn, record, mustCopy(record, turn.id) ? null : state.data);
  if (record.primary === null && !own.position) return initialize(turn, record);
  if (record.forced) return claimByForce(turn, record);

  const mayLead = (id: string): boolean =>
    turn.failsOver || record.primary === null || id === record.primary || id === record.successor;
  const safe = record.members
    .map((member) => member.id)
    .filter((id) => isSafe(record, state.promises, id, state.settings.maxLagBytes));
  const ranking = byPreference(record, state.promises, safe.filter(mayLead));
  const k = openingK(turn, record);
  const place = ranking.indexOf(turn.id);

  if (ranking.length === 0) return explainWait(turn, record, safe);
  if (reachable(turn, record) < k) {
    return explainWhenStale(
      turn,
      'WaitingForStandbys',
      `A new primary needs ${k} more running to confirm its commits. Waiting for ${podList(silent(turn, record)) || 'more instances to start'}. ${FORCE_HINT}`,
    );
  }
  if (place < 0 || state.terminating) return;
  // Nobody waited before this term was opened, and a pod that was replaced may still be running as the primary.
  const replaced = record.rebuilt && record.members.some((member) => !member.admitted);
  if (replaced && !turn.due(state.termSeenAt + waitForReplacedPrimary(turn, record))) return;
  // Members see different promises, so the second choice does not wait for the first one for ever.
  const delay =
    (place + (awaitsBetter(turn, record, own) ? 1 : 0)) * timing.patience +
    (awaitsSuccessor(turn, record, ranking.slice(0, place)) ? timing.successorPatience - timing.patience : 0);
  const since = Math.max(state.termSeenAt, state.duty.since);
  if (turn.due(since + delay)) claim(turn, record, record.primary === null ? Infinity : k);
}

/**
 * The copies that the record was rebuilt from may have missed a widening of the timeout. That matters only without
 * synchronous replication, where the old primary could go on committing alone.
 */
function waitForReplacedPrimary({ state, timing }: Turn, record: ClusterRecord): number {
  const widest = record.quorum.k === 0 ? widestTimeout(state.settings) : 0;
  const { timeout, margin } = timingOf({ failoverTimeoutMs: Math.max(timing.timeout, widest) });
  return timeout + margin;
}

/** A foreign volume is only rebuilt from a leader, so it must not keep one from standing by its silence. */
export function abstain(turn: Turn, record: ClusterRecord): void {
  promise(turn, record, null);
}

function promise(turn: Turn, record: ClusterRecord, data: Data | null): Pledge {
  const { state, now } = turn;
  const { failure } = state;
  const troubled = (failure !== null && now - failure.at < FAILURE_MEMORY_MS) || state.settings.shortage !== undefined;
  const own: Pledge = {
    kind: 'promise',
    position: data?.kind === 'present' ? data.position : null,
    warm: data?.kind === 'present' && data.warm,
    reluctant:
      state.terminating || troubled || turn.isLeaving(turn.id) || turn.isDraining(turn.id) || turn.isAdded(turn.id),
    heard: state.heard,
    misses: countRecentMisses(turn),
  };
  state.promises = { ...state.promises, [turn.id]: { ...own, at: now } };
  if (turn.due(state.promisedAt + turn.timing.beat / 2)) {
    state.promisedAt = now;
    turn.send(turn.others(record), own);
    turn.due(now + turn.timing.beat / 2);
  }
  return own;
}

/** A cluster that has never served is created by its first pod, unless a member holds an earlier attempt. */
function initialize(turn: Turn, record: ClusterRecord): void {
  const { state } = turn;
  turn.explain('Initializing', 'Waiting for the first instance to create the database.');
  turn.explainFailure();
  const allEmpty = record.members.every(({ id }) => state.promises[id]?.position === null);
  if (parsePodOrdinal(getMemberPod(turn.id)) !== 0 || !allEmpty || state.terminating) return;
  if (turn.due(retryTime(state.failure))) turn.operate({ kind: 'initialize' });
}

/** Only the spec lowers k. A cluster's first primary waits for all the standbys that the spec asks for. */
function openingK(turn: Turn, record: ClusterRecord): number {
  return record.primary === null ? 0 : Math.min(record.quorum.k, wantedK(turn.state.settings));
}

/** The other members that have not promised lately. */
function silent(turn: Turn, record: ClusterRecord): string[] {
  const since = turn.now - turn.timing.timeout;
  return turn
    .others(record)
    .map((member) => member.id)
    .filter((id) => (turn.state.promises[id]?.at ?? -Infinity) < since);
}

function reachable(turn: Turn, record: ClusterRecord): number {
  return turn.others(record).length - silent(turn, record).length;
}

/** Whether a promise is outstanding that could make another member the better choice. */
function awaitsBetter(turn: Turn, record: ClusterRecord, own: Pledge): boolean {
  const { state } = turn;
  const primaryTimedOut = state.termSeenAt - state.heartbeatAt >= turn.timing.timeout;
  const outstanding = silent(turn, record).filter((id) => id !== record.primary || !primaryTimedOut);
  if (record.quorum.k === 0 || !own.warm || own.reluctant) return outstanding.length > 0;
  return outstanding.some((id) => id === record.successor);
}

/** Whether the successor of a switchover may still win: it ranks above this member, or has yet to promise. */
function awaitsSuccessor(turn: Turn, record: ClusterRecord, above: readonly string[]): boolean {
  return [...above, ...silent(turn, record)].some((id) => id === record.successor);
}

/** Waits only for the old primary to have stopped, and makes do with the standbys that are there and have data. */
function claimByForce(turn: Turn, record: ClusterRecord): void {
  const { state, timing } = turn;
  if (record.successor !== turn.id || !state.promises[turn.id]?.position || state.terminating) return;
  const stopped = record.primary !== null && record.primary in state.promises;
  const wait = stopped ? timing.patience : timing.timeout + timing.margin;
  if (!turn.due(state.termSeenAt + wait)) return;
  const absent = silent(turn, record);
  const standbys = turn.others(record).filter(({ id }) => state.promises[id]?.position && !absent.includes(id));
  claim(turn, record, Math.min(openingK(turn, record), standbys.length));
}

function claim(turn: Turn, record: ClusterRecord, k: number): void {
  const { state } = turn;
  // Each promotion that fails would use up a term and a timeline.
  if (state.settings.shortage === 'Full') return turn.explain('VolumeFull', VOLUME_FULL, { stuck: true });
  if (!turn.due(retryTime(state.failure))) return turn.explainFailure();
  const timelines = Object.values(state.promises).map(({ position }) => position?.timeline ?? 0);
  const sent = turn.amend(record, {
    candidate: turn.id,
    lastTimeline: Math.max(record.lastTimeline, ...timelines) + 1,
    members: record.members.map((member) => ({ ...member, admitted: true })),
    renewals: record.renewals + 1,
    ...chooseTimeoutToClaim(turn, record),
  });
  if (sent) state.claim = { k, sentAt: state.write?.firstSentAt ?? turn.now };
}

function explainWait(turn: Turn, record: ClusterRecord, safe: readonly string[]): void {
  const { promises, settings } = turn.state;
  const primary = getMemberPod(record.primary ?? turn.id);
  const absent = (ids: readonly string[]): string => podList(ids.filter((id) => !promises[id]?.position));
  if (safe.length > 0) {
    const why = settings.paused ? 'The cluster is paused' : 'Automatic failover is off';
    const message = `${why}, so only ${primary} may lead. To replace it, run "howdah failover --force --to ${getMemberPod(safe[0] ?? '')}", which loses no commit now.`;
    return explainWhenStale(turn, 'WaitingForPrimary', message);
  }
  if (record.rebuilt && !record.members.every(({ id }) => id in promises)) {
    const message = `The record was rebuilt, so every instance must be heard. Waiting for ${podList(silent(turn, record))}.`;
    return explainWhenStale(turn, 'WaitingForPromises', `${message} ${FORCE_HINT}`);
  }
  if (record.members.every(({ id }) => promises[id]?.position === null)) {
    return explainWhenStale(turn, 'NoData', NO_DATA);
  }
  if (record.primary === null) {
    const message = `Waiting for the instance that has the most of its source's WAL. ${FORCE_HINT}`;
    return explainWhenStale(turn, 'WaitingForPromises', message);
  }
  const { standbys, k } = record.quorum;
  const lacking = promisesNeeded(record) - standbys.filter((id) => promises[id]?.position).length;
  const message =
    k > 0
      ? `Cannot show that any instance holds every commit. Waiting for the data of ${primary}, or of ${lacking} of ${absent(standbys)}.`
      : `No standby is known to be within maxLag of the old primary. Waiting for ${primary}.`;
  explainWhenStale(turn, 'WaitingForPromises', `${message} ${FORCE_HINT}`);
}

/** Promises take a moment to arrive, so the start of an election is no wait worth telling of. */
function explainWhenStale(turn: Turn, state: string, message: string): void {
  const record = recordOf(turn.state.stored);
  const restartMs = record && getUpgradeOutcome(record) === 'switched' ? UPGRADE_RESTART_MS : 0;
  if (turn.due(turn.state.termSeenAt + turn.timing.timeout + restartMs)) turn.explain(state, message, { stuck: true });
}
