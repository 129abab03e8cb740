import { type ClusterRecord, getMemberPod, type Member } from '../../../lib/api/wire/record';
import type { Identity, State } from './state';
import type { Turn } from './step-context';

/** Whether the volume holds another database system than the cluster's. Such data never leads, and is never wiped. */
export function isForeign({ data, source, duty }: State, record: ClusterRecord): boolean {
  const ours = record.systemId ?? source?.systemId;
  return duty.kind !== 'following' && data?.kind === 'present' && ours !== undefined && data.systemId !== ours;
}

export function saveCopy(turn: Turn, record: ClusterRecord): void {
  const { state } = turn;
  // A foreign volume keeps the copy of the cluster that it came from.
  if (turn.hasSaved(record) || (isForeign(state, record) && !state.rebuild)) return;
  if (state.saveAt === null || !turn.due(state.saveAt)) return;
  state.saveAt = null;
  turn.effects.push({ kind: 'save', record });
}

/** The members, with `me` in the place of whoever had its pod's name. */
export function withMember(members: readonly Member[], me: Identity): Member[] {
  const admitted = members.some((member) => member.id === me.id && member.admitted);
  const rest = members.filter((member) => getMemberPod(member.id) !== getMemberPod(me.id));
  return [...rest, { ...me, admitted }].sort((a, b) => (a.id < b.id ? -1 : 1));
}

/** Gets this start of the agent into the record, which also proves that it has read the current one. */
export function register(turn: Turn, record: ClusterRecord): boolean {
  const { state } = turn;
  const entry = record.members.find((member) => getMemberPod(member.id) === getMemberPod(turn.id));
  if (entry?.boot === state.me.boot) {
    state.wasRegistered = true;
    return true;
  }
  // The leader owes no heartbeats to a pod that it does not know.
  state.quietSince = turn.now;
  if (state.duty.kind === 'leading' || state.duty.kind === 'following') turn.unsettle('keep');
  if (entry && state.wasRegistered) {
    // A pod that was deleted by force can outlive the start of its replacement.
    state.terminating = true;
    turn.explain('Replaced', 'Another pod has taken this name.');
  } else if (!entry && turn.isLeaving(turn.id) && record.primary !== null && state.forcedAt === null) {
    turn.explain('Leaving', 'No longer a member; waiting to be scaled away.');
  } else {
    if (!state.terminating) turn.amend(record, { members: withMember(record.members, state.me) });
    turn.explain('Joining', 'Waiting to write this instance into the Lease.');
  }
  return false;
}
