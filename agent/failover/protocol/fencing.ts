import { type ClusterRecord, getServingPrimary } from '../../../lib/api/wire/record';
import { wantedK } from './quorum';
import { type Leading, NEVER } from './state';
import type { Turn } from './step-context';

/** How many standbys the leader needs: to open as a candidate, or to commit as the primary. */
export function neededStandbys(turn: Turn, record: ClusterRecord, duty: Leading): number {
  return getServingPrimary(record) ? record.quorum.k : Math.min(duty.k, wantedK(turn.state.settings));
}

/** Since when every member that could depose the leader has answered it. Infinite if there is no such member. */
export function allAnsweredAt(turn: Turn, record: ClusterRecord, { answered }: Leading): number {
  const voters = turn.others(record).filter(({ id, admitted }) => admitted || id in answered);
  return Math.min(...voters.map(({ id }) => answered[id] ?? NEVER));
}

/** Since when `k` of those members have answered. */
export function answeredAt(members: readonly string[], k: number, { answered }: Leading): number {
  return members.map((id) => answered[id] ?? NEVER).sort((a, b) => b - a)[k - 1] ?? NEVER;
}

/**
 * When the leader must have stopped.
 *
 * Asynchronously, safety rests on this: a member opens a term only `timeout + margin` after the last heartbeat or
 * renewal that it saw, and both were sent before it saw them. Synchronously, promises alone keep a deposed primary from
 * committing, and stopping only frees its clients. There any answer from the API server will do.
 */
export function authorityEnd(turn: Turn, record: ClusterRecord, duty: Leading): number {
  const k = neededStandbys(turn, record, duty);
  const helpers = getServingPrimary(record) ? record.quorum.standbys : turn.others(record).map(({ id }) => id);
  const backing =
    k === 0 ? allAnsweredAt(turn, record, duty) : Math.max(answeredAt(helpers, k, duty), duty.confirmedAt);
  return Math.max(backing, duty.renewedAt) + turn.timing.timeout;
}
