import { z } from 'zod';

/** POSTed as JSON to `/command` on an agent's peer port, which answers with a `CommandResult` at once. */
export const commandSchema = z.discriminatedUnion('kind', [
  /** To the primary: hand over to that pod, or to the best standby. */
  z.object({ kind: z.literal('switchover'), to: z.string().optional() }),
  /** To any instance: become the primary, even if commits are lost. */
  z.object({ kind: z.literal('force') }),
  /** To any instance: stop PostgreSQL cleanly and start it again. A primary stays the primary. */
  z.object({ kind: z.literal('restart') }),
  /** To any instance but the primary: drop the data and copy the primary's. */
  z.object({ kind: z.literal('rebuild') }),
]);

export type Command = z.output<typeof commandSchema>;

export const commandResultSchema = z.object({ accepted: z.boolean(), message: z.string() });

export type CommandResult = z.output<typeof commandResultSchema>;
