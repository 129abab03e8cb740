import { type ClusterRecord, getMemberPod, getServingPrimary } from '../../../lib/api/wire/record';
import { getAllAnsweredAt, getQuorumAnsweredAt, getFencingDeadline, countNeededStandbys } from './fencing';
import { updateLeaderRole, type Replication, getReplication, writeAsLeader } from './leader-state';
import type { LeaderWal } from './messages';
import { MAX_SYNCHRONOUS_STANDBYS } from './quorum';
import { serve } from './serving';
import { type LeaderRole, NEVER } from './state';
import type { StepContext } from './step-context';
import { recordMissedTimeout } from './timeout-widening';

/** A member further behind than this many timelines is rewound or copied instead of being compared. */
const MAX_HISTORY_LENGTH = 32;

/** Only the start of the agent that made the claim may act on it. */
export function becomeLeader({ state, now }: StepContext): void {
  const { candidacy, duty: role, data } = state;
  state.candidacy = null;
  if (!candidacy || role.kind !== 'halted' || data?.kind !== 'present') return;
  state.duty = {
    kind: 'leading',
    since: now,
    systemId: data.systemId,
    k: candidacy.k,
    promoted: null,
    enforced: null,
    enforcing: null,
    heartbeatSentAt: NEVER,
    answered: {},
    renewedAt: candidacy.sentAt,
    readAt: NEVER,
    confirmedAt: NEVER,
    streamedAt: {},
    handover: null,
    stableSince: now,
  };
}

export function lead(context: StepContext, record: ClusterRecord, role: LeaderRole): void {
  const { state, timing } = context;
  const serving = getServingPrimary(record) !== null;
  if (context.isDue(getFencingDeadline(context, record, role))) {
    const healthy = context.now - state.probedAt < timing.timeout / 2;
    const why = healthy ? 'it reaches neither its standbys nor the API server' : 'its disk or server does not answer';
    if (serving) context.recordEvent('PrimaryFenced', `${getMemberPod(context.id)} stops, since ${why}.`);
    recordMissedTimeout(context, record);
    if (!healthy) context.recordFailure('run', 'The disk or PostgreSQL does not answer.');
    return context.requestHalt('immediate');
  }
  if (!serving && state.terminating) return context.requestHalt('fast');

  const replication = getReplication(context, record);
  if (serving) serve(context, record, replication);
  else runAsCandidate(context, record, role, replication);
  if (state.duty.kind !== 'leading') return;

  admitNewMembers(context, record);
  const opening = !serving && role.promoted !== null && context.now - role.promoted.at < timing.timeout;
  context.probeEvery(opening ? 15 : timing.heartbeatInterval);
  sendHeartbeat(context, record, state.duty, replication);
  keepLeadership(context, record, state.duty, replication);
}

/** The candidate promotes, and becomes the primary once enough standbys hold all that came before its timeline. */
function runAsCandidate(
  context: StepContext,
  record: ClusterRecord,
  role: LeaderRole,
  replication?: Replication,
): void {
  const { state } = context;
  const { promoted } = role;
  const pod = getMemberPod(context.id);
  context.explain('Promoting', `Replaying WAL to become the primary of term ${record.term}.`, { role: 'candidate' });
  if (!promoted) {
    if (state.operation || !context.hasSaved(record) || state.data?.kind !== 'present') return;
    if (record.forced)
      context.recordEvent('ForcedFailover', `${pod} is made the primary by force. Commits may be lost.`);
    if (record.primary !== null && record.primary !== context.id) {
      context.recordEvent(
        'PromotingReplica',
        `Promoting ${pod} in the place of ${getMemberPod(record.primary)}, in term ${record.term}.`,
      );
    }
    // Already, although clients are still turned away: soon the old primary is back as a standby, and whoever reached
    // it through the Service then would be left with a session that cannot write.
    context.effects.push({ kind: 'route', term: record.term });
    return context.operate({ kind: 'promote', timeline: record.lastTimeline, position: state.data.position });
  }
  if (!replication) return;

  const k = countNeededStandbys(context, record, role);
  const caughtUp = [...replication.senders]
    .filter(([, sender]) => sender.flushed >= promoted.position)
    .map(([id]) => id)
    .sort((a, b) => Number(context.isLeaving(a)) - Number(context.isLeaving(b)));
  if (caughtUp.length < k) {
    const message = `Promoted, but closed to clients until ${k} of its standbys ${k === 1 ? 'has' : 'have'} caught up.`;
    return context.explain('WaitingForStandbys', message, { role: 'candidate' });
  }
  const isFirstAttempt = state.write === null;
  const sent = writeAsLeader(context, record, {
    primary: context.id,
    primaryTerm: record.term,
    systemId: role.systemId,
    history: promoted.history.slice(-MAX_HISTORY_LENGTH),
    quorum: { standbys: k > 0 ? caughtUp.slice(0, MAX_SYNCHRONOUS_STANDBYS).sort() : [], k },
    position: replication.position,
    successor: null,
    forced: false,
    rebuilt: false,
  });
  if (sent && isFirstAttempt && record.primary !== null && record.primary !== context.id) {
    const planned = record.successor === context.id && !record.forced;
    context.recordEvent(
      planned ? 'SwitchoverDone' : 'FailoverDone',
      `${pod} has taken over from ${getMemberPod(record.primary)}.`,
    );
  }
}

function admitNewMembers(context: StepContext, record: ClusterRecord): void {
  const newMembers = context.getOtherMembers(record).filter((member) => !member.admitted);
  if (newMembers.length === 0) return;
  const members = record.members.map((member) => ({ ...member, admitted: true }));
  if (!writeAsLeader(context, record, { members })) return;
  // A newcomer's wait starts no sooner than this write, which is as good as an answer.
  const granted = Object.fromEntries(newMembers.map(({ id }) => [id, context.now]));
  updateLeaderRole(context, ({ answered }) => ({ answered: { ...granted, ...answered } }));
}

/** A heartbeat follows each probe that passed, so a hung disk or server ends the leader's authority. */
function sendHeartbeat(context: StepContext, record: ClusterRecord, role: LeaderRole, replication?: Replication): void {
  const { state, timing, now } = context;
  const justPromoted = role.promoted !== null && replication !== undefined && role.heartbeatSentAt <= role.promoted.at;
  const probed = state.probedAt > role.heartbeatSentAt && now - role.heartbeatSentAt >= timing.heartbeatInterval / 2;
  // If nobody may take over, a slow server is better than none.
  const isDueWithoutProbe = !context.canFailOver && context.isDue(role.heartbeatSentAt + 2 * timing.heartbeatInterval);
  if (!justPromoted && !probed && !isDueWithoutProbe) return;

  const source: LeaderWal | null =
    role.promoted && replication
      ? {
          systemId: role.systemId,
          history: role.promoted.history.slice(-MAX_HISTORY_LENGTH),
          position: replication.position,
          oldest: replication.oldest,
          progress: Object.fromEntries(
            [...replication.senders].map(([id, { flushed, replayed }]) => [id, { flushed, replayed }]),
          ),
        }
      : null;
  updateLeaderRole(context, () => ({ heartbeatSentAt: now }));
  context.send(context.getOtherMembers(record), { kind: 'heartbeat', sentAt: now, source });
}

/** While a member is silent, renewals keep it from opening a term. A leader that cannot commit lets it. */
function keepLeadership(
  context: StepContext,
  record: ClusterRecord,
  role: LeaderRole,
  replication?: Replication,
): void {
  const { state, timing, now } = context;
  const serving = getServingPrimary(record) !== null;
  const healthy = !context.canFailOver || now - state.probedAt < timing.timeout / 2;
  const renewAfter = 0.4 * timing.timeout;
  const k = countNeededStandbys(context, record, role);
  const others = context.getOtherMembers(record).map(({ id }) => id);

  const someSilent = context.isDue(Math.max(role.renewedAt, getAllAnsweredAt(context, record, role)) + renewAfter);
  // A standby that restarts forgets what it heard, and must not pass for recent on an old position in the record.
  const isRecordedLsnStale =
    serving &&
    k === 0 &&
    replication !== undefined &&
    others.some(
      (id) => replication.position - (replication.senders.get(id)?.flushed ?? 0) > state.settings.maxLagBytes,
    ) &&
    replication.position !== record.position &&
    context.isDue(role.renewedAt + renewAfter);
  // A WAL sender outlasts a partition by its time-out, so being connected is no proof that a standby confirms.
  const isConfirming = (id: string): boolean => {
    const sender = replication?.senders.get(id);
    if (!replication || !sender) return false;
    return sender.flushed >= replication.position || now - (role.answered[id] ?? NEVER) < renewAfter;
  };
  const hasEnoughStandbys = serving
    ? record.quorum.standbys.filter(isConfirming).length >= k
    : k === 0 || record.primary === null || now - getQuorumAnsweredAt(others, k, role) < timing.timeout;
  if (!healthy) return;
  // A new primary opens only while no write is in flight, so a slow renewal must not start just before it can.
  const aboutToOpen = serving && !role.enforced && state.saveAt === null;
  if (hasEnoughStandbys && !aboutToOpen && (someSilent || isRecordedLsnStale)) {
    const position = serving && replication ? replication.position : record.position;
    context.write({ ...record, position, renewals: record.renewals + 1 });
  }
  // A primary that waits for its standbys still serves reads, as long as it can see that its term goes on.
  const waitsForStandbys = k > 0 && (serving || record.primary === null);
  const supportedAt = Math.max(role.renewedAt, getQuorumAnsweredAt(serving ? record.quorum.standbys : others, k, role));
  if (
    waitsForStandbys &&
    context.isDue(
      Math.max(supportedAt + renewAfter + timing.heartbeatInterval / 2, role.readAt + timing.heartbeatInterval),
    )
  ) {
    updateLeaderRole(context, () => ({ readAt: now }));
    context.effects.push({ kind: 'read', sentAt: now });
  }
}
