import { type ClusterRecord, getMemberPod } from '../../../lib/api/wire/record';
import type { Settings } from './io';
import { updateLeaderRole } from './leader-state';
import type { LeaderRole } from './state';
import type { StepContext } from './step-context';

// When nodes are so slow that one leader after another misses the timeout, the next leader records a longer timeout.
//
// Safety never depends on the timeout's length, only on all members using the same timeout. So it changes only in the
// two writes that also carry a new `failoverTimeout` from the spec: `claimCandidacy` and `adoptTimeout`. An older agent
// that does not know about widening obeys the recorded timeout too. When it writes the record it drops `timeoutFactor`,
// and the next leader to notice returns to the spec's timeout.

const MAX_FACTOR = 8;
const MAX_WIDENED_MS = 120_000;

/** The fields of the record that say which timeout is in force. */
export type RecordedTimeout = Pick<ClusterRecord, 'timeoutFactor'> & { failoverTimeoutMs: number };

function multiplyTimeout({ failoverTimeoutMs: declared }: Settings, factor: number): RecordedTimeout {
  const failoverTimeoutMs = Math.max(declared, Math.min(declared * factor, MAX_WIDENED_MS));
  return { failoverTimeoutMs, timeoutFactor: failoverTimeoutMs > declared ? factor : undefined };
}

export function getWidestTimeout(settings: Settings): number {
  return multiplyTimeout(settings, MAX_FACTOR).failoverTimeoutMs;
}

/** How long a miss is remembered, and how long a primary must keep up before the timeout is halved. */
function getStablePeriod(timeout: number): number {
  return Math.max(120_000, 10 * timeout);
}

/**
 * Notes that this member lost the leadership to the timeout although it is alive. A leader that has crashed never gets
 * here.
 */
export function recordMissedTimeout(context: StepContext, record: ClusterRecord): void {
  const miss = { at: context.now, timeout: record.failoverTimeoutMs ?? context.state.settings.failoverTimeoutMs };
  context.state.misses = [...context.state.misses.slice(-1), miss];
}

/** Misses of a shorter timeout do not count, since they have already led to the current timeout. */
export function countRecentMisses({ state, now, timing }: StepContext): number {
  return state.misses.filter(({ at, timeout }) => timeout >= timing.timeout && now - at < getStablePeriod(timeout))
    .length;
}

/**
 * The timeout that a candidate records. One miss is an ordinary failover, and a second miss in a row doubles the
 * timeout.
 */
export function chooseTimeoutToClaim(context: StepContext, record: ClusterRecord): RecordedTimeout {
  const { promises, settings, termSeenAt, heartbeatAt } = context.state;
  const factor = record.timeoutFactor ?? 1;
  const misses = Object.values(promises).reduce((sum, { misses = 0 }) => sum + misses, 0);
  // A primary that is slow may not have noticed yet that it has missed the timeout.
  const primarySilent =
    record.primary !== null && !(record.primary in promises) && termSeenAt - heartbeatAt >= context.timing.timeout;
  const repeated = misses > 1 || (misses === 1 && (primarySilent || factor > 1));
  const current = multiplyTimeout(settings, factor);
  const wider = multiplyTimeout(settings, Math.min(2 * factor, MAX_FACTOR));
  return repeated && wider.failoverTimeoutMs > current.failoverTimeoutMs ? wider : current;
}

/**
 * The timeout that the primary should record: the spec's timeout times the factor, which halves after each stable
 * period.
 */
export function chooseTimeoutToServe(context: StepContext, record: ClusterRecord, role: LeaderRole): RecordedTimeout {
  const { state, timing, now } = context;
  const factor = record.timeoutFactor ?? 1;
  if (factor === 1) return multiplyTimeout(state.settings, 1);
  const narrowAt = role.stableSince + getStablePeriod(timing.timeout);
  // A heartbeat this late would use up a quarter of the halved timeout.
  const heartbeatLate = now - role.heartbeatSentAt > timing.heartbeatInterval + timing.timeout / 8;
  // Narrowing needs a quick write. If the API server is too slow for that, a new stable period starts instead of
  // endless attempts.
  const apiServerSlow = now > narrowAt + timing.timeout;
  if (heartbeatLate || apiServerSlow) {
    updateLeaderRole(context, () => ({ stableSince: now }));
    return multiplyTimeout(state.settings, factor);
  }
  return multiplyTimeout(state.settings, context.isDue(narrowAt) ? Math.ceil(factor / 2) : factor);
}

/**
 * Compares two versions of one term's record. The leader emits an event for a new factor only here, once the write is
 * known to have succeeded.
 */
export function reportFactorChange(context: StepContext, before: ClusterRecord, after: ClusterRecord): void {
  const oldFactor = before.timeoutFactor ?? 1;
  const newFactor = after.timeoutFactor ?? 1;
  if (oldFactor === newFactor || after.candidate !== context.id) return;
  updateLeaderRole(context, () => ({ stableSince: context.now }));
  if (after.failoverTimeoutMs === undefined || after.failoverTimeoutMs === before.failoverTimeoutMs) return;
  const timeout = `${after.failoverTimeoutMs / 1000}s`;
  if (newFactor > oldFactor) {
    const cause = 'One primary after another has missed the failover timeout';
    context.recordEvent('FailoverTimeoutWidened', `${cause}, so ${getMemberPod(context.id)} widens it to ${timeout}.`);
  } else {
    context.recordEvent(
      'FailoverTimeoutNarrowed',
      `${getMemberPod(context.id)} narrows the failover timeout to ${timeout}.`,
    );
  }
}
