import { type ClusterRecord, getMemberPod } from '../../../lib/api/wire/record';
import type { Settings } from './io';
import { changeDuty } from './leader-state';
import type { Leading } from './state';
import type { Turn } from './step-context';

// When nodes are so slow that one leader after another misses the timeout, the next leader records a longer one.
//
// Safety never rests on the timeout's length, only on all members going by the same one. So it changes in just the two
// writes that also carry a new `failoverTimeout` from the spec: a candidate's claim, and the primary's `adoptTimeout`.
// An agent that knows nothing of widening goes by the recorded timeout like any other. When it writes the record it
// drops `timeoutFactor`, and the next leader to notice returns to the spec's timeout.

const MAX_FACTOR = 8;
const MAX_WIDENED_MS = 120_000;

/** The fields of the record that say which timeout is in force. */
export type RecordedTimeout = Pick<ClusterRecord, 'timeoutFactor'> & { failoverTimeoutMs: number };

function multiplyTimeout({ failoverTimeoutMs: declared }: Settings, factor: number): RecordedTimeout {
  const failoverTimeoutMs = Math.max(declared, Math.min(declared * factor, MAX_WIDENED_MS));
  return { failoverTimeoutMs, timeoutFactor: failoverTimeoutMs > declared ? factor : undefined };
}

export function widestTimeout(settings: Settings): number {
  return multiplyTimeout(settings, MAX_FACTOR).failoverTimeoutMs;
}

/** How long a miss is remembered, and how long a primary must keep up before the timeout is halved. */
function calmPeriod(timeout: number): number {
  return Math.max(120_000, 10 * timeout);
}

/** This member is alive, and yet loses its office to the timeout. A leader that has crashed never gets here. */
export function noteMiss(turn: Turn, record: ClusterRecord): void {
  const miss = { at: turn.now, timeout: record.failoverTimeoutMs ?? turn.state.settings.failoverTimeoutMs };
  turn.state.misses = [...turn.state.misses.slice(-1), miss];
}

/** The misses of a shorter timeout do not count, since they have already led to the present one. */
export function countRecentMisses({ state, now, timing }: Turn): number {
  return state.misses.filter(({ at, timeout }) => timeout >= timing.timeout && now - at < calmPeriod(timeout)).length;
}

/** What a candidate records. One miss is an ordinary failover; the second in a row doubles the timeout. */
export function chooseTimeoutToClaim(turn: Turn, record: ClusterRecord): RecordedTimeout {
  const { promises, settings, termSeenAt, heartbeatAt } = turn.state;
  const factor = record.timeoutFactor ?? 1;
  const misses = Object.values(promises).reduce((sum, { misses = 0 }) => sum + misses, 0);
  // A primary that is slow may not have noticed yet that it has missed the timeout.
  const primarySilent =
    record.primary !== null && !(record.primary in promises) && termSeenAt - heartbeatAt >= turn.timing.timeout;
  const repeated = misses > 1 || (misses === 1 && (primarySilent || factor > 1));
  const present = multiplyTimeout(settings, factor);
  const wider = multiplyTimeout(settings, Math.min(2 * factor, MAX_FACTOR));
  return repeated && wider.failoverTimeoutMs > present.failoverTimeoutMs ? wider : present;
}

/** What the primary should record: the spec's timeout times the factor, which halves after each calm period. */
export function chooseTimeoutToServe(turn: Turn, record: ClusterRecord, duty: Leading): RecordedTimeout {
  const { state, timing, now } = turn;
  const factor = record.timeoutFactor ?? 1;
  if (factor === 1) return multiplyTimeout(state.settings, 1);
  const narrowAt = duty.calmSince + calmPeriod(timing.timeout);
  // A heartbeat this late would use up a quarter of the halved timeout.
  const heartbeatLate = now - duty.beatAt > timing.beat + timing.timeout / 8;
  // Narrowing needs a quick write, so it is not tried without end on a slow API server.
  const apiServerSlow = now > narrowAt + timing.timeout;
  if (heartbeatLate || apiServerSlow) {
    changeDuty(turn, () => ({ calmSince: now }));
    return multiplyTimeout(state.settings, factor);
  }
  return multiplyTimeout(state.settings, turn.due(narrowAt) ? Math.ceil(factor / 2) : factor);
}

/** Called with two versions of one term's record. The leader tells of the change, once it is known to have landed. */
export function noteNewFactor(turn: Turn, before: ClusterRecord, after: ClusterRecord): void {
  const [was, is] = [before.timeoutFactor ?? 1, after.timeoutFactor ?? 1];
  if (was === is || after.candidate !== turn.id) return;
  changeDuty(turn, () => ({ calmSince: turn.now }));
  if (after.failoverTimeoutMs === undefined || after.failoverTimeoutMs === before.failoverTimeoutMs) return;
  const timeout = `${after.failoverTimeoutMs / 1000}s`;
  if (is > was) {
    const cause = 'One primary after another has missed the failover timeout';
    turn.event('FailoverTimeoutWidened', `${cause}, so ${getMemberPod(turn.id)} widens it to ${timeout}.`);
  } else {
    turn.event('FailoverTimeoutNarrowed', `${getMemberPod(turn.id)} narrows the failover timeout to ${timeout}.`);
  }
}
