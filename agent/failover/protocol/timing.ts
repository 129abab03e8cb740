import type { Settings } from './io';
import { recordOf } from './record';
import type { State } from './state';

export interface Timing {
  /** `failoverTimeout`: how long an answer keeps a primary in office. */
  readonly timeout: number;
  /** What a member waits beyond that, for clocks of unequal rate and for the old primary to stop. */
  readonly margin: number;
  /** Between heartbeats, probes and repeated promises. */
  readonly heartbeatInterval: number;
  /** How long an election waits for a better candidate. */
  readonly candidateWait: number;
  /** How long it waits for the successor that a switchover has named, whose node may be slower than the others. */
  readonly successorWait: number;
}

export function buildTiming({ failoverTimeoutMs: timeout }: Pick<Settings, 'failoverTimeoutMs'>): Timing {
  return {
    timeout,
    margin: Math.max(400, timeout / 10),
    heartbeatInterval: Math.min(timeout / 5, 2000),
    candidateWait: Math.min(timeout / 4, 2000),
    successorWait: timeout / 2,
  };
}

/** The record's timeout. A lower one counts from when it is sent, since others may see it before its writer does. */
export function getEffectiveTimeout({ stored, write, settings }: State): number {
  return Math.min(recordOf(stored)?.failoverTimeoutMs ?? settings.failoverTimeoutMs, write?.timeout ?? Infinity);
}

/**
 * How long a probe may take. Where nobody can take over, no election will widen the timeout, and a server that answers
 * slowly must still be able to open.
 */
export function getProbeTimeout(state: State): number {
  const { autoFailover, paused } = state.settings;
  const replaceable = autoFailover && !paused && (recordOf(state.stored)?.members.length ?? 0) > 1;
  return Math.max(getEffectiveTimeout(state), replaceable ? 0 : 30_000);
}

/** A standby that has not streamed for this long leaves the quorum. */
export const QUORUM_GRACE_MS = 60_000;
/** A failure this long after the one before starts a new count. */
export const FAILURE_MEMORY_MS = 60_000;

/** The first failure is retried at once; a run of them slows down to one attempt in 15 s. */
export function getRetryTime(failure: State['failure']): number {
  if (failure === null) return Number.NEGATIVE_INFINITY;
  return failure.at + (failure.count < 2 ? 0 : Math.min(15_000, 125 * 2 ** failure.count));
}
