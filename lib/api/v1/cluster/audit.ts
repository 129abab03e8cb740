import { z } from 'zod';
import { hostAndPort, optional, section } from '../../schema/fields';

export const auditField = section(
  z.strictObject({
    enabled: z
      .boolean()
      .default(false)
      .describe('Whether to record logins, refusals, and statements that change data.'),
    logDestination: z.enum(['stdout', 'syslog']).default('stdout').describe('Where the audit log goes.'),
    syslogAddress: optional(hostAndPort, 'The host and TCP port of the syslog receiver.', "the platform's"),
  }),
  "The audit log: by pgaudit where the image has it, else by PostgreSQL's statement log.",
);

export const auditMethod = z.enum(['pgaudit', 'log_statement']);

export const auditStatusSchema = z
  .object({
    method: auditMethod.describe("What records statements on the primary: pgaudit, or PostgreSQL's own statement log."),
    statements: z.string().describe('Which statements are recorded: the value of pgaudit.log, or of log_statement.'),
    destination: z.string().describe('stdout, or the address of the syslog receiver.'),
    dropped: z.int().describe('The records that the running agents could not send, and wrote to stdout instead.'),
  })
  .partial()
  .describe('The audit log.');

export type AuditStatus = z.output<typeof auditStatusSchema>;

/** Splits `host:port`, and removes the brackets around an IPv6 address. */
export function splitAddress(address: string): { host: string; port: number } {
  const colon = address.lastIndexOf(':');
  return { host: address.slice(0, colon).replace(/^\[|\]$/g, ''), port: Number(address.slice(colon + 1)) };
}
