import { z } from 'zod';

/** On an agent's status port. It measures when it is asked, so an answer is never old. */
export const LOAD_PATH = '/load';

const amount = z.number().nonnegative();

/** What users ask of one instance. */
export const instanceLoadSchema = z.object({
  format: z.literal(1),
  /** `<namespace>/<pod>`, since an address may have passed to another pod. */
  instance: z.string(),
  /** Left out while PostgreSQL takes no connections. */
  server: z
    .object({
      /** Counters and times compare only between answers that have the same one. */
      epoch: z.string(),
      /** On the agent's monotonic clock. */
      atMs: amount,
      /** Connections that run a statement and have written nothing, averaged over half a second. */
      activeConnections: amount,
      /** A counter of the transactions that ended. */
      transactions: amount,
      /** A counter of those that wrote. */
      writes: amount,
      /** 0 on a primary. Left out while a standby does not know. */
      lagBytes: amount.optional(),
    })
    .optional(),
});

export type InstanceLoad = z.output<typeof instanceLoadSchema>;
