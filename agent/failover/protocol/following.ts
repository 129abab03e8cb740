import { type ClusterRecord, getMemberPod, getServingPrimary } from '../../../lib/api/wire/record';
import { NO_DATA } from './electing';
import type { Data, Upstream } from './io';
import type { Source } from './messages';
import { isAdmitted, mustCopy } from './record';
import type { Turn } from './step-context';
import { retryTime } from './timing';
import { senderName, sharedWith } from './wal';

const MAX_REWINDS = 3;

export type Rejoin = { kind: 'follow' } | { kind: 'rewind' | 'copy'; why: string };

/** A diverged standby would confirm WAL that it lacks, so only one whose WAL is a prefix of the leader's may stream. */
export function wayToRejoin(data: Data, source: Source, failedRewinds: number): Rejoin {
  if (data.kind === 'none') return { kind: 'copy', why: 'it has no data' };
  if (sharedWith(source.history, data.position) !== data.position.lsn) {
    if (failedRewinds < MAX_REWINDS) return { kind: 'rewind', why: 'it has WAL that the leader lacks' };
    return { kind: 'copy', why: `${MAX_REWINDS} rewinds failed` };
  }
  if (data.position.lsn < source.oldest) return { kind: 'copy', why: 'the WAL that it needs is gone' };
  return { kind: 'follow' };
}

/** Another member leads this term. */
export function follow(turn: Turn, record: ClusterRecord): void {
  const leader = getMemberPod(record.candidate ?? '');
  turn.explain('WaitingForLeader', `Waiting to hear from ${leader}.`);
  // Were it to stream sooner, it could hold the last copy of the data and yet have no right to open a term.
  if (turn.state.duty.kind === 'settled' && isAdmitted(record, turn.id)) rejoin(turn, record, leader);
  const { duty } = turn.state;
  if (duty.kind === 'following') keepStreaming(turn, leader, duty.since);
  if (turn.state.copied && mustCopy(record, turn.id)) {
    turn.amend(record, { mustCopy: record.mustCopy?.filter((id) => id !== turn.id) });
  }
}

function rejoin(turn: Turn, record: ClusterRecord, leader: string): void {
  const { state } = turn;
  const { source, data } = state;
  const { address, port } = record.members.find((member) => member.id === record.candidate) ?? {};
  turn.explainFailure();
  if (!source || !data || !address || state.operation || state.terminating || !turn.hasSaved(record)) return;
  if (turn.now - state.heartbeatAt >= turn.timing.timeout || !turn.due(retryTime(state.failure))) return;

  if (data.kind === 'present' && data.position.timeline > record.lastTimeline && !state.rebuild) {
    const message = `The volume is on timeline ${data.position.timeline}, which the Lease does not know, so it may hold commits that ${leader} lacks. It is left untouched. To replace it with a copy of the primary, run "howdah rebuild --instance ${getMemberPod(turn.id)}".`;
    return turn.explain('UnknownTimeline', message, { stuck: true });
  }
  const way: Rejoin = state.rebuild
    ? { kind: 'copy', why: 'a rebuild was asked for' }
    : mustCopy(record, turn.id) && !state.copied
      ? { kind: 'copy', why: 'its WAL may be that of another primary' }
      : wayToRejoin(data, source, state.failedRewinds);
  if (way.kind !== 'follow') {
    if (state.settings.paused && data.kind === 'present' && !state.rebuild) {
      return turn.explain('Paused', `Needs a ${way.kind}, since ${way.why}, but the cluster is paused.`);
    }
    const [reason, verb] =
      way.kind === 'copy' ? (['Copying', 'copies'] as const) : (['Rewinding', 'rewinds to'] as const);
    turn.event(reason, `${getMemberPod(turn.id)} ${verb} ${leader}, since ${way.why}.`);
  }
  const upstream: Upstream = { address, port, senderName: senderName(turn.id, record.term), history: source.history };
  state.duty = { kind: 'following', since: turn.now };
  turn.operate({ kind: way.kind, upstream });
}

function keepStreaming(turn: Turn, leader: string, since: number): void {
  const { state, timing } = turn;
  const kind = state.operation?.kind;
  if (kind === 'copy') return turn.explain('Copying', `Copying the database from ${leader}.`);
  if (kind === 'rewind') return turn.explain('Rewinding', `Rewinding to the timeline of ${leader}.`);

  const streaming = state.streamedAt > since && state.streamedAt === state.probedAt;
  turn.probeEvery(streaming || turn.now - since > timing.timeout ? timing.beat : 50);
  // A switchover interrupts the stream for a moment, which should not empty the read-only Service.
  const lastSign = Math.min(state.streamedAt, state.heartbeatAt);
  const ready = !turn.due(lastSign + timing.timeout + timing.margin);
  if (streaming && ready) return turn.explain('Streaming', `Streaming from ${leader}.`, { role: 'standby', ready });
  turn.explain('NotStreaming', `Not streaming from ${leader}; trying to connect.`, { role: 'standby', ready });
  if (!ready) turn.explainFailure();

  if (kind !== undefined) return;
  if (turn.due(Math.max(since, state.probedAt) + Math.max(30_000, 3 * timing.timeout))) {
    turn.fail('run', 'PostgreSQL does not answer.');
    turn.unsettle('immediate');
  } else if (turn.due(Math.max(since, state.streamedAt) + 2 * timing.timeout)) {
    // The WAL that it needs may be gone by now. Halting leads to a fresh look.
    turn.unsettle('keep');
  }
}

/** Opens the next term when the leader has given no sign for longer than it may stay in office. */
export function watchLeader(turn: Turn, record: ClusterRecord): void {
  const { state, timing } = turn;
  if (!turn.due(state.quietSince + timing.timeout + timing.margin) || state.terminating) return;
  const leader = getMemberPod(record.candidate ?? '');
  if (getServingPrimary(record)) {
    const allReplaced = record.members.every((member) => !member.admitted);
    if (allReplaced && state.data?.kind === 'none') return turn.explain('NoData', NO_DATA, { stuck: true });
    const admitted = isAdmitted(record, turn.id);
    if (!turn.failsOver || !admitted) {
      const off = state.settings.paused ? 'the cluster is paused' : 'automatic failover is off';
      const why = admitted ? off : 'has never admitted this instance';
      const message = `${leader} is silent, and ${why}. Waiting for it; to replace it, run "howdah failover --force".`;
      return turn.explain('WaitingForPrimary', message, { stuck: true });
    }
  }
  const first = state.write === null;
  if (turn.openTerm(record) && first) {
    turn.event('ConnectionFailed', `${getMemberPod(turn.id)} has not heard from ${leader}, and asks for an election.`);
  }
}
