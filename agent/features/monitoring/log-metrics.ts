import type { Families } from '../../runtime/metrics';
import type { AuditTrail } from '../audit/audit-trail';

export type AuditSource = Pick<AuditTrail, 'tally' | 'delivering'>;

/** @param audit is left out while no audit log is kept. */
export function logMetrics(droppedLines: number, audit: AuditSource | undefined): Families {
  return {
    log_dropped_lines_total: ['Lines that standard output did not take in time.', droppedLines],
    audit_records_total: ['Audit records that this agent has made.', audit?.tally.records],
    audit_undelivered_records_total: ['Those that went to standard output in place of syslog.', audit?.tally.dropped],
    audit_delivering: ['0 while the syslog receiver takes no records, else 1.', audit?.delivering],
  };
}

/** @param unconfirmed is left out until the agent has a server. */
export function commitMetrics(unconfirmed: number | undefined): Families {
  return {
    commits_unconfirmed_total: ['Commits that succeeded after their wait for a standby was cancelled.', unconfirmed],
  };
}
