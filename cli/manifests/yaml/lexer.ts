// The `yaml` package keeps to YAML 1.2. Kubernetes' parser is older and more lenient, and this closes the gap.
import { CST, Lexer } from 'yaml';
import { formatCodePoint } from './encoding';
import { UnreadableFileError } from './limits';

/** What the package's lexer keeps private. The tests of the dialect fail if a later version renames it. */
interface LexerState {
  /** The least indentation of a line that goes on with the current value. */
  indentNext: number;
  parseFlowCollection: () => Generator<string, unknown>;
  parseQuotedScalar: () => Generator<string, unknown>;
}

/** Within brackets and quotes, Kubernetes takes lines of any indentation. */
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
 * The signs that start ordinary text for Kubernetes, as far as the lexer is concerned: an alias before a colon, which
 * YAML 1.2 takes into its name, and a lone dash before a comma or a bracket.
 */
const MISREAD_SIGNS = /\*(?=[\w-]+:(\s|$))|-(?=[,\]}])/g;

const MARKERS: readonly string[] = [CST.DOCUMENT, CST.FLOW_END, CST.SCALAR];

/** The lexemes of a text, as Kubernetes divides it. Together they have the text's length, so every offset holds. */
export function* readLexemes(text: string): Generator<string> {
  let offset = 0;
  let isUnquoted = false;
  // The lexer sees a letter for each of those signs. What it finds is then cut from the real text.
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

/** Spaces after the closing quote make up for the backslashes. */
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
