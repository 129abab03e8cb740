import { z } from 'zod';
import { auditMethod } from '../v1/cluster/audit';

/** The agent's audit settings. With no address, audit records go to the agent's standard output. */
export const auditConfigSchema = z.object({ syslogAddress: z.string().optional() });

export type AuditConfig = z.output<typeof auditConfigSchema>;

export const auditReportSchema = z.object({
  method: auditMethod,
  statements: z.string(),
  /** Whether the image has pgaudit, and PostgreSQL must restart to load it. */
  awaitsRestart: z.boolean(),
  /** Why records do not reach the syslog receiver. */
  error: z.string().optional(),
  dropped: z.int(),
});

export type AuditReport = z.output<typeof auditReportSchema>;
