import { MASK } from './mask-sql';
import type { ServerRecord } from './record';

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
