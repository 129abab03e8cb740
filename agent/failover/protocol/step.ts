import { type ClusterRecord, getMemberPod, isLostRecord } from '../../../lib/api/wire/record';
import { isSuperseded } from '../../../lib/api/wire/upgrade';
import { absorb } from './apply-input';
import { abstain, elect } from './electing';
import { authorityEnd } from './fencing';
import { follow, watchLeader } from './following';
import type { Effect, Input } from './io';
import { lead, takeOffice } from './leading';
import { declareLost, isRolledBack, rebuildRecord } from './lost-record';
import { isForeign, register, saveCopy } from './membership';
import { mustCopy, recordOf } from './record';
import type { State } from './state';
import { Turn } from './step-context';
import { retryTime } from './timing';

export interface Step {
  readonly state: State;
  readonly effects: readonly Effect[];
  /** When to pass a `tick`, if no other input comes first. */
  readonly wakeAt: number;
}

/** The failover protocol, as one member runs it. It is pure: the agent and the simulation are both hosts of it. */
export function step(previous: State, input: Input, now: number): Step {
  const turn = new Turn(previous, now);
  absorb(turn, input);
  decide(turn);
  halt(turn);
  endPod(turn);
  settleDoubt(turn);
  armWatchdog(turn);
  return { state: turn.state, effects: turn.effects, wakeAt: turn.wakeAt };
}

function decide(turn: Turn): void {
  const { state } = turn;
  if (state.forcedAt !== null && turn.due(state.forcedAt + 2 * turn.timing.timeout)) state.forcedAt = null;
  if (!state.stored) return turn.explain('ReadingRecord', 'Waiting to read the Lease from the API server.');
  if (!state.data) return turn.explain('Starting', 'Reading the volume.');

  const { content } = state.stored;
  if (isLostRecord(content)) return rebuildRecord(turn, content);
  if (isRolledBack(state.copy, content)) return declareLost(turn);
  saveCopy(turn, content);
  if (register(turn, content)) decideAsMember(turn, content);
}

function decideAsMember(turn: Turn, record: ClusterRecord): void {
  const { state } = turn;
  if (record.candidate === turn.id) {
    takeOffice(turn);
    if (state.duty.kind === 'leading') lead(turn, record, state.duty);
    if (state.duty.kind === 'leading') return;
    // A leader that knows it has stopped spares the others their wait.
    if (state.duty.kind === 'settled') turn.openTerm(record);
    return turn.explain('SteppingDown', 'No longer the leader; opening the next term.');
  }
  if (isForeign(state, record) && !(state.rebuild && record.candidate)) {
    if (record.candidate === null) abstain(turn, record);
    if (record.upgrade && state.data?.kind === 'present' && isSuperseded(record, state.data.systemId)) {
      return turn.explain('Upgrading', 'Restarting, to take the data that the major upgrade has left.');
    }
    return turn.explain(
      'ForeignData',
      `The volume holds another database system, which is left untouched. To replace it with a copy of the primary, run "howdah rebuild --instance ${getMemberPod(turn.id)}".`,
      { stuck: true },
    );
  }
  if (state.forcedAt !== null) {
    if (record.forced && record.successor === turn.id) state.forcedAt = null;
    else openTermByForce(turn, record);
  }
  if (record.candidate === null) return elect(turn, record);
  follow(turn, record);
  watchLeader(turn, record);
}

/** If this member was to copy a rival, it is now the others that must copy it. */
function openTermByForce(turn: Turn, record: ClusterRecord): void {
  const toCopy = mustCopy(record, turn.id) ? turn.others(record).map(({ id }) => id) : record.mustCopy;
  turn.openTerm(record, { successor: turn.id, forced: true, mustCopy: toCopy });
}

function halt(turn: Turn): void {
  const { state } = turn;
  const running = state.duty.kind === 'settled' && state.data?.kind === 'present' && state.data.warm;
  if (state.terminating && (running || state.duty.kind === 'following')) turn.unsettle('fast');
  const { duty, operation, failure } = state;
  if (duty.kind !== 'unsettled' || operation) return;
  if (failure?.what === 'halt' && !turn.due(retryTime(failure))) {
    return turn.explain('VolumeUnreadable', `Cannot stop PostgreSQL and read its WAL: ${failure.error}`, {
      stuck: true,
    });
  }
  turn.operate({ kind: 'halt', stop: duty.stop });
}

/** The old leader stays until the next one is chosen, since its promise is the surest way to that. */
function endPod(turn: Turn): void {
  const { terminating, duty, stored } = turn.state;
  if (!terminating || duty.kind !== 'settled') return;
  const record = recordOf(stored);
  const needed =
    record !== undefined &&
    turn.others(record).length > 0 &&
    (record.candidate === turn.id ||
      (record.candidate === null && record.primary === turn.id && record.successor !== null));
  if (!needed || turn.due(duty.since + turn.timing.timeout)) turn.effects.push({ kind: 'exit' });
}

/** A write that failed may still land, until the version moves on. If no rule wants to write, this moves it. */
function settleDoubt(turn: Turn): void {
  const { write, stored } = turn.state;
  if (write && stored) turn.write(stored.content);
}

function armWatchdog(turn: Turn): void {
  const { state } = turn;
  const record = recordOf(state.stored);
  // While the server is being stopped, the last deadline stands.
  if (state.duty.kind === 'unsettled') return;
  const end = state.duty.kind === 'leading' && record ? authorityEnd(turn, record, state.duty) : Infinity;
  const at = end === Infinity ? null : end + turn.timing.margin / 4;
  if (at === state.watchdogAt) return;
  state.watchdogAt = at;
  // First, so that it is armed before a write of this step can let a new member depose this one.
  turn.effects.unshift({ kind: 'watchdog', at });
}
