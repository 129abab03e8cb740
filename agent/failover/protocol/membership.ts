import { type ClusterRecord, getMemberPod, type Member } from '../../../lib/api/wire/record';
import type { Identity, State } from './state';
import type { StepContext } from './step-context';

/**
 * Whether the volume holds a different database system than the cluster's. A member with such data never leads, and its
 * data is wiped only on request.
 */
export function hasForeignData({ data, source, role }: State, record: ClusterRecord): boolean {
  const ours = record.systemId ?? source?.systemId;
  return role.kind !== 'following' && data?.kind === 'present' && ours !== undefined && data.systemId !== ours;
}

export function saveRecordCopy(context: StepContext, record: ClusterRecord): void {
  const { state } = context;
  // A foreign volume keeps the copy of the cluster that it came from.
  if (context.hasSaved(record) || (hasForeignData(state, record) && !state.rebuildRequested)) return;
  if (state.saveAt === null || !context.isDue(state.saveAt)) return;
  state.saveAt = null;
  context.effects.push({ kind: 'save', record });
}

/** Returns the members, with `me` replacing any member that has the same pod name. */
export function withMember(members: readonly Member[], me: Identity): Member[] {
  const admitted = members.some((member) => member.id === me.id && member.admitted);
  const rest = members.filter((member) => getMemberPod(member.id) !== getMemberPod(me.id));
  return [...rest, { ...me, admitted }].sort((a, b) => (a.id < b.id ? -1 : 1));
}

/**
 * Writes this agent process into the record, which also proves that it has read the current record. Returns whether it
 * is registered.
 */
export function register(context: StepContext, record: ClusterRecord): boolean {
  const { state } = context;
  const entry = record.members.find((member) => getMemberPod(member.id) === getMemberPod(context.id));
  if (entry?.boot === state.me.boot) {
    state.wasRegistered = true;
    return true;
  }
  // The leader sends no heartbeats to a pod that it does not know, so silence means nothing yet.
  state.quietSince = context.now;
  if (state.role.kind === 'leading' || state.role.kind === 'following') context.requestHalt('keep');
  if (entry && state.wasRegistered) {
    // A force-deleted pod can still be running after its replacement has started.
    state.terminating = true;
    context.explain('Replaced', 'Another pod has taken this name.');
  } else if (!entry && context.isLeaving(context.id) && record.primary !== null && state.forcedAt === null) {
    context.explain('Leaving', 'No longer a member; waiting to be scaled away.');
  } else {
    if (!state.terminating) context.amendRecord(record, { members: withMember(record.members, state.me) });
    context.explain('Joining', 'Waiting to write this instance into the Lease.');
  }
  return false;
}
