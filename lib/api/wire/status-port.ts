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

/** On the status port. An agent that is cut off from the API server cannot write its report, so the controller asks. */
export const API_CONTACT_PATH = '/api-contact';

export const apiContactSchema = z.object({
  format: z.literal(1),
  /** `<namespace>/<pod>`, since another pod may have taken over the address. */
  instance: z.string(),
  /** False once its watch of the API server has been down for a while. */
  reachable: z.boolean(),
});

export type ApiContact = z.output<typeof apiContactSchema>;
