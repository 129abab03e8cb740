import { z } from 'zod';

/** A path on the agent's status port. The agent measures at each request, so an answer is never stale. */
export const LOAD_PATH = '/load';

const amount = z.number().nonnegative();

/** The load that clients put on one instance. */
export const instanceLoadSchema = z.object({
  format: z.literal(1),
  /**
   * The instance that answers, as `<namespace>/<pod>`. It is named since its address may have passed to another pod.
   */
  instance: z.string(),
  /** Left out while PostgreSQL takes no connections. */
  server: z
    .object({
      /** Counters and times can be compared only between answers that have the same `epoch`. */
      epoch: z.string(),
      /** When the load was measured, on the agent's monotonic clock. */
      atMs: amount,
      /** Connections that run a statement and have written nothing, averaged over half a second. */
      activeConnections: amount,
      /** A counter of the transactions that ended. */
      transactions: amount,
      /** A counter of the transactions that wrote. */
      writes: amount,
      /** How far replay is behind the primary. It is 0 on a primary, and left out while a standby does not know. */
      lagBytes: amount.optional(),
    })
    .optional(),
});

export type InstanceLoad = z.output<typeof instanceLoadSchema>;

/**
 * A path on the agent's status port. An agent that is cut off from the API server cannot write its report, so the
 * controller asks the agent here.
 */
export const API_CONTACT_PATH = '/api-contact';

export const apiContactSchema = z.object({
  format: z.literal(1),
  /**
   * The instance that answers, as `<namespace>/<pod>`. It is named since its address may have passed to another pod.
   */
  instance: z.string(),
  /** False once the agent's watch of the API server has been down for a while. */
  reachable: z.boolean(),
});

export type ApiContact = z.output<typeof apiContactSchema>;
