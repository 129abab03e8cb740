import { z } from 'zod';
import { type LeaseContent, leaseContentSchema, timelineForkSchema } from '../../../lib/api/wire/record';

/** One version of the Lease. Versions rise with every write, also from one Lease to its replacement. */
export interface StoredLease {
  uid: string;
  /** The Lease's `resourceVersion`. It may have more digits than a number holds. */
  version: string;
  content: LeaseContent;
}

/**
 * A version older than any real version of a Lease. It never replaces a known version, and a write based on it
 * conflicts.
 */
export const UNKNOWN_VERSION = '1';

const storedSchema = z.object({
  uid: z.string(),
  /** Older agents do not send this field. */
  resourceVersion: z.string().optional(),
  /** The `resourceVersion` as a number, which is all that older agents send and read. It is rounded above 2^53. */
  version: z.number(),
  content: leaseContentSchema,
});

/** The end of the last complete WAL record on a member's disk, and the timeline of that record. */
const positionSchema = z.object({ timeline: z.int(), lsn: z.int() });

/** With a promise, a member says that it confirms no more WAL for an earlier term, and how much WAL it has. */
const promiseSchema = z.object({
  kind: z.literal('promise'),
  /** Null if the member abstains, as when its volume is empty or in the middle of a copy or rewind. */
  position: positionSchema.nullable(),
  /** Whether the member's server is running as a standby, and so can be promoted at once. */
  warm: z.boolean(),
  /** Whether the member should lead only if no other can, as when it is about to leave or has just failed. */
  reluctant: z.boolean(),
  /** The last LSN that the member heard from the recorded primary. */
  heard: z.int(),
  /** How many times the member recently lost the leadership because it missed the timeout. */
  misses: z.int().optional(),
});

const heartbeatSchema = z.object({
  kind: z.literal('heartbeat'),
  /** The time on the leader's clock. Only the leader interprets it, when an answer returns it. */
  sentAt: z.number(),
  /** What the other members need to rejoin the leader. It is null until the leader has been promoted. */
  source: z
    .object({
      systemId: z.string(),
      history: z.array(timelineForkSchema),
      position: z.int(),
      /** The LSN of the oldest WAL that the leader still has. */
      oldest: z.int(),
      /** How far each streaming member has flushed and replayed. */
      progress: z.record(z.string(), z.object({ flushed: z.int(), replayed: z.int() })),
    })
    .nullable(),
});

const answerSchema = z.object({ kind: z.literal('answer'), sentAt: z.number() });

/**
 * A message between agents. It carries the record that its sender acted on, which gives the message its term and
 * informs members that cannot reach the API server. Messages may be lost, late or repeated.
 */
export const messageSchema = z.object({
  format: z.literal(1),
  from: z.string(),
  stored: storedSchema,
  body: z.discriminatedUnion('kind', [promiseSchema, heartbeatSchema, answerSchema]),
});

export type WalPosition = z.output<typeof positionSchema>;
export type ElectionPromise = z.output<typeof promiseSchema>;
export type Heartbeat = z.output<typeof heartbeatSchema>;
export type LeaderWal = NonNullable<Heartbeat['source']>;
type WireMessage = z.output<typeof messageSchema>;
export type Message = Omit<WireMessage, 'stored'> & { stored: StoredLease };

export function encodeMessage(message: Message): WireMessage {
  const { uid, version, content } = message.stored;
  return { ...message, stored: { uid, resourceVersion: version, version: Number(version), content } };
}

/**
 * A rounded version could look newer than it is, so it becomes `UNKNOWN_VERSION`. The message then counts only if it
 * belongs to the term that the receiver already knows.
 */
export function decodeMessage(message: WireMessage): Message {
  const { uid, resourceVersion, version, content } = message.stored;
  const exact = resourceVersion ?? (Number.isSafeInteger(version) ? String(version) : UNKNOWN_VERSION);
  return { ...message, stored: { uid, version: exact, content } };
}
