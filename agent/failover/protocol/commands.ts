import type { Command, CommandResult } from '../../../lib/api/wire/commands';
import { type ClusterRecord, getMemberPod } from '../../../lib/api/wire/record';
import { startHandover, successors } from './handover';
import { replicationOf } from './leader-state';
import { isForeign } from './membership';
import { recordOf } from './record';
import type { Turn } from './step-context';

const accept = (message: string): CommandResult => ({ accepted: true, message });
const refuse = (message: string): CommandResult => ({ accepted: false, message });

/** Notes a person's request, or says why it cannot be met. */
export function answerCommand(turn: Turn, command: Command): CommandResult {
  const { state } = turn;
  const pod = getMemberPod(turn.id);
  const record = recordOf(state.stored);
  if (state.terminating) return refuse(`${pod} is shutting down.`);
  if (command.kind === 'force') return force(turn, pod, record);
  if (!record) return refuse(`${pod} has no record of the cluster: ${state.explanation.message}`);
  if (command.kind === 'switchover') return switchOver(turn, pod, record, command.to);

  if (command.kind === 'rebuild') {
    if (record.candidate === turn.id) return refuse(`${pod} is the primary. Switch over first.`);
    if (record.candidate === null || turn.now - state.heartbeatAt >= turn.timing.timeout) {
      return refuse(`${pod} reaches no primary to copy from, so its data stays.`);
    }
    state.rebuild = true;
    state.failure = null;
    turn.unsettle('immediate');
    return accept(`${pod} drops its data and copies the primary's.`);
  }

  if (state.duty.kind === 'leading') {
    if (!state.duty.enforced || state.duty.handover) return refuse(`${pod} is changing its role. Try again shortly.`);
    startHandover(turn, turn.id, 'it restarts');
  } else if (state.operation?.kind === 'copy' || state.operation?.kind === 'rewind') {
    return refuse(`${pod} is busy: ${state.explanation.message}`);
  } else {
    turn.unsettle('fast');
  }
  return accept(`${pod} restarts PostgreSQL.`);
}

function switchOver(turn: Turn, pod: string, record: ClusterRecord, to: string | undefined): CommandResult {
  const { duty, settings } = turn.state;
  if (duty.kind !== 'leading' || !duty.enforced) return refuse(`${pod} is not the primary.`);
  if (settings.paused) return refuse('The cluster is paused. Resume it first.');
  if (duty.handover) return refuse('A switchover is already under way.');
  if (to === pod) return refuse(`${pod} is the primary already.`);

  const ready = successors(turn, duty, replicationOf(turn, record)).filter((id) => !turn.isLeaving(id));
  const successor = ready.find((id) => to === undefined || getMemberPod(id) === to);
  if (successor === undefined) {
    if (ready.length === 0) return refuse('No standby is streaming and caught up.');
    return refuse(
      `${to} is no standby that is streaming and caught up. These are: ${ready.map(getMemberPod).join(', ')}.`,
    );
  }
  startHandover(turn, successor, 'a switchover was asked for');
  return accept(`${pod} hands over to ${getMemberPod(successor)}.`);
}

function force(turn: Turn, pod: string, record: ClusterRecord | undefined): CommandResult {
  const { state } = turn;
  if (state.duty.kind === 'leading' && state.duty.enforced) return refuse(`${pod} is the primary already.`);
  const changing = state.operation?.kind === 'copy' || state.operation?.kind === 'rewind';
  const hasData = state.duty.kind === 'following' ? !changing : state.data?.kind === 'present';
  if (!hasData) return refuse(`${pod} has no whole copy of the data.`);
  if (record ? isForeign(state, record) : !state.copy) return refuse(`${pod} does not hold this cluster's data.`);
  // A candidate that waits for its standbys starts again, to make do without them.
  if (state.duty.kind === 'leading') turn.unsettle('fast');
  state.forcedAt = turn.now;
  return accept(`${pod} takes over by force.`);
}
