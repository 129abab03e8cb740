import { type ClusterRecord, getMemberPod, getServingPrimary } from '../../../lib/api/wire/record';
import { allAnsweredAt, answeredAt, authorityEnd, neededStandbys } from './fencing';
import { changeDuty, type Replication, replicationOf, writeAsLeader } from './leader-state';
import type { Source } from './messages';
import { MAX_SYNCHRONOUS_STANDBYS } from './quorum';
import { serve } from './serving';
import { type Leading, NEVER } from './state';
import type { Turn } from './step-context';
import { noteMiss } from './timeout-widening';

/** A member further behind than this many timelines is rewound or copied instead of being compared. */
const HISTORY_LENGTH = 32;

/** Only the start of the agent that made the claim may act on it. */
export function takeOffice({ state, now }: Turn): void {
  const { claim, duty, data } = state;
  state.claim = null;
  if (!claim || duty.kind !== 'settled' || data?.kind !== 'present') return;
  state.duty = {
    kind: 'leading',
    since: now,
    systemId: data.systemId,
    k: claim.k,
    promoted: null,
    enforced: null,
    enforcing: null,
    beatAt: NEVER,
    answered: {},
    renewedAt: claim.sentAt,
    readAt: NEVER,
    confirmedAt: NEVER,
    streamedAt: {},
    handover: null,
    calmSince: now,
  };
}

export function lead(turn: Turn, record: ClusterRecord, duty: Leading): void {
  const { state, timing } = turn;
  const serving = getServingPrimary(record) !== null;
  if (turn.due(authorityEnd(turn, record, duty))) {
    const healthy = turn.now - state.probedAt < timing.timeout / 2;
    const why = healthy ? 'it reaches neither its standbys nor the API server' : 'its disk or server does not answer';
    if (serving) turn.event('PrimaryFenced', `${getMemberPod(turn.id)} stops, since ${why}.`);
    noteMiss(turn, record);
    if (!healthy) turn.fail('run', 'The disk or PostgreSQL does not answer.');
    return turn.unsettle('immediate');
  }
  if (!serving && state.terminating) return turn.unsettle('fast');

  const replication = replicationOf(turn, record);
  if (serving) serve(turn, record, replication);
  else stand(turn, record, duty, replication);
  if (state.duty.kind !== 'leading') return;

  admitNewcomers(turn, record);
  const opening = !serving && duty.promoted !== null && turn.now - duty.promoted.at < timing.timeout;
  turn.probeEvery(opening ? 15 : timing.beat);
  beat(turn, record, state.duty, replication);
  stayInOffice(turn, record, state.duty, replication);
}

/** The candidate promotes, and becomes the primary once enough standbys hold all that came before its timeline. */
function stand(turn: Turn, record: ClusterRecord, duty: Leading, replication?: Replication): void {
  const { state } = turn;
  const { promoted } = duty;
  const pod = getMemberPod(turn.id);
  turn.explain('Promoting', `Replaying WAL to become the primary of term ${record.term}.`, { role: 'candidate' });
  if (!promoted) {
    if (state.operation || !turn.hasSaved(record) || state.data?.kind !== 'present') return;
    if (record.forced) turn.event('ForcedFailover', `${pod} is made the primary by force. Commits may be lost.`);
    if (record.primary !== null && record.primary !== turn.id) {
      turn.event(
        'PromotingReplica',
        `Promoting ${pod} in the place of ${getMemberPod(record.primary)}, in term ${record.term}.`,
      );
    }
    // Already, although clients are still turned away: soon the old primary is back as a standby, and whoever reached
    // it through the Service then would be left with a session that cannot write.
    turn.effects.push({ kind: 'route', term: record.term });
    return turn.operate({ kind: 'promote', timeline: record.lastTimeline, position: state.data.position });
  }
  if (!replication) return;

  const k = neededStandbys(turn, record, duty);
  const caughtUp = [...replication.senders]
    .filter(([, sender]) => sender.flushed >= promoted.position)
    .map(([id]) => id)
    .sort((a, b) => Number(turn.isLeaving(a)) - Number(turn.isLeaving(b)));
  if (caughtUp.length < k) {
    const message = `Promoted, but closed to clients until ${k} of its standbys ${k === 1 ? 'has' : 'have'} caught up.`;
    return turn.explain('WaitingForStandbys', message, { role: 'candidate' });
  }
  const first = state.write === null;
  const sent = writeAsLeader(turn, record, {
    primary: turn.id,
    primaryTerm: record.term,
    systemId: duty.systemId,
    history: promoted.history.slice(-HISTORY_LENGTH),
    quorum: { standbys: k > 0 ? caughtUp.slice(0, MAX_SYNCHRONOUS_STANDBYS).sort() : [], k },
    position: replication.position,
    successor: null,
    forced: false,
    rebuilt: false,
  });
  if (sent && first && record.primary !== null && record.primary !== turn.id) {
    const planned = record.successor === turn.id && !record.forced;
    turn.event(
      planned ? 'SwitchoverDone' : 'FailoverDone',
      `${pod} has taken over from ${getMemberPod(record.primary)}.`,
    );
  }
}

function admitNewcomers(turn: Turn, record: ClusterRecord): void {
  const newcomers = turn.others(record).filter((member) => !member.admitted);
  if (newcomers.length === 0) return;
  const members = record.members.map((member) => ({ ...member, admitted: true }));
  if (!writeAsLeader(turn, record, { members })) return;
  // A newcomer's wait starts no sooner than this write, which is as good as an answer.
  const granted = Object.fromEntries(newcomers.map(({ id }) => [id, turn.now]));
  changeDuty(turn, ({ answered }) => ({ answered: { ...granted, ...answered } }));
}

/** A heartbeat follows each probe that passed, so a hung disk or server ends the leader's authority. */
function beat(turn: Turn, record: ClusterRecord, duty: Leading, replication?: Replication): void {
  const { state, timing, now } = turn;
  const news = duty.promoted !== null && replication !== undefined && duty.beatAt <= duty.promoted.at;
  const probed = state.probedAt > duty.beatAt && now - duty.beatAt >= timing.beat / 2;
  // If nobody may take over, a slow server is better than none.
  const regardless = !turn.failsOver && turn.due(duty.beatAt + 2 * timing.beat);
  if (!news && !probed && !regardless) return;

  const source: Source | null =
    duty.promoted && replication
      ? {
          systemId: duty.systemId,
          history: duty.promoted.history.slice(-HISTORY_LENGTH),
          position: replication.position,
          oldest: replication.oldest,
          progress: Object.fromEntries(
            [...replication.senders].map(([id, { flushed, replayed }]) => [id, { flushed, replayed }]),
          ),
        }
      : null;
  changeDuty(turn, () => ({ beatAt: now }));
  turn.send(turn.others(record), { kind: 'heartbeat', sentAt: now, source });
}

/** While a member is silent, renewals keep it from opening a term. A leader that cannot commit lets it. */
function stayInOffice(turn: Turn, record: ClusterRecord, duty: Leading, replication?: Replication): void {
  const { state, timing, now } = turn;
  const serving = getServingPrimary(record) !== null;
  const healthy = !turn.failsOver || now - state.probedAt < timing.timeout / 2;
  const renewAfter = 0.4 * timing.timeout;
  const k = neededStandbys(turn, record, duty);
  const others = turn.others(record).map(({ id }) => id);

  const someSilent = turn.due(Math.max(duty.renewedAt, allAnsweredAt(turn, record, duty)) + renewAfter);
  // A standby that restarts forgets what it heard, and must not pass for recent on an old position in the record.
  const misleading =
    serving &&
    k === 0 &&
    replication !== undefined &&
    others.some(
      (id) => replication.position - (replication.senders.get(id)?.flushed ?? 0) > state.settings.maxLagBytes,
    ) &&
    replication.position !== record.position &&
    turn.due(duty.renewedAt + renewAfter);
  // A WAL sender outlasts a partition by its time-out, so being connected is no proof that a standby confirms.
  const confirms = (id: string): boolean => {
    const sender = replication?.senders.get(id);
    if (!replication || !sender) return false;
    return sender.flushed >= replication.position || now - (duty.answered[id] ?? NEVER) < renewAfter;
  };
  const able = serving
    ? record.quorum.standbys.filter(confirms).length >= k
    : k === 0 || record.primary === null || now - answeredAt(others, k, duty) < timing.timeout;
  if (!healthy) return;
  // A new primary opens only while no write is in flight, so a slow renewal must not start just before it can.
  const aboutToOpen = serving && !duty.enforced && state.saveAt === null;
  if (able && !aboutToOpen && (someSilent || misleading)) {
    const position = serving && replication ? replication.position : record.position;
    turn.write({ ...record, position, renewals: record.renewals + 1 });
  }
  // A primary that waits for its standbys still serves reads, as long as it can see that its term goes on.
  const waits = k > 0 && (serving || record.primary === null);
  const backedAt = Math.max(duty.renewedAt, answeredAt(serving ? record.quorum.standbys : others, k, duty));
  if (waits && turn.due(Math.max(backedAt + renewAfter + timing.beat / 2, duty.readAt + timing.beat))) {
    changeDuty(turn, () => ({ readAt: now }));
    turn.effects.push({ kind: 'read', sentAt: now });
  }
}
