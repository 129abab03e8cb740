// The `yaml` package follows YAML 1.2, while Kubernetes' parser is older and more lenient. This file adapts the
// package's lexer, so that it splits a text as Kubernetes does.
import { CST, Lexer } from 'yaml';
import { formatCodePoint } from './encoding';
import { UnreadableFileError } from './limits';

/**
 * The private members of the package's lexer. The tests of Kubernetes' YAML dialect fail if a later version of the
 * package renames them.
 */
interface LexerState {
  /** The minimum indentation of a line that continues the current value. */
  indentNext: number;
  parseFlowCollection: () => Generator<string, unknown>;
  parseQuotedScalar: () => Generator<string, unknown>;
}

/** Creates a lexer that accepts lines of any indentation within brackets and quotes, as Kubernetes does. */
function createLenientLexer(): Lexer {
  const lexer = new Lexer();
  const state = lexer as unknown as LexerState;
  for (const step of ['parseFlowCollection', 'parseQuotedScalar'] as const) {
    const strict = state[step].bind(state);
    state[step] = function* () {
      const { indentNext } = state;
      state.indentNext = 0;
      const next = yield* strict();
      state.indentNext = indentNext;
      return next;
    };
  }
  return lexer;
}

/**
 * The characters that the lexer would read differently from Kubernetes. One is the `*` of an alias before a colon,
 * since YAML 1.2 makes the colon part of the alias's name. The other is a lone dash before a comma or a bracket, which
 * Kubernetes reads as ordinary text.
 */
const MISREAD_SIGNS = /\*(?=[\w-]+:(\s|$))|-(?=[,\]}])/g;

const MARKERS: readonly string[] = [CST.DOCUMENT, CST.FLOW_END, CST.SCALAR];

/**
 * Splits a text into lexemes as Kubernetes does. Their lengths add up to the text's length, so every offset stays
 * correct.
 */
export function* readLexemes(text: string): Generator<string> {
  let offset = 0;
  let isUnquoted = false;
  // The lexer is given a letter in place of each character in `MISREAD_SIGNS`. The lexemes are then cut from the real
  // text, at the positions that the lexer found.
  for (const seen of createLenientLexer().lex(text.replace(MISREAD_SIGNS, 'x'))) {
    if (MARKERS.includes(seen)) {
      isUnquoted = seen === CST.SCALAR;
      if (!isUnquoted) yield seen;
      continue;
    }
    const lexeme = text.slice(offset, offset + seen.length);
    const isQuoted = !isUnquoted && /^["']/.test(lexeme);
    if (!isQuoted) refuseLineSeparators(lexeme, offset);
    if (!isUnquoted && /^&.*[^\w-]/.test(lexeme)) {
      throw new UnreadableFileError(
        'Kubernetes takes only letters, digits, "-" and "_" in an anchor. Rename it.',
        offset,
      );
    }
    const isAlias = lexeme !== seen && /^\*[\w-]+$/.test(lexeme);
    if (isUnquoted && !isAlias) yield CST.SCALAR;
    if (isQuoted && lexeme.startsWith('"') && lexeme.includes("\\'")) yield* withoutEscapedApostrophes(lexeme);
    else yield lexeme;
    offset += seen.length;
    isUnquoted = false;
  }
}

/**
 * Replaces `\'`, which Kubernetes accepts in double quotes and YAML 1.2 does not. Spaces after the closing quote make
 * up for the removed backslashes, so that offsets stay correct.
 */
function withoutEscapedApostrophes(quoted: string): string[] {
  const plain = quoted.replace(/\\[\\']/g, (escape) => (escape === "\\'" ? "'" : escape));
  return plain === quoted ? [quoted] : [plain, ' '.repeat(quoted.length - plain.length)];
}

function refuseLineSeparators(lexeme: string, offset: number): void {
  const found = /[\x85\u2028\u2029](?=\S)/.exec(lexeme);
  if (!found) return;
  const fix = 'Remove it, or write it as an escape in double quotes.';
  throw new UnreadableFileError(
    `Kubernetes takes ${formatCodePoint(found[0])} for a line break. ${fix}`,
    offset + found.index,
  );
}
