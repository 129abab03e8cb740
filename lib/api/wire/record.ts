import { z } from 'zod';
import { tryParseStored } from '../schema/stored-format';
import { DATABASE_GROUP } from '../v1/names';

/**
 * An annotation of a cluster's Lease, which has the cluster's name. It holds the failover record as JSON. Without this
 * annotation the record is lost.
 */
export const RECORD_ANNOTATION = `${DATABASE_GROUP}/record`;
/** An annotation of a cluster's Lease, which is "true" while `howdah pause` is in force. It acts like `spec.paused`. */
export const PAUSED_ANNOTATION = `${DATABASE_GROUP}/paused`;

/** The state that instances report while a person must choose between two primaries that an old Lease has led to. */
export const RIVAL_PRIMARIES_STATE = 'RivalPrimaries';

/** An LSN, as a number of bytes. A double holds up to 8 PiB exactly. */
const lsn = z.int().nonnegative();

/** A timeline, and the LSN at which it forked from its parent. */
export const timelineForkSchema = z.object({ timeline: z.int(), fork: lsn });

const memberSchema = z.object({
  /** `<pod>/<volume ID>`, so that a wiped volume is a new member. */
  id: z.string(),
  /** The pod's IP address. */
  address: z.string(),
  /** PostgreSQL's port in that pod. Members differ in it while a new one is rolled out. */
  port: z.int().optional(),
  /**
   * New with each start of the agent. Writing a new value voids any write that the previous agent still had in flight.
   */
  boot: z.string(),
  /**
   * Whether a leader has seen this member. Only then may the member depose a primary, since the primary knows to expect
   * its answer.
   */
  admitted: z.boolean(),
});

/** The latest attempt at a major upgrade. */
const upgradeSchema = z.object({
  id: z.string(),
  from: z.int(),
  to: z.int(),
  attempt: z.int(),
  stage: z.enum(['running', 'switched', 'done', 'interrupted', 'failed']),
  /** The primary that runs pg_upgrade, and its term. The switch is only ever written in that term. */
  by: z.string(),
  term: z.int(),
  /** Why the upgrade was given up, or what was left undone. */
  note: z.string().optional(),
  switched: z
    .object({
      at: z.string(),
      /** The system identifier of the data that pg_upgrade made. */
      systemId: z.string(),
      /** The LSN of the old system's last checkpoint. A standby that has this checkpoint holds every commit. */
      checkpoint: lsn,
      history: z.array(timelineForkSchema),
      /** The standby that keeps its old data until the new version is open, even if it cannot copy meanwhile. */
      keeper: z.string().nullable(),
    })
    .optional(),
});

/** Which writes a record descends from. */
const lineageSchema = z.object({
  /** The record descends from every write up to this revision, whoever made the write. */
  floor: z.int(),
  /** The revision of each member's last write. */
  writers: z.record(z.string(), z.int()),
  /** The last write that said where commits go: it gave out a timeline, recorded a primary, or changed the quorum. */
  decided: z.object({ by: z.string(), revision: z.int() }).optional(),
});

const clusterRecordSchema = z.object({
  format: z.literal(1),
  /** Rises with every write but a renewal. */
  revision: z.int(),
  lineage: lineageSchema.optional(),
  /** Rises with every write by the leader. */
  renewals: z.int(),
  term: z.int(),
  /** The member that won this term. It takes no commit before it is the primary. */
  candidate: z.string().nullable(),
  /** The last member that was opened to clients. It stays during an election; null if there never was one. */
  primary: z.string().nullable(),
  /** The term in which `primary` was opened. It serves only while this is still the term. */
  primaryTerm: z.int(),
  /** Who should be the next primary, in a switchover or a forced failover. */
  successor: z.string().nullable(),
  /** Whether `successor` may win this term although commits may be lost. */
  forced: z.boolean(),
  /** Whether this record was pieced together from copies. The next election then needs every member. */
  rebuilt: z.boolean(),
  /** Members whose WAL may differ from the primary's under the same timeline numbers. They abstain until they have copied it. */
  mustCopy: z.array(z.string()).optional(),
  members: z.array(memberSchema),
  systemId: z.string().nullable(),
  /** The latest timelines that lead to the primary's, oldest first. */
  history: z.array(timelineForkSchema),
  /** The highest timeline ever given to a candidate, so that no two branches share a number. */
  lastTimeline: z.int(),
  /** Every acknowledged commit is on the primary, and on `k` of the members in `standbys`. */
  quorum: z.object({ standbys: z.array(z.string()), k: z.int() }),
  /** The primary's LSN when it last wrote this record. */
  position: lsn,
  /** The `failoverTimeout` that all members go by, since each learns of a new spec at its own time. */
  failoverTimeoutMs: z.int().optional(),
  /** Set while `failoverTimeoutMs` is longer than the spec's, because leaders kept missing it: by what factor, at most. */
  timeoutFactor: z.int().optional(),
  /** The systems that major upgrades have replaced, oldest first. Their data is stale, and not foreign. */
  formerSystemIds: z.array(z.string()).optional(),
  upgrade: upgradeSchema.optional(),
});

/** Stands in for a lost record while the members hand in the copies that their volumes hold. */
const lostRecordSchema = z.object({
  format: z.literal(1),
  lost: z.literal(true),
  members: z.array(memberSchema),
  /** The best informed copy that was handed in, with the highest revision, term and timeline of any of them. */
  newest: clusterRecordSchema.nullable(),
  /** Whether two of the copies each hold a decision that the other knows nothing of. */
  rivals: z.boolean().optional(),
  /** The database systems that the copies speak of. More than one, and nobody can tell which is ours. */
  systemIds: z.array(z.string()),
});

/**
 * The content of a Lease. The normal record comes first, since every heartbeat carries it and a failed match is slow.
 */
export const leaseContentSchema = z.union([clusterRecordSchema, lostRecordSchema]);

export type TimelineFork = z.output<typeof timelineForkSchema>;
export type Lineage = z.output<typeof lineageSchema>;
export type Member = z.output<typeof memberSchema>;
export type ClusterRecord = z.output<typeof clusterRecordSchema>;
export type Quorum = ClusterRecord['quorum'];
export type LostRecord = z.output<typeof lostRecordSchema>;
export type LeaseContent = ClusterRecord | LostRecord;

/** The record that permits a cluster to be created. The controller writes it once, before any PVC exists. */
export function buildInitialRecord(): ClusterRecord {
  return {
    format: 1,
    revision: 1,
    renewals: 0,
    term: 1,
    candidate: null,
    primary: null,
    primaryTerm: 0,
    successor: null,
    forced: false,
    rebuilt: false,
    members: [],
    systemId: null,
    history: [],
    lastTimeline: 1,
    quorum: { standbys: [], k: 0 },
    position: 0,
  };
}

export function buildLostRecord(): LostRecord {
  return { format: 1, lost: true, members: [], newest: null, systemIds: [] };
}

export function isLostRecord(content: LeaseContent): content is LostRecord {
  return 'lost' in content;
}

/**
 * Parses a Lease's record annotation. A missing or damaged record counts as lost.
 *
 * @throws if a newer Howdah wrote the record, since treating it as lost would overwrite it.
 */
export function parseLeaseContent(annotation: string | undefined): LeaseContent {
  return tryParseStored("The Lease's record", leaseContentSchema, annotation) ?? buildLostRecord();
}

export function formatMemberId(pod: string, volume: string): string {
  return `${pod}/${volume}`;
}

export function getMemberPod(member: string): string {
  return member.slice(0, member.indexOf('/'));
}

export function parsePodOrdinal(pod: string): number {
  return Number(pod.slice(pod.lastIndexOf('-') + 1));
}

/** The member that may take commits now, or null during an election. */
export function getServingPrimary(record: ClusterRecord): string | null {
  return record.primaryTerm === record.term ? record.primary : null;
}

/** How many pods must run, counted from ordinal 0, before scaling down may remove the rest. */
export function countPodsInUse(record: ClusterRecord): number {
  const ids = [...record.members.map((member) => member.id), ...record.quorum.standbys, record.primary];
  return Math.max(0, ...ids.map((id) => (id === null ? 0 : parsePodOrdinal(getMemberPod(id)) + 1)));
}
