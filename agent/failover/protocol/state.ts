import type { InstanceReport } from '../../../lib/api/wire/instance-report';
import type { ClusterRecord, Member, Quorum, TimelineFork } from '../../../lib/api/wire/record';
import type { Data, Operation, Probe, Settings, StopMode } from './io';
import type { ElectionPromise, LeaderWal, StoredLease } from './messages';

export const NEVER = Number.NEGATIVE_INFINITY;

export type Identity = Omit<Member, 'admitted'>;

export interface Handover {
  /** Null when the pod is ending and nobody can take over. This member itself, for a restart. */
  readonly to: string | null;
  readonly since: number;
  readonly stage: 'announce' | 'checkpoint';
}

export interface LeaderRole {
  readonly kind: 'leading';
  readonly since: number;
  readonly systemId: string;
  /** Caps how many standbys it needs before it opens. */
  readonly k: number;
  readonly promoted: { readonly history: TimelineFork[]; readonly position: number; readonly at: number } | null;
  /** The quorum that PostgreSQL is known to apply, and the position from which it does. */
  readonly enforced: { readonly quorum: Quorum; readonly position: number } | null;
  /** The quorum of the `enforce` under way. */
  readonly enforcing: Quorum | null;
  readonly heartbeatSentAt: number;
  /** For each member, when the latest heartbeat that it answered was sent. */
  readonly answered: Readonly<Record<string, number>>;
  /** When its latest write that landed was sent. */
  readonly renewedAt: number;
  /** When its latest read was sent, and the latest one that was answered. */
  readonly readAt: number;
  readonly confirmedAt: number;
  /** For each member, when it was last seen streaming. */
  readonly streamedAt: Readonly<Record<string, number>>;
  readonly handover: Handover | null;
  /** Since when its heartbeats have been on time, under a timeout that is widened. */
  readonly stableSince: number;
}

/** What this member does with its database. Every change of term passes through `unsettled` or stays `settled`. */
export type Role =
  /** It may still write or receive WAL, and must be halted. */
  | { readonly kind: 'halting'; readonly stop: StopMode }
  /** Its WAL stands still at `State.data`. */
  | { readonly kind: 'halted'; readonly since: number }
  | { readonly kind: 'following'; readonly since: number }
  | LeaderRole;

export type Explanation = Pick<InstanceReport, 'role' | 'ready' | 'state' | 'message' | 'stuck'>;

/** All times are by the member's own monotonic clock, in milliseconds. */
export interface State {
  readonly me: Identity;
  settings: Settings;

  stored: StoredLease | null;
  /** Whether this start of the agent has been in the record. */
  wasRegistered: boolean;
  /** Set from the first attempt to write on the stored version until a newer version shows what came of it. */
  write: {
    readonly firstSentAt: number;
    /** Null while an attempt is in flight. */
    readonly retryAt: number | null;
    /** Whether any of the attempts would open a term. */
    readonly opensTerm: boolean;
    /** The lowest `failoverTimeoutMs` that any of them would record. */
    readonly timeout: number;
  } | null;

  /** The copy of the record on the volume. */
  copy: ClusterRecord | null;
  /** Whether `copy` was made from the record in this start of the agent, and since the record was last lost. */
  isCopyCurrent: boolean;
  /** When a copy may be saved next. Null while one is being saved. */
  saveAt: number | null;

  duty: Role;
  /** What the last halt found. */
  data: Data | null;
  operation: { readonly id: number; readonly kind: Operation['kind'] } | null;
  lastOperationId: number;
  failure: { readonly count: number; readonly at: number; readonly what: string; readonly error: string } | null;
  failedRewinds: number;
  /** Whether it has copied the leader of this term. */
  hasCopiedLeader: boolean;

  probing: boolean;
  probeSentAt: number;
  /** The last probe that was answered, and when. */
  probe: Probe;
  probedAt: number;
  /** When this member's own server was last seen streaming. */
  streamedAt: number;
  watchdogAt: number | null;

  termSeenAt: number;
  /** Since when there has been no sign of this term's leader, by heartbeat or in the record. */
  quietSince: number;
  /** The last heartbeat of any term, and what the latest of this term offered. */
  heartbeatAt: number;
  source: LeaderWal | null;
  heard: number;
  promises: Readonly<Record<string, ElectionPromise & { readonly at: number }>>;
  promisedAt: number;
  /** This start of the agent asked to be the candidate of this term. */
  candidacy: { readonly k: number; readonly sentAt: number } | null;
  /** The last two times that it lost its office by missing the timeout, and how long that timeout was. */
  misses: readonly { readonly at: number; readonly timeout: number }[];

  /** A person's requests that are still to be carried out. */
  forcedAt: number | null;
  rebuildRequested: boolean;
  terminating: boolean;

  explanation: Explanation;
}

/** A member starts closed to clients and to WAL, whatever it was before. */
export function buildInitialState(me: Identity, settings: Settings, copy: ClusterRecord | null, now: number): State {
  return {
    me,
    settings,
    stored: null,
    wasRegistered: false,
    write: null,
    copy,
    isCopyCurrent: false,
    saveAt: now,
    duty: { kind: 'halting', stop: 'immediate' },
    data: null,
    operation: null,
    lastOperationId: 0,
    failure: null,
    failedRewinds: 0,
    hasCopiedLeader: false,
    probing: false,
    probeSentAt: NEVER,
    probe: { kind: 'failed' },
    probedAt: NEVER,
    streamedAt: NEVER,
    watchdogAt: null,
    termSeenAt: now,
    quietSince: now,
    heartbeatAt: NEVER,
    source: null,
    heard: 0,
    promises: {},
    promisedAt: NEVER,
    candidacy: null,
    misses: [],
    forcedAt: null,
    rebuildRequested: false,
    terminating: false,
    explanation: { role: 'none', ready: false, state: 'Starting', message: 'The agent is starting.', stuck: false },
  };
}
