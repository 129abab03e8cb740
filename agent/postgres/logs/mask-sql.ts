export const MASK = '[redacted]';

export interface MaskedSql {
  readonly text: string;
  /** The strings and comments that were removed. */
  readonly hidden: readonly string[];
}

const WORD = /[\w\u0080-\uffff][\w$\u0080-\uffff]*/y;
const DOLLAR_TAG = /\$(?:[A-Za-z_\u0080-\uffff][\w\u0080-\uffff]*)?\$/y;
const QUOTED_NAME = /"[^"]*"?/y;
const LINE_COMMENT = /--[^\n\r]*/y;
const SPACE = /\s+/y;
const STANDARD_STRING = /'(?:[^']|'')*'?/y;
/** Matches an `E'...'` string. A quoted part on the next line continues the string, and has the same escapes. */
const ESCAPE_STRING = /'(?:[^'\\]|''|\\[^]?|'\s+')*'?/y;
/** Matches a password in the wrong quotes or in none. Such a statement is an error, and so gets logged. */
const BARE_PASSWORD = /(?!null\b|[eu]&?')(?:"[^"]*"?|[^\s;'$=,)]|\$(?!\w*\$))[^\s;]*/iy;

/** After these words, text in dollar quotes is code and not a string. */
const WORDS_BEFORE_CODE = new Set(['do', 'as', 'plpgsql']);
const ROLE_WORDS = new Set(['role', 'user', 'group']);
const MAX_DEPTH = 4;

/**
 * Takes every string and comment out of SQL, since a password may be any of them: `format('PASSWORD %L', 'x')`. Keywords
 * and names stay, so the statement still shows what was done. The SQL may be invalid, or cut off.
 */
export function maskSql(sql: string, depth = 0): MaskedSql {
  const hidden: string[] = [];
  let text = '';
  let at = 0;
  let previous = '';
  let aboutRole = false;
  const match = (pattern: RegExp): string | undefined => {
    pattern.lastIndex = at;
    return pattern.exec(sql)?.[0];
  };
  const emit = (source: string, shown = source): void => {
    text += shown;
    at += source.length;
  };
  const hide = (source: string, shown: string, secret = source): void => {
    hidden.push(secret);
    emit(source, shown);
  };

  while (at < sql.length) {
    const blank = match(SPACE);
    const comment = match(LINE_COMMENT) ?? readBlockComment(sql, at);
    if (blank !== undefined) emit(blank);
    else if (comment !== undefined) hide(comment, `/* ${MASK} */`);
    if ((blank ?? comment) !== undefined) continue;

    const bare = aboutRole && (previous === 'password' || previous === 'by') ? match(BARE_PASSWORD) : undefined;
    const tag = match(DOLLAR_TAG);
    let word = '';
    if (bare !== undefined) {
      hide(bare, MASK, bare.replaceAll('"', ''));
    } else if (sql[at] === "'") {
      const source = readStringLiteral(sql, at, previous === 'e' && /e/i.test(sql.charAt(at - 1)));
      hide(source, `'${MASK}'`, source.replace(/^'|'$/g, '').replaceAll("''", "'"));
    } else if (tag !== undefined) {
      const end = sql.indexOf(tag, at + tag.length);
      const body = sql.slice(at + tag.length, end < 0 ? undefined : end);
      const isCode = WORDS_BEFORE_CODE.has(previous) && depth < MAX_DEPTH;
      const inner = isCode ? maskSql(body, depth + 1) : { text: MASK, hidden: [body] };
      hidden.push(...inner.hidden);
      emit(tag + body + tag, tag + inner.text + tag);
    } else {
      const token = match(WORD) ?? match(QUOTED_NAME) ?? sql.charAt(at);
      emit(token);
      word = token.toLowerCase();
      aboutRole = ROLE_WORDS.has(word) || (aboutRole && word !== ';' && word !== 'select');
      if (word === 'by' && previous !== 'identified') word = '';
    }
    previous = word;
  }
  return { text, hidden };
}

function readStringLiteral(sql: string, at: number, escapes: boolean): string {
  const pattern = escapes ? ESCAPE_STRING : STANDARD_STRING;
  pattern.lastIndex = at;
  const source = pattern.exec(sql)?.[0] ?? sql.slice(at);
  // With standard_conforming_strings off, the string continues after `\'`, and the log does not show that setting.
  return !escapes && source.includes("\\'") ? sql.slice(at) : source;
}

/** Returns the block comment that starts at `at`, if there is one. Block comments nest in PostgreSQL. */
function readBlockComment(sql: string, at: number): string | undefined {
  if (!sql.startsWith('/*', at)) return undefined;
  const marks = /\/\*|\*\//g;
  marks.lastIndex = at;
  for (let depth = 0, mark = marks.exec(sql); mark; mark = marks.exec(sql)) {
    depth += mark[0] === '/*' ? 1 : -1;
    if (depth === 0) return sql.slice(at, marks.lastIndex);
  }
  return sql.slice(at);
}
