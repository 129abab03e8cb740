import { z } from 'zod';

/**
 * A command for an agent. It is POSTed as JSON to `/command` on the peer port, and the agent answers at once with a
 * `CommandResult`.
 */
export const commandSchema = z.discriminatedUnion('kind', [
  /** Sent to the primary: switch over to the pod `to`, or else to the best standby. */
  z.object({ kind: z.literal('switchover'), to: z.string().optional() }),
  /** Sent to any instance: become the primary, even if commits are lost. */
  z.object({ kind: z.literal('force') }),
  /** Sent to any instance: stop PostgreSQL cleanly and start it again. A primary stays the primary. */
  z.object({ kind: z.literal('restart') }),
  /** Sent to any instance but the primary: delete the data, and copy the primary's data. */
  z.object({ kind: z.literal('rebuild') }),
]);

export type Command = z.output<typeof commandSchema>;

export const commandResultSchema = z.object({ accepted: z.boolean(), message: z.string() });

export type CommandResult = z.output<typeof commandResultSchema>;
