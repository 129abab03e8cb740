import type { Command, CommandResult } from '../../../lib/api/wire/commands';
import { type ClusterRecord, getMemberPod } from '../../../lib/api/wire/record';
import { rankSuccessors, startHandover } from './handover';
import { getReplication } from './leader-state';
import { hasForeignData } from './membership';
import { findRecord } from './record';
import type { StepContext } from './step-context';

const accept = (message: string): CommandResult => ({ accepted: true, message });
const refuse = (message: string): CommandResult => ({ accepted: false, message });

/** Accepts a command from the CLI and notes it in the state, or says why the command is refused. */
export function handleCommand(context: StepContext, command: Command): CommandResult {
  const { state } = context;
  const pod = getMemberPod(context.id);
  const record = findRecord(state.stored);
  if (state.terminating) return refuse(`${pod} is shutting down.`);
  if (command.kind === 'force') return handleForce(context, pod, record);
  if (!record) return refuse(`${pod} has no record of the cluster: ${state.explanation.message}`);
  if (command.kind === 'switchover') return handleSwitchover(context, pod, record, command.to);

  if (command.kind === 'rebuild') {
    if (record.candidate === context.id) return refuse(`${pod} is the primary. Switch over first.`);
    if (record.candidate === null || context.now - state.heartbeatAt >= context.timing.timeout) {
      return refuse(`${pod} reaches no primary to copy from, so its data stays.`);
    }
    state.rebuildRequested = true;
    state.failure = null;
    context.requestHalt('immediate');
    return accept(`${pod} drops its data and copies the primary's.`);
  }

  if (state.role.kind === 'leading') {
    if (!state.role.enforced || state.role.handover) return refuse(`${pod} is changing its role. Try again shortly.`);
    startHandover(context, context.id, 'it restarts');
  } else if (state.operation?.kind === 'copy' || state.operation?.kind === 'rewind') {
    return refuse(`${pod} is busy: ${state.explanation.message}`);
  } else {
    context.requestHalt('fast');
  }
  return accept(`${pod} restarts PostgreSQL.`);
}

function handleSwitchover(
  context: StepContext,
  pod: string,
  record: ClusterRecord,
  to: string | undefined,
): CommandResult {
  const { role, settings } = context.state;
  if (role.kind !== 'leading' || !role.enforced) return refuse(`${pod} is not the primary.`);
  if (settings.paused) return refuse('The cluster is paused. Resume it first.');
  if (role.handover) return refuse('A switchover is already under way.');
  if (to === pod) return refuse(`${pod} is the primary already.`);

  const ready = rankSuccessors(context, role, getReplication(context, record)).filter((id) => !context.isLeaving(id));
  const successor = ready.find((id) => to === undefined || getMemberPod(id) === to);
  if (successor === undefined) {
    if (ready.length === 0) return refuse('No standby is streaming and caught up.');
    return refuse(
      `${to} is no standby that is streaming and caught up. These are: ${ready.map(getMemberPod).join(', ')}.`,
    );
  }
  startHandover(context, successor, 'a switchover was asked for');
  return accept(`${pod} hands over to ${getMemberPod(successor)}.`);
}

function handleForce(context: StepContext, pod: string, record: ClusterRecord | undefined): CommandResult {
  const { state } = context;
  if (state.role.kind === 'leading' && state.role.enforced) return refuse(`${pod} is the primary already.`);
  const isReplacingData = state.operation?.kind === 'copy' || state.operation?.kind === 'rewind';
  const hasData = state.role.kind === 'following' ? !isReplacingData : state.data?.kind === 'present';
  if (!hasData) return refuse(`${pod} has no whole copy of the data.`);
  if (record ? hasForeignData(state, record) : !state.copy) return refuse(`${pod} does not hold this cluster's data.`);
  // A candidate that is waiting for its standbys starts over, so that it can open without them.
  if (state.role.kind === 'leading') context.requestHalt('fast');
  state.forcedAt = context.now;
  return accept(`${pod} takes over by force.`);
}
