import { mkdirSync } from 'node:fs';
import path from 'node:path';
import type { Readable } from 'node:stream';
import { type AuditRecord, auditRecordOf, isFromPgaudit } from '../../features/audit/audit-record';
import { readLines } from '../../runtime/lines';
import { type Log, unfilteredLog } from '../../runtime/log';
import { CsvReader } from './csv';
import { LOG_FILES, type LogParameters } from './parameters';
import { readPipe } from './pipe';
import { levelOf, recordOfLine, recordOfRow, type ServerRecord } from './record';
import { redact } from './redact';

const NO_NEWS = new RegExp(
  [
    // What a server says once a second while it has no upstream, or is starting.
    'definition of service "leader" not found',
    '^the database system is (starting up|not yet|not accepting)',
    // The agent archives, so the server has no command for it, and would say so at every segment.
    '^"?archive_mode"? enabled, yet',
    '^(redirecting|ending|Future) log output ',
  ].join('|'),
);

/** The agent's own sessions, which come through the pod's socket and run no statement of a person's. */
const isOwnLogin = ({ event, remote_host, application_name }: AuditRecord): boolean =>
  event === 'login' && remote_host === '[local]' && application_name === 'howdah-agent';

/** Turns all that PostgreSQL logs into lines of JSON with no password in them, and picks out the audit records. */
export class ServerOutput {
  /** Set while an audit log is kept. */
  audit: ((record: AuditRecord) => void) | undefined;
  /** Also gets what was logged, to look for signs of a failing disk. */
  observer: ((record: ServerRecord) => void) | undefined;
  private listening = false;
  private readonly log: Log;

  /** @param onRecord gets what was logged. */
  constructor(
    private readonly parameters: LogParameters,
    log: Log,
    private readonly onRecord: (record: ServerRecord) => void,
  ) {
    this.log = unfilteredLog(log);
  }

  /** Before a server starts, since it would else make ordinary files, and fill the pod's memory with them. */
  listen(): void {
    if (this.listening) return;
    const { folder } = this.parameters;
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    readPipe(path.join(folder, LOG_FILES.stray), (stream) => this.readPlain(stream));
    readPipe(path.join(folder, LOG_FILES.records), (stream) => {
      const reader = new CsvReader((row) => this.take(recordOfRow(row)));
      stream.setEncoding('utf8').on('data', (text: string) => reader.write(text));
    });
    this.listening = true;
  }

  readPlain(stream: Readable): void {
    readLines(stream, (line) => {
      const record = recordOfLine(line);
      if (record) this.take(record);
    });
  }

  private take(raw: ServerRecord): void {
    const audited = this.audit || isFromPgaudit(raw) ? auditRecordOf(raw, this.parameters.method) : undefined;
    if (audited && !isOwnLogin(audited)) this.audit?.(audited);
    if (audited ? audited.event !== 'refusal' : NO_NEWS.test(raw.message)) return;
    const record = redact(raw);
    const { message, ...fields } = record;
    this.log[levelOf(record)]({ logger: 'postgres', ...fields }, '%s', message);
    this.onRecord(record);
    this.observer?.(record);
  }
}
