import { type ClusterRecord, getMemberPod, type Quorum } from '../../../lib/api/wire/record';
import { handOver } from './handover';
import { changeDuty, type Replication, writeAsLeader } from './leader-state';
import { nextQuorumStep, type Standby, wantedK } from './quorum';
import type { Leading } from './state';
import { podList, type Turn } from './step-context';
import { chooseTimeoutToServe } from './timeout-widening';
import { QUORUM_GRACE_MS } from './timing';
import { senderName } from './wal';

/** This member is the recorded primary of this term. */
export function serve(turn: Turn, record: ClusterRecord, replication?: Replication): void {
  const { state } = turn;
  noteStreaming(turn, record, replication);
  if (state.duty.kind !== 'leading') return;
  const duty = state.duty;
  // While a write may still land, it is unknown which quorum the record promises.
  const free = state.operation === null && state.write === null && turn.hasSaved(record);

  if (!duty.enforced) {
    turn.explain('Opening', 'Opening to clients.', { role: 'primary' });
    if (!free) return;
    enforce(turn, record, record.quorum);
    return turn.event('PrimaryFound', `${getMemberPod(turn.id)} is the primary of term ${record.term}.`);
  }
  explainService(turn, duty, duty.enforced.quorum);
  if (handOver(turn, record, duty, replication) || !replication || state.operation) return;
  // A handover that was given up may still have named its successor.
  if (record.successor !== null) writeAsLeader(turn, record, { successor: null });
  adoptTimeout(turn, record, duty);

  const standbys = turn.others(record).map(({ id }): Standby => {
    const sender = replication.senders.get(id);
    const away = turn.now - (duty.streamedAt[id] ?? turn.now) >= QUORUM_GRACE_MS;
    return {
      id,
      flushed: sender?.flushed,
      streaming: sender?.streaming ?? false,
      unwanted: away || turn.isLeaving(id),
      reserve: turn.isAdded(id),
    };
  });
  const view = { recorded: record.quorum, enforced: duty.enforced, wantedK: wantedK(state.settings), standbys };
  const next = nextQuorumStep(view);
  if (next.kind === 'record') writeAsLeader(turn, record, { quorum: next.quorum, position: replication.position });
  else if (next.kind === 'none') dismissLeavers(turn, record);
  else if (free) {
    enforce(turn, record, next.quorum);
    const { k, standbys: ids } = next.quorum;
    turn.event('QuorumChanged', k > 0 ? `Commits wait for ${k} of ${podList(ids)}.` : 'Commits wait for no standby.');
  }
}

/** A lower timeout is measured from the last renewal, so that has to be recent, or the leader would be out at once. */
function adoptTimeout(turn: Turn, record: ClusterRecord, duty: Leading): void {
  const wanted = chooseTimeoutToServe(turn, record, duty);
  const { failoverTimeoutMs, timeoutFactor } = wanted;
  if (failoverTimeoutMs === record.failoverTimeoutMs && timeoutFactor === record.timeoutFactor) return;
  const affordable = failoverTimeoutMs >= turn.timing.timeout || turn.now - duty.renewedAt < failoverTimeoutMs / 4;
  writeAsLeader(turn, record, affordable ? wanted : {});
}

function noteStreaming(turn: Turn, record: ClusterRecord, replication?: Replication): void {
  const { probedAt } = turn.state;
  changeDuty(turn, ({ streamedAt }) => ({
    streamedAt: Object.fromEntries(
      turn.others(record).map(({ id }) => [id, replication?.senders.has(id) ? probedAt : (streamedAt[id] ?? turn.now)]),
    ),
  }));
}

function enforce(turn: Turn, record: ClusterRecord, quorum: Quorum): void {
  changeDuty(turn, () => ({ enforcing: quorum }));
  turn.operate({ kind: 'enforce', senderNames: quorum.standbys.map((id) => senderName(id, record.term)), k: quorum.k });
}

function dismissLeavers(turn: Turn, record: ClusterRecord): void {
  const members = record.members.filter(
    ({ id }) => id === turn.id || !turn.isLeaving(id) || record.quorum.standbys.includes(id),
  );
  if (members.length < record.members.length) writeAsLeader(turn, record, { members });
}

function explainService(turn: Turn, { streamedAt }: Leading, { standbys, k }: Quorum): void {
  const absent = standbys.filter((id) => turn.now - (streamedAt[id] ?? -Infinity) >= turn.timing.timeout);
  if (standbys.length - absent.length >= k)
    return turn.explain('Serving', 'Serving.', { role: 'primary', ready: true });
  turn.explain(
    'WaitingForStandbys',
    `Commits wait for ${k} synchronous standby, and ${podList(absent)} does not stream. Bring it back, or set highAvailability.synchronousReplication to false.`,
    { role: 'primary', stuck: true },
  );
}
