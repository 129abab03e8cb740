import { isLaterVersion } from '../../../kube/objects';
import { type ClusterRecord, getMemberPod, getServingPrimary } from '../../../lib/api/wire/record';
import { answerCommand } from './commands';
import type { Input, Outcome, Probe } from './io';
import { changeDuty } from './leader-state';
import type { Heartbeat, Message, Stored } from './messages';
import { isAdmitted, recordOf } from './record';
import { NEVER } from './state';
import type { Turn } from './step-context';
import { noteMiss, noteNewFactor } from './timeout-widening';

/** Takes in what an input tells. What to do about it is decided afterwards, from the state alone. */
export function absorb(turn: Turn, input: Input): void {
  const { state } = turn;
  switch (input.kind) {
    case 'tick':
      return;
    case 'settings':
      state.settings = input.settings;
      return;
    case 'stored':
      return absorbStored(turn, input.stored);
    case 'writeFailed':
      if (state.write && state.stored?.version === input.version) {
        state.write = { ...state.write, retryAt: turn.now + turn.timing.beat / 2 };
      }
      return;
    case 'readDone':
      if (state.duty.kind === 'leading') {
        state.duty = { ...state.duty, confirmedAt: Math.max(state.duty.confirmedAt, input.sentAt) };
      }
      return;
    case 'saved':
      state.copy = input.record;
      state.copyCurrent = true;
      state.saveAt = turn.now;
      return;
    case 'saveFailed':
      state.saveAt = turn.now + turn.timing.beat;
      return turn.fail('save', input.error);
    case 'message':
      return absorbMessage(turn, input.message);
    case 'outcome':
      return absorbOutcome(turn, input.id, input.outcome);
    case 'probed':
      return absorbProbe(turn, input.probe);
    case 'exited':
      absorbExit(turn);
      turn.fail('run', input.error);
      return turn.unsettle('immediate');
    case 'command':
      turn.effects.push({ kind: 'reply', result: answerCommand(turn, input.command) });
      return;
    case 'terminate':
      state.terminating = true;
      return;
  }
}

/** An agent that was held up may hear that its watchdog has stopped the server before it sees that it is late. */
function absorbExit(turn: Turn): void {
  const { duty, watchdogAt, stored } = turn.state;
  const record = recordOf(stored);
  if (record && duty.kind === 'leading' && turn.now >= (watchdogAt ?? Infinity)) noteMiss(turn, record);
}

function absorbStored(turn: Turn, stored: Stored): void {
  const { state } = turn;
  const { stored: previous, write } = state;
  if (previous && !isLaterVersion(stored.version, previous.version)) return;
  state.stored = stored;
  state.write = null;

  const [before, after] = [recordOf(previous), recordOf(stored)];
  if (!after) state.copyCurrent = false;
  if (before && after && after.primaryTerm !== before.primaryTerm) state.heard = 0;
  if (before && after && before.term !== after.term && !after.forced && state.duty.kind === 'leading') {
    noteMiss(turn, before);
  }
  if (!before || !after || before.term !== after.term) return enterTerm(turn);

  if (after.renewals !== before.renewals || after.candidate !== before.candidate) state.quietSince = turn.now;
  noteNewFactor(turn, before, after);
  changeDuty(turn, ({ renewedAt, answered }) => ({
    // Only the leader counts up renewals. Which of its attempts landed is unknown, so the first one counts.
    renewedAt: write && after.renewals > before.renewals ? write.firstSentAt : renewedAt,
    // A member that was scaled away and returns must not count as silent since its last stay.
    answered: Object.fromEntries(Object.entries(answered).filter(([id]) => isAdmitted(after, id))),
  }));
}

function enterTerm(turn: Turn): void {
  const { state } = turn;
  if (state.duty.kind === 'leading' && state.duty.enforced) {
    turn.event('PrimaryFenced', `${getMemberPod(turn.id)} stops, since its term has ended.`);
  }
  if (state.duty.kind === 'leading' || state.duty.kind === 'following') turn.unsettle('keep');
  state.termSeenAt = state.quietSince = turn.now;
  state.source = state.claim = null;
  state.promises = {};
  state.promisedAt = NEVER;
  state.failedRewinds = 0;
  state.copied = false;
}

function absorbMessage(turn: Turn, { from, stored, body }: Message): void {
  const { state } = turn;
  absorbStored(turn, stored);
  const record = recordOf(state.stored);
  if (!record || recordOf(stored)?.term !== record.term) return;
  if (body.kind === 'promise') {
    state.promises = { ...state.promises, [from]: { ...body, at: turn.now } };
  } else if (body.kind === 'heartbeat') {
    if (from === record.candidate) absorbHeartbeat(turn, record, body);
  } else if (state.duty.kind === 'leading') {
    const { answered } = state.duty;
    state.duty = { ...state.duty, answered: { ...answered, [from]: Math.max(answered[from] ?? NEVER, body.sentAt) } };
  }
}

function absorbHeartbeat(turn: Turn, record: ClusterRecord, { sentAt, source }: Heartbeat): void {
  const { state } = turn;
  state.quietSince = state.heartbeatAt = turn.now;
  if (source && source.position >= (state.source?.position ?? 0)) state.source = source;
  if (source && getServingPrimary(record)) state.heard = Math.max(state.heard, source.position);

  // An asynchronous primary takes an answer as a promise not to depose it for a while. That cannot be given while a
  // write that would do so may still land: one of this agent, or, until it has registered, one of its predecessor.
  const registered = record.members.some((member) => member.boot === state.me.boot);
  if (!registered || (record.quorum.k === 0 && state.write?.deposes)) return;
  const leader = record.members.filter((member) => member.id === record.candidate);
  turn.send(leader, { kind: 'answer', sentAt });
}

function absorbOutcome(turn: Turn, id: number, outcome: Outcome): void {
  const { state, now } = turn;
  const { operation, duty } = state;
  if (operation?.id !== id) return;
  state.operation = null;

  if (outcome.kind === 'failed') {
    turn.fail(operation.kind, outcome.error);
    if (operation.kind === 'rewind') state.failedRewinds += 1;
    // A shutdown writes a checkpoint of its own, so a handover can do without this one.
    if (operation.kind !== 'checkpoint') turn.unsettle('immediate');
  } else if (outcome.kind === 'halted') {
    state.data = outcome.data;
    state.duty = { kind: 'settled', since: now };
    state.promisedAt = NEVER;
  } else if (duty.kind === 'following') {
    state.duty = { ...duty, since: now };
    if (operation.kind === 'copy') [state.rebuild, state.copied] = [false, true];
  } else if (duty.kind === 'leading' && outcome.kind === 'promoted') {
    state.duty = { ...duty, promoted: { history: outcome.history, position: outcome.position, at: now } };
    state.probeSentAt = NEVER;
  } else if (duty.kind === 'leading' && outcome.kind === 'enforced' && duty.enforcing) {
    state.duty = { ...duty, enforced: { quorum: duty.enforcing, position: outcome.position }, enforcing: null };
    state.probeSentAt = NEVER;
  }
}

function absorbProbe(turn: Turn, probe: Probe): void {
  const { state } = turn;
  state.probing = false;
  if (probe.kind === 'failed') return;
  state.probe = probe;
  state.probedAt = turn.now;
  if (probe.kind === 'standby' && probe.streaming) state.streamedAt = turn.now;
}
