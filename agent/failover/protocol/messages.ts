import { z } from 'zod';
import { type LeaseContent, leaseContentSchema, timelineForkSchema } from '../../../lib/api/wire/record';

/** One version of the Lease. Versions rise with every write, also from one Lease to its replacement. */
export interface StoredLease {
  uid: string;
  /** The Lease's `resourceVersion`. It may have more digits than a number holds. */
  version: string;
  content: LeaseContent;
}

/** Earlier than any real version of a Lease, so it replaces none, and a write that is based on it conflicts. */
export const UNKNOWN_VERSION = '1';

const storedSchema = z.object({
  uid: z.string(),
  /** Missing from the messages of earlier agents. */
  resourceVersion: z.string().optional(),
  /** The same as a number, which is all that earlier agents send and read. It is rounded above 2^53. */
  version: z.number(),
  content: leaseContentSchema,
});

/** The end of the last whole WAL record on a member's disk, and the timeline that record belongs to. */
const positionSchema = z.object({ timeline: z.int(), lsn: z.int() });

/** "I confirm nothing more for an earlier term, and this is what I hold." */
const promiseSchema = z.object({
  kind: z.literal('promise'),
  /** Null abstains: the volume is empty, or in mid-copy or mid-rewind. */
  position: positionSchema.nullable(),
  /** Whether its server runs as a standby, and so can be promoted at once. */
  warm: z.boolean(),
  /** Whether it would rather not lead: it is going away, or has just failed. */
  reluctant: z.boolean(),
  /** The last position that it heard from the recorded primary. */
  heard: z.int(),
  /** How often it has lately lost its office as the leader because it missed the timeout. */
  misses: z.int().optional(),
});

const heartbeatSchema = z.object({
  kind: z.literal('heartbeat'),
  /** By the leader's clock. Only the leader reads it, from the answer. */
  sentAt: z.number(),
  /** What followers need. Null until the leader has been promoted. */
  source: z
    .object({
      systemId: z.string(),
      history: z.array(timelineForkSchema),
      position: z.int(),
      /** Where the WAL that the leader still has begins. */
      oldest: z.int(),
      /** How far each streaming member has flushed and replayed. */
      progress: z.record(z.string(), z.object({ flushed: z.int(), replayed: z.int() })),
    })
    .nullable(),
});

const answerSchema = z.object({ kind: z.literal('answer'), sentAt: z.number() });

/**
 * Each message carries the record that its sender acted on. That gives the message its term, and keeps a member
 * informed that cannot reach the API server. Messages may be lost, late or repeated.
 */
export const messageSchema = z.object({
  format: z.literal(1),
  from: z.string(),
  stored: storedSchema,
  body: z.discriminatedUnion('kind', [promiseSchema, heartbeatSchema, answerSchema]),
});

export type Position = z.output<typeof positionSchema>;
export type ElectionPromise = z.output<typeof promiseSchema>;
export type Heartbeat = z.output<typeof heartbeatSchema>;
export type LeaderWal = NonNullable<Heartbeat['source']>;
type WireMessage = z.output<typeof messageSchema>;
export type Message = Omit<WireMessage, 'stored'> & { stored: StoredLease };

export function encodeMessage(message: Message): WireMessage {
  const { uid, version, content } = message.stored;
  return { ...message, stored: { uid, resourceVersion: version, version: Number(version), content } };
}

/** A rounded version could pass for a later one than it is. The message then counts only if its term is the known one. */
export function decodeMessage(message: WireMessage): Message {
  const { uid, resourceVersion, version, content } = message.stored;
  const exact = resourceVersion ?? (Number.isSafeInteger(version) ? String(version) : UNKNOWN_VERSION);
  return { ...message, stored: { uid, version: exact, content } };
}
