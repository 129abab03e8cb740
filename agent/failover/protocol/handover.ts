import { type ClusterRecord, getMemberPod } from '../../../lib/api/wire/record';
import { changeDuty, type Replication, writeAsLeader } from './leader-state';
import type { Handover, Leading } from './state';
import type { Turn } from './step-context';

/** Writes pause while the successor replays what it has not yet. */
const MAX_REPLAY_LAG_BYTES = 64 * 2 ** 20;

/** The standbys that could take over at once, the best first. */
export function successors(turn: Turn, duty: Leading, replication?: Replication): string[] {
  if (!replication) return [];
  const unfit = (id: string): number =>
    (turn.isLeaving(id) ? 4 : 0) + (turn.isDraining(id) ? 2 : 0) + (turn.isAdded(id) ? 1 : 0);
  return [...replication.senders]
    .filter(([, { streaming, replayed }]) => streaming && replication.position - replayed <= MAX_REPLAY_LAG_BYTES)
    .filter(([id]) => turn.now - (duty.answered[id] ?? -Infinity) < turn.timing.timeout / 2)
    .sort(([a, first], [b, second]) => unfit(a) - unfit(b) || second.replayed - first.replayed)
    .map(([id]) => id);
}

export function startHandover(turn: Turn, to: string | null, why: string): void {
  changeDuty(turn, () => ({ handover: { to, since: turn.now, stage: 'announce' } }));
  if (to !== null && to !== turn.id)
    turn.event('SwitchoverStarted', `${getMemberPod(turn.id)} hands over to ${getMemberPod(to)}: ${why}.`);
}

/** Starts or continues a handover, and tells whether one is under way. */
export function handOver(turn: Turn, record: ClusterRecord, duty: Leading, replication?: Replication): boolean {
  if (!duty.handover) considerHandover(turn, duty, replication);
  const handover = turn.state.duty.kind === 'leading' ? turn.state.duty.handover : null;
  if (handover) continueHandover(turn, record, handover);
  return handover !== null;
}

function considerHandover(turn: Turn, duty: Leading, replication?: Replication): void {
  const { terminating, settings } = turn.state;
  if (!terminating && !turn.isLeaving(turn.id) && !turn.isDraining(turn.id)) return;
  const best = settings.paused ? undefined : successors(turn, duty, replication)[0];
  if (terminating) return startHandover(turn, best ?? null, 'its pod is ending');
  // The wait keeps a successor that fails from causing one handover after another.
  if (best === undefined || turn.isLeaving(best) || !turn.due(duty.since + turn.timing.timeout)) return;
  if (turn.isLeaving(turn.id)) startHandover(turn, best, 'it is being scaled away');
  else if (!turn.isDraining(best)) startHandover(turn, best, 'its node is being drained');
}

function continueHandover(turn: Turn, record: ClusterRecord, handover: Handover): void {
  const { state, timing } = turn;
  const advance = (stage: Handover['stage']): void => changeDuty(turn, () => ({ handover: { ...handover, stage } }));
  if (handover.to !== turn.id)
    state.explanation = { ...state.explanation, state: 'SwitchingOver', message: 'Handing over.' };

  // Naming the successor first also proves that the API server is there to hold the election.
  if (handover.stage === 'announce' && handover.to !== null && record.successor !== handover.to) {
    if (!turn.due(handover.since + timing.timeout)) writeAsLeader(turn, record, { successor: handover.to });
    else if (state.terminating) turn.unsettle('fast');
    else changeDuty(turn, () => ({ handover: null }));
  } else if (state.operation) {
    return;
  } else if (handover.stage === 'announce') {
    advance('checkpoint');
    turn.operate({ kind: 'checkpoint' });
  } else {
    turn.unsettle('fast');
  }
}
