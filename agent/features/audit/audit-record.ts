import type { AuditReport } from '../../../lib/api/wire/audit';
import { splitRow } from '../../postgres/logs/csv';
import type { ServerRecord } from '../../postgres/logs/record';
import { redact, splitStatement } from '../../postgres/logs/redact';

type Session = Pick<ServerRecord, 'user' | 'dbname' | 'remote_host' | 'application_name' | 'session_id' | 'txid'>;

export interface AuditRecord extends Session {
  readonly event: 'statement' | 'login' | 'refusal';
  readonly statement?: string;
  /** These four are pgaudit's. */
  readonly class?: string;
  readonly command?: string;
  readonly object_type?: string;
  readonly object_name?: string;
  /** These two say why something was refused. */
  readonly state_code?: string;
  readonly reason?: string;
}

const STATEMENT_LOGGERS = ['exec_simple_query', 'exec_execute_message'];
/** Where a stored program reports an error whose code and text are its author's. */
const RAISED = /^(exec_stmt_raise|PLy|plperl|pltcl)/;

/** Whether pgaudit wrote it, and not a client that imitates its text with RAISE LOG. */
export function isFromPgaudit({ func_name, message }: ServerRecord): boolean {
  return func_name === 'log_audit_event' && message.startsWith('AUDIT: ');
}

/** What an unredacted record of the server means for the audit log, if anything. The result holds no password. */
export function auditRecordOf(record: ServerRecord, method: AuditReport['method']): AuditRecord | undefined {
  const { user, dbname, remote_host, application_name, session_id, txid, message, state_code, func_name = '' } = record;
  const session = { user, dbname, remote_host, application_name, session_id, txid };
  const redacted = (statement: string | undefined): string | undefined =>
    redact({ ...record, message: '', statement }).statement;

  if (isFromPgaudit(record)) {
    const [, , , kind, command, object_type, object_name, statement] = splitRow(message).map(
      (part) => part || undefined,
    );
    return {
      event: 'statement',
      ...session,
      class: kind,
      command,
      object_type,
      object_name,
      statement: redacted(statement),
    };
  }
  if (method === 'log_statement' && STATEMENT_LOGGERS.includes(func_name) && /^(statement:|execute) /.test(message)) {
    return { event: 'statement', ...session, statement: redacted(splitStatement(message)?.[1]) };
  }
  if (func_name === 'PerformAuthentication' && message.includes('connection authorized: ')) {
    // The session has not taken its name yet.
    const name = / application_name=(.*?)(?: SSL enabled \(.*)?$/.exec(message)?.[1];
    return { event: 'login', ...session, application_name: name };
  }
  if (/^(28|42501)/.test(state_code ?? '') && !RAISED.test(func_name)) {
    const { message: reason, statement } = redact(record);
    return { event: 'refusal', ...session, state_code, reason, statement };
  }
  return undefined;
}

/** The agent's own sessions, which come through the pod's socket and run no statement of a person's. */
const isOwnLogin = ({ event, remote_host, application_name }: AuditRecord): boolean =>
  event === 'login' && remote_host === '[local]' && application_name === 'howdah-agent';

/** Passes on what a record of the server means for the audit log. Returns whether it belongs in no other log. */
export function divertAuditRecord(
  record: ServerRecord,
  method: AuditReport['method'],
  onAudit: ((record: AuditRecord) => void) | undefined,
): boolean {
  const audited = onAudit || isFromPgaudit(record) ? auditRecordOf(record, method) : undefined;
  if (audited && !isOwnLogin(audited)) onAudit?.(audited);
  return audited !== undefined && audited.event !== 'refusal';
}
