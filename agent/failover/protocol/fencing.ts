import { type ClusterRecord, getServingPrimary } from '../../../lib/api/wire/record';
import { getWantedK } from './quorum';
import { type LeaderRole, NEVER } from './state';
import type { StepContext } from './step-context';

/** How many standbys the leader needs: to open as a candidate, or to commit as the primary. */
export function countNeededStandbys(context: StepContext, record: ClusterRecord, role: LeaderRole): number {
  return getServingPrimary(record) ? record.quorum.k : Math.min(role.k, getWantedK(context.state.settings));
}

/** Since when every member that could depose the leader has answered it. Infinite if there is no such member. */
export function getAllAnsweredAt(context: StepContext, record: ClusterRecord, { answered }: LeaderRole): number {
  const voters = context.getOtherMembers(record).filter(({ id, admitted }) => admitted || id in answered);
  return Math.min(...voters.map(({ id }) => answered[id] ?? NEVER));
}

/** Since when `k` of those members have answered. */
export function getQuorumAnsweredAt(members: readonly string[], k: number, { answered }: LeaderRole): number {
  return members.map((id) => answered[id] ?? NEVER).sort((a, b) => b - a)[k - 1] ?? NEVER;
}

/**
 * When the leader must have stopped.
 *
 * Asynchronously, safety rests on this: a member opens a term only `timeout + margin` after the last heartbeat or
 * renewal that it saw, and both were sent before it saw them. Synchronously, promises alone keep a deposed primary from
 * committing, and stopping only frees its clients. There any answer from the API server will do.
 */
export function getFencingDeadline(context: StepContext, record: ClusterRecord, role: LeaderRole): number {
  const k = countNeededStandbys(context, record, role);
  const supporters = getServingPrimary(record)
    ? record.quorum.standbys
    : context.getOtherMembers(record).map(({ id }) => id);
  const supportedAt =
    k === 0
      ? getAllAnsweredAt(context, record, role)
      : Math.max(getQuorumAnsweredAt(supporters, k, role), role.confirmedAt);
  return Math.max(supportedAt, role.renewedAt) + context.timing.timeout;
}
