import {
  Composer,
  CST,
  type Document,
  type ErrorCode,
  isCollection,
  isScalar,
  Parser,
  type Range,
  visit,
  type YAMLError,
} from 'yaml';
import { readLexemes } from './lexer';
import { LIMITS, TOO_DEEP, TOO_MANY_TOKENS, UnreadableFileError } from './limits';

/** Parses the documents of a YAML or JSON text, and leaves their scalars as text. */
export function* parseDocuments(text: string): Generator<Document.Parsed> {
  refuseTooManyTokens(text);
  // `uniqueKeys` is off, since the package's search for duplicate keys is quadratic. `ValueReader` finds them instead.
  const composer = new Composer({ schema: 'failsafe', uniqueKeys: false, strict: false, resolveKnownTags: false });
  keepFirstErrors(composer);
  let ended = false;
  for (const document of composer.compose(readTokens(text), true, text.length)) {
    if (ended && !document.directives.docStart) {
      throw new UnreadableFileError(
        'Kubernetes drops what follows "...". Put "---" before this line.',
        document.range[0],
      );
    }
    ended = document.directives.docEnd;
    yield document;
  }
}

/** The private members of the package's composer. */
interface ComposerState {
  readonly errors: readonly YAMLError[];
  onError: (source: unknown, code: ErrorCode, message: string, isWarning?: boolean) => void;
}

/**
 * Keeps only the first error of each document, since the others mostly follow from the first. Each error costs a stack
 * trace, and one string can cause millions of errors.
 */
function keepFirstErrors(composer: Composer): void {
  const state = composer as unknown as ComposerState;
  const record = state.onError;
  state.onError = (source, code, message, isWarning) => {
    // Kubernetes needs no space before a comment that follows a comma.
    const isTolerated = isWarning || message.startsWith('Comments must be separated');
    if (!isTolerated && state.errors.length === 0) record(source, code, message);
  };
}

/** Counts the tokens before parsing, since counting is many times cheaper than parsing. */
function refuseTooManyTokens(text: string): void {
  if (text.length < LIMITS.tokens / 2) return;
  const lexemes = readLexemes(text);
  for (let count = 0; !lexemes.next().done; count++) {
    if (count >= LIMITS.tokens) throw new UnreadableFileError(TOO_MANY_TOKENS);
  }
}

/** Drives the parser by hand, so that it stops at the depth limit before anything recurses. */
function* readTokens(text: string): Generator<CST.Token> {
  const parser = new Parser();
  const isJson = /^\s*\{/.test(text);
  let previous: CST.Token | undefined;
  for (const lexeme of readLexemes(text)) {
    // JSON objects may follow each other with no separator, as jq prints them. Each then starts a new document.
    if (isJson && lexeme === '{' && hasClosedRoot(parser)) {
      yield* parser.end();
      yield* parser.next(CST.DOCUMENT);
    }
    for (const token of parser.next(lexeme)) {
      if (token.type === 'directive') {
        throw new UnreadableFileError('Kubernetes takes no YAML directive. Remove this line.', token.offset);
      }
      // Each stray character is an error token of its own, so only the first of a run is passed on.
      if (token.type !== 'error' || previous?.type !== 'error') yield token;
      previous = token;
    }
    // The 2 allows for the document and a scalar, which are on the stack too.
    if (parser.stack.length > LIMITS.depth + 2) throw new UnreadableFileError(TOO_DEEP, parser.offset - lexeme.length);
  }
  yield* parser.end();
}

function hasClosedRoot({ stack: [document, root] }: Parser): boolean {
  if (root) return root.type === 'flow-collection' && root.end.length > 0;
  return document?.type === 'document' && document.value !== undefined;
}

const CAUSES: [RegExp, string][] = [
  [/^(<{7}|={7}|>{7})/, 'This line is left from a merge conflict. Resolve it.'],
  [/\{\{/, 'This line looks like a template. Check what it renders to instead.'],
  [/^ *\t/, 'This line is indented with a tab. Use spaces.'],
  [/^ *\u00A0|[:-]\u00A0/, 'This line has a no-break space, as text from a web page does. Use plain spaces.'],
  [/^ *```/, 'This line is a code fence of Markdown. Remove it.'],
  [/^ *\/[/*]/, 'This line is a comment as JavaScript writes them. JSON has none, and those of YAML start with "#".'],
  [/[:-] +\*[ /]/, 'A value that starts with "*" is read as an alias. Put it in quotes.'],
  [/^ *(- +)?\w+:[^\s/:][^:]*$/, 'This line has no space after its colon. Add one.'],
];

interface SyntaxProblem {
  readonly offset: number;
  readonly message: string;
}

/**
 * Returns a document's first error. If the line shows a common mistake, the message names that mistake, since the
 * parser's own message describes only its effect.
 */
export function findSyntaxProblem(document: Document.Parsed, text: string): SyntaxProblem | undefined {
  const [error] = document.errors;
  if (!error) return undefined;
  const [offset] = error.pos;
  const start = text.lastIndexOf('\n', offset - 1) + 1;
  const end = text.indexOf('\n', offset);
  const line = text.slice(start, end < 0 ? undefined : end);
  const cause = CAUSES.find(([pattern]) => pattern.test(line))?.[1];
  if (cause) return { offset, message: cause };
  const message = `This is not valid YAML or JSON: ${error.message.slice(0, 200)}. Check its indentation, quotes and colons.`;
  const unclosed =
    error.code === 'BAD_DQ_ESCAPE' ? undefined : findUnclosed(document, text, start, start + line.length);
  return unclosed ?? { offset, message };
}

/**
 * Finds a quote or a bracket that is not closed. Its value runs on, so the parser reports an error only on a later
 * line.
 */
function findUnclosed(
  document: Document.Parsed,
  text: string,
  lineStart: number,
  lineEnd: number,
): SyntaxProblem | undefined {
  let found: SyntaxProblem | undefined;
  visit(document, {
    Value: (_, node) => {
      const [offset = 0, end = 0] = node.range ?? [];
      const source = text.slice(offset, end);
      const isQuoted = isScalar(node) && node.type?.startsWith('QUOTE');
      if (end < lineStart || offset > lineEnd) return visit.SKIP;
      const runsOn = isQuoted
        ? source.includes('\n')
        : isCollection(node) && node.flow && /^[[{]/.test(source) && !/[\]}]$/.test(source);
      if (!runsOn) return undefined;
      found = {
        offset,
        message: `This ${isQuoted ? 'quote' : 'bracket'} is not closed where its value ends. Close it.`,
      };
      return isQuoted ? visit.BREAK : undefined;
    },
  });
  return found;
}

/**
 * Refuses a .json file that is valid only as YAML. Argo CD reads such a file strictly as JSON, which has no trailing
 * commas or unquoted words.
 */
export function refuseLooseJson(text: string, [start, end]: Range): void {
  try {
    JSON.parse(text.slice(start, end));
  } catch (error) {
    const offset = start + Number(/at position (\d+)/.exec(String(error))?.[1] ?? 0);
    const fix = 'Look for a comma after the last item, a comment or missing double quotes, or name the file .yaml.';
    throw new UnreadableFileError(`This is not valid JSON. ${fix}`, offset);
  }
}
