import { MASK, maskSql } from './mask-sql';
import type { ServerRecord } from './record';

/** What a text that holds a password also holds. */
const SENSITIVE =
  /pass(word|wd|phrase)|\bpwd\b|secret|crypt|identified\s+by|SCRAM-SHA-256\$|postgres(ql)?:\/\/|:\/\/[^\s/@]{1,512}@/i;

/** How PostgreSQL introduces a statement in a message. */
const STATEMENT_PREFIX = /^(?:duration: [\d.]+ ms +)?(?:statement|prepare|(?:execute|parse|bind) [^:]*): /;

const SYNTAX_ERROR = '42601';

/** A shorter string is no password, and replacing it would garble the message. */
const MIN_SECRET_LENGTH = 4;
/** Bounds the work for a statement with thousands of strings. */
const MAX_SECRETS = 64;

/** Splits `statement: select 1` and its kin. */
export function splitStatement(message: string): [prefix: string, sql: string] | undefined {
  const prefix = STATEMENT_PREFIX.exec(message)?.[0];
  return prefix === undefined ? undefined : [prefix, message.slice(prefix.length)];
}

/** The record with no password in it. One that says nothing of passwords only loses the values that were sent or stored. */
export function redact(given: ServerRecord): ServerRecord {
  const record = maskValues(given);
  const { message, detail, hint, context, statement, internal_query } = record;
  if (![message, detail, hint, context, statement, internal_query].some((text) => text && SENSITIVE.test(text))) {
    return record;
  }
  const [prefix, inMessage] = splitStatement(message) ?? [];
  const sources = [statement, internal_query, inMessage];
  const masked = sources.map((sql) => (sql === undefined ? undefined : maskSql(sql)));
  // A stray quote ends a string too early, and the rest of the password would pass for SQL.
  const shown = masked.map((sql) =>
    record.state_code === SYNTAX_ERROR ? sql?.text.replace(/'[^]*/, `'${MASK}`) : sql?.text,
  );
  const known = {
    source: sources.join('\n').toLowerCase(),
    shown: shown.join('\n').toLowerCase(),
    hidden: masked.flatMap((sql) => sql?.hidden ?? []).filter(({ length }) => length >= MIN_SECRET_LENGTH),
  };
  const maskProse = (text: string | undefined): string | undefined => text && maskEchoes(text, known);
  return {
    ...record,
    statement: shown[0],
    internal_query: shown[1],
    message: shown[2] ? `${prefix}${shown[2]}` : maskEchoes(message, known),
    detail: maskProse(detail),
    hint: maskProse(hint),
    context: maskProse(context),
  };
}

/** For what a program prints, where statements are not set apart from the rest. */
export function redactText(text: string): string {
  if (!SENSITIVE.test(text)) return text;
  return text
    .replace(/(?<!\w)'[^]*|(?<=\b[Ee]|password)'[^]*|(?<!\w)\$\w*\$[^]*/i, MASK)
    .replace(/(password\s*=|SCRAM-SHA-256\$)[^]*/i, `$1${MASK}`)
    .replace(/(:\/\/[^\s:/@]{0,512}:)\S*/g, `$1${MASK}`);
}

interface MaskedStatements {
  readonly source: string;
  readonly shown: string;
  readonly hidden: readonly string[];
}

/** An error quotes the part of its statement that is at fault. */
function maskEchoes(text: string, { source, shown, hidden }: MaskedStatements): string {
  if (hidden.length > MAX_SECRETS) return text.replace(/["'(:][^]*/, ` ${MASK}`);
  const unquoted = text
    .replace(/(at or near ")([^]*)/, (whole, start: string, rest: string) =>
      shown.includes(rest.replace(/"( at character \d+)?$/, '').toLowerCase()) ? whole : `${start}${MASK}"`,
    )
    .replace(/"([^"]+)"/g, (whole, part: string) =>
      source.includes(part.toLowerCase()) && !shown.includes(part.toLowerCase()) ? `"${MASK}"` : whole,
    );
  const longestFirst = [...hidden].sort((a, b) => b.length - a.length);
  return longestFirst.reduce((rest, secret) => rest.replaceAll(secret, MASK), redactText(unquoted));
}

/** The values bound to a statement. */
const BOUND_VALUES = /\b([Pp]arameters: \$1|parameter \$\d+) = [^]*/;

/** The row or key that a constraint refuses. A value may hold any character, so only known endings are kept. */
const REJECTED_ROW =
  /(^Key \(.*?\)=\(|row contains \()[^]*?(\)(?: already exists| is duplicated| is (?:not present in|still referenced from) table "\w+")?\.)?$/;

/** A data exception gives the value at fault in quotes, or after a colon. */
const INVALID_VALUE = /(?:(?<=: )|")[^]*?( is out of range for type [a-z ]+)?$/;

/** The input that was being read. */
const INPUT_LINE = /^((?:JSON data|COPY .*?), line \d+(?:, column .*?)?: )[^]*/m;

const DATA_EXCEPTION = '22';

/**
 * The record without the values that a client has sent apart from its statement, of which nothing tells whether one is
 * a password. Nor does the statement tell whether it had any: a deferred constraint fails at `commit`.
 */
export function maskValues(record: ServerRecord): ServerRecord {
  const { state_code, user, statement, message, detail, context } = record;
  // The server's complaints of its own settings are of that class too, and must stay readable.
  const quotesValue = state_code?.startsWith(DATA_EXCEPTION) && (user ?? statement) !== undefined;
  const maskInvalidValue = (text: string): string => (quotesValue ? text.replace(INVALID_VALUE, `${MASK}$1`) : text);
  const maskBoundValues = (text: string): string => text.replace(BOUND_VALUES, `$1 = ${MASK}`);
  return {
    ...record,
    message: maskInvalidValue(message),
    detail: detail && maskInvalidValue(maskBoundValues(detail).replace(REJECTED_ROW, `$1${MASK}$2`)),
    context: context && maskBoundValues(context).replace(INPUT_LINE, `$1${MASK}`),
  };
}
