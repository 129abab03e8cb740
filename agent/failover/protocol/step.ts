import { type ClusterRecord, getMemberPod, isLostRecord } from '../../../lib/api/wire/record';
import { isSuperseded } from '../../../lib/api/wire/upgrade';
import { applyInput } from './apply-input';
import { abstain, elect } from './electing';
import { getFencingDeadline } from './fencing';
import { follow, watchLeader } from './following';
import type { Effect, Input } from './io';
import { becomeLeader, lead } from './leading';
import { declareRecordLost, isRolledBack, rebuildRecord } from './lost-record';
import { hasForeignData, register, saveRecordCopy } from './membership';
import { findRecord, mustCopy } from './record';
import type { State } from './state';
import { StepContext } from './step-context';
import { getRetryTime } from './timing';

export interface Step {
  readonly state: State;
  readonly effects: readonly Effect[];
  /** When to pass a `tick`, if no other input comes first. */
  readonly wakeAt: number;
}

/**
 * Runs one step of the failover protocol for one member. The function is pure, so the agent and the simulation can both
 * run it.
 */
export function step(previous: State, input: Input, now: number): Step {
  const context = new StepContext(previous, now);
  applyInput(context, input);
  decide(context);
  haltIfNeeded(context);
  exitIfTerminating(context);
  resolveUncertainWrite(context);
  armWatchdog(context);
  return { state: context.state, effects: context.effects, wakeAt: context.wakeAt };
}

function decide(context: StepContext): void {
  const { state } = context;
  if (state.forcedAt !== null && context.isDue(state.forcedAt + 2 * context.timing.timeout)) state.forcedAt = null;
  if (!state.stored) return context.explain('ReadingRecord', 'Waiting to read the Lease from the API server.');
  if (!state.data) return context.explain('Starting', 'Reading the volume.');

  const { content } = state.stored;
  if (isLostRecord(content)) return rebuildRecord(context, content);
  if (isRolledBack(state.copy, content)) return declareRecordLost(context);
  saveRecordCopy(context, content);
  if (register(context, content)) decideAsMember(context, content);
}

function decideAsMember(context: StepContext, record: ClusterRecord): void {
  const { state } = context;
  if (record.candidate === context.id) {
    becomeLeader(context);
    if (state.role.kind === 'leading') lead(context, record, state.role);
    if (state.role.kind === 'leading') return;
    // A leader that has stopped opens the next term itself, so that the others need not wait for the timeout.
    if (state.role.kind === 'halted') context.openTerm(record);
    return context.explain('SteppingDown', 'No longer the leader; opening the next term.');
  }
  if (hasForeignData(state, record) && !(state.rebuildRequested && record.candidate)) {
    if (record.candidate === null) abstain(context, record);
    if (record.upgrade && state.data?.kind === 'present' && isSuperseded(record, state.data.systemId)) {
      return context.explain('Upgrading', 'Restarting, to take the data that the major upgrade has left.');
    }
    return context.explain(
      'ForeignData',
      `The volume holds another database system, which is left untouched. To replace it with a copy of the primary, run "howdah rebuild --instance ${getMemberPod(context.id)}".`,
      { stuck: true },
    );
  }
  if (state.forcedAt !== null) {
    if (record.forced && record.successor === context.id) state.forcedAt = null;
    else openTermByForce(context, record);
  }
  if (record.candidate === null) return elect(context, record);
  follow(context, record);
  watchLeader(context, record);
}

/**
 * If this member was listed to copy a rival primary, forcing it reverses that, and all the others must copy this
 * member.
 */
function openTermByForce(context: StepContext, record: ClusterRecord): void {
  const toCopy = mustCopy(record, context.id) ? context.getOtherMembers(record).map(({ id }) => id) : record.mustCopy;
  context.openTerm(record, { successor: context.id, forced: true, mustCopy: toCopy });
}

function haltIfNeeded(context: StepContext): void {
  const { state } = context;
  const running = state.role.kind === 'halted' && state.data?.kind === 'present' && state.data.warm;
  if (state.terminating && (running || state.role.kind === 'following')) context.requestHalt('fast');
  const { role, operation, failure } = state;
  if (role.kind !== 'halting' || operation) return;
  if (failure?.what === 'halt' && !context.isDue(getRetryTime(failure))) {
    return context.explain('VolumeUnreadable', `Cannot stop PostgreSQL and read its WAL: ${failure.error}`, {
      stuck: true,
    });
  }
  context.operate({ kind: 'halt', stop: role.stop });
}

/**
 * Exits once a terminating member has halted. The old leader stays until the next leader is chosen, for at most the
 * timeout, because its promise is the surest way to complete the election.
 */
function exitIfTerminating(context: StepContext): void {
  const { terminating, role, stored } = context.state;
  if (!terminating || role.kind !== 'halted') return;
  const record = findRecord(stored);
  const needed =
    record !== undefined &&
    context.getOtherMembers(record).length > 0 &&
    (record.candidate === context.id ||
      (record.candidate === null && record.primary === context.id && record.successor !== null));
  if (!needed || context.isDue(role.since + context.timing.timeout)) context.effects.push({ kind: 'exit' });
}

/**
 * A failed write may still take effect until the Lease's version changes. If no rule has anything to write, this writes
 * the same content again to change the version.
 */
function resolveUncertainWrite(context: StepContext): void {
  const { write, stored } = context.state;
  if (write && stored) context.write(stored.content);
}

function armWatchdog(context: StepContext): void {
  const { state } = context;
  const record = findRecord(state.stored);
  // While the server is being stopped, the last deadline stays in force.
  if (state.role.kind === 'halting') return;
  const end = state.role.kind === 'leading' && record ? getFencingDeadline(context, record, state.role) : Infinity;
  const at = end === Infinity ? null : end + context.timing.margin / 4;
  if (at === state.watchdogAt) return;
  state.watchdogAt = at;
  // This effect goes first, so that the watchdog is armed before a write of this step lets a new member open a term.
  context.effects.unshift({ kind: 'watchdog', at });
}
