/** One log message of PostgreSQL. The field names are those of its `jsonlog` format, which versions before 15 lack. */
export interface ServerRecord {
  readonly error_severity: string;
  readonly message: string;
  readonly user?: string;
  readonly dbname?: string;
  readonly pid?: number;
  readonly remote_host?: string;
  readonly session_id?: string;
  readonly txid?: string;
  readonly state_code?: string;
  readonly detail?: string;
  readonly hint?: string;
  readonly internal_query?: string;
  readonly context?: string;
  readonly statement?: string;
  /**
   * The function in PostgreSQL's source that logged the message. A client can choose a message's text, but not this
   * name.
   */
  readonly func_name?: string;
  readonly application_name?: string;
  readonly backend_type?: string;
  /** The ID is kept as text, because it has 64 bits. */
  readonly query_id?: string;
}

/** Parses a row of `csvlog`. Versions 13 and 14 added columns at the end of the row. */
export function parseCsvRecord(row: readonly string[]): ServerRecord {
  const column = (index: number, nothing = ''): string | undefined =>
    row[index] === '' || row[index] === nothing ? undefined : row[index];
  return {
    error_severity: column(11) ?? 'LOG',
    message: column(13) ?? '',
    user: column(1),
    dbname: column(2),
    pid: Number(column(3)) || undefined,
    remote_host: column(4)?.replace(/:\d+$/, ''),
    session_id: column(5),
    txid: column(10, '0'),
    state_code: column(12, '00000'),
    detail: column(14),
    hint: column(15),
    internal_query: column(16),
    context: column(18),
    statement: column(19),
    func_name: column(21)?.split(',')[0],
    application_name: column(22),
    backend_type: column(23),
    query_id: column(25, '0'),
  };
}

const PLAIN_LINE = /^(?:\d{4}-[^[]{0,40}\[\d+\] )?([A-Z]+\d?): {2}(?:[0-9A-Z]{5}: )?(.*)$/;

/** Parses a line that the server writes before its log collector runs, or that a library prints. */
export function parsePlainRecord(line: string): ServerRecord | undefined {
  const [, label = line.startsWith('postgres: ') ? 'FATAL' : 'LOG', message = line] = PLAIN_LINE.exec(line) ?? [];
  if (label === 'LOCATION' || message.trim() === '') return undefined;
  return { error_severity: ['DETAIL', 'HINT', 'CONTEXT'].includes(label) ? 'LOG' : label, message };
}

export function getLogLevel({ error_severity: severity }: ServerRecord): 'info' | 'warn' | 'error' {
  if (severity === 'WARNING') return 'warn';
  return ['ERROR', 'FATAL', 'PANIC'].includes(severity) ? 'error' : 'info';
}
