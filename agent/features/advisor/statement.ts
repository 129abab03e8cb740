import { type Node, parseSync, type RangeVar, scanSync, type ScanToken } from 'libpg-query';
import { asNode, findAll, getNameParts } from './parse-tree';

export interface Write {
  readonly schema?: string;
  readonly table: string;
  /** The columns that an update sets. It is left out for a write that adds rows. */
  readonly columns?: readonly string[];
}

/** A statement from pg_stat_statements, rewritten so that PREPARE accepts it. */
export interface Statement {
  /** The SQL to prepare. It is left out for a statement that has no plan, such as COPY. */
  readonly sql?: string;
  /** For each parameter, whether its position suggests a number. */
  readonly numeric: readonly boolean[];
  /** The tables, functions, types and operators that the statement names without a schema. */
  readonly unqualified: readonly string[];
  readonly writes: readonly Write[];
  /** The shortened text without literals or comments, which is safe to show to users. */
  readonly displayText: string;
}

const PLANNABLE_KINDS = ['SelectStmt', 'InsertStmt', 'UpdateStmt', 'DeleteStmt', 'MergeStmt'];
const MAX_DISPLAY_LENGTH = 160;
const ARITHMETIC = ['+', '-', '*', '/', '%'];
const NUMERIC_FUNCTIONS = ['sum', 'avg', 'count', 'generate_series'];
const INTERVAL_FIELD = /^(year|month|day|hour|minute|second|to)$/i;
/** The types that can stand before a literal, and whose names are keywords. */
const TYPE_KEYWORD = /^(interval|timestamp|time|text|numeric|decimal|int|integer|bigint|smallint|real|boolean|json)$/i;

/**
 * Parses a text from pg_stat_statements. Returns `undefined` unless it is exactly one statement that PostgreSQL's
 * parser accepts.
 *
 * @param rowsPerCall replaces a parameter of the outermost LIMIT, for which a generic plan would assume a tenth of all
 * rows.
 */
export function parseStatement(text: string, rowsPerCall: number): Statement | undefined {
  try {
    const words = repairParameters(stripPrepare(scanSync(text).tokens.filter(isCode)));
    const draft = words.join(' ');
    const [first, ...more] = parseSync(draft).stmts ?? [];
    const tree = first?.stmt;
    if (!tree || more.length > 0) return undefined;
    const common = { writes: listWrites(tree), displayText: formatForDisplay(text) };
    const select = asNode('SelectStmt', tree);
    if (!PLANNABLE_KINDS.some((kind) => kind in tree) || select?.intoClause)
      return { ...common, numeric: [], unqualified: [] };

    const limit = asNode('ParamRef', select?.limitCount)?.location;
    const numbers = findNumericParameters(tree);
    const parameters: string[] = [];
    // PREPARE refuses a gap in the numbers.
    const renumbered = scanSync(draft).tokens.map(({ text: word, tokenName, start }) => {
      if (tokenName !== 'PARAM') return word;
      if (start === limit) return String(Math.max(1, Math.ceil(rowsPerCall)));
      return `$${parameters.includes(word) ? parameters.indexOf(word) + 1 : parameters.push(word)}`;
    });
    return {
      ...common,
      sql: renumbered.join(' '),
      numeric: parameters.map((word) => numbers.has(Number(word.slice(1)))),
      unqualified: listUnqualifiedNames(tree),
    };
  } catch {
    // The error is discarded, since the parser's message quotes the text, which may hold literals.
    return undefined;
  }
}

function isCode({ tokenName }: ScanToken): boolean {
  return !tokenName.endsWith('_COMMENT');
}

/**
 * Strips `PREPARE ... AS` and a final semicolon. A statement that EXECUTE runs is recorded with the text of its
 * PREPARE.
 */
function stripPrepare(tokens: ScanToken[]): ScanToken[] {
  const matchWord = (word: string) => (token: ScanToken | undefined) => token?.text.toLowerCase() === word;
  const body = matchWord('prepare')(tokens[0]) ? tokens.slice(tokens.findIndex(matchWord('as')) + 1) : tokens;
  return matchWord(';')(body.at(-1)) ? body.slice(0, -1) : body;
}

/**
 * Makes the text valid SQL again. pg_stat_statements puts parameters even where the grammar accepts only literals, as
 * in `interval $1` and `extract($1 from ...)`.
 */
function repairParameters(tokens: readonly ScanToken[]): string[] {
  const words: string[] = [];
  for (let position = 0; position < tokens.length; position += 1) {
    const word = (offset: number): string => tokens[position + offset]?.text.toLowerCase() ?? '';
    const { text = '', tokenName } = tokens[position] ?? {};
    if (tokenName !== 'PARAM') words.push(text);
    else if (word(-2) === 'extract' && word(-1) === '(') words.push('epoch');
    else {
      const type = words.splice(words.length - countTypeTokens(tokens, position, word)).join(' ');
      words.push(type ? `cast(${text} as ${type})` : text);
      while (/^interval$/i.test(type) && INTERVAL_FIELD.test(word(1))) position += 1;
    }
  }
  return words;
}

/** How many of the tokens before a parameter name its type. */
function countTypeTokens(tokens: readonly ScanToken[], position: number, word: (offset: number) => string): number {
  if (word(-1) === 'zone') return /^with(out)?$/.test(word(-3)) ? 4 : 0;
  if (word(-1) === 'precision') return 2;
  if (tokens[position - 1]?.tokenName === 'IDENT') return word(-2) === '.' ? 3 : 1;
  return TYPE_KEYWORD.test(word(-1)) ? 1 : 0;
}

function findNumericParameters(tree: Node): Set<number | undefined> {
  const operands = findAll('A_Expr', tree)
    .filter(({ name }) => ARITHMETIC.includes(getNameParts(name).join()))
    .flatMap(({ lexpr, rexpr }) => [lexpr, rexpr]);
  const args = findAll('FuncCall', tree)
    .filter(({ funcname }) => NUMERIC_FUNCTIONS.includes(getNameParts(funcname).join()))
    .flatMap((call) => call.args ?? []);
  const results = [...operands, ...args].flatMap((node) => {
    const { args: branches = [], defresult = node } = asNode('CaseExpr', node) ?? {};
    return [defresult, ...branches.map((branch) => asNode('CaseWhen', branch)?.result)];
  });
  return new Set(results.map((node) => asNode('ParamRef', node)?.number));
}

function listUnqualifiedNames(tree: Node): string[] {
  const tables = [...findAll('RangeVar', tree), ...listTargetTables(tree)];
  const others = [
    ...findAll('FuncCall', tree).map(({ funcname }) => funcname),
    ...findAll('TypeCast', tree).map(({ typeName }) => typeName?.names),
    ...findAll('A_Expr', tree).map(({ name }) => name),
  ].map(getNameParts);
  return [
    ...tables.flatMap(({ schemaname, relname }) => (schemaname || !relname ? [] : [relname])),
    ...others.filter(({ length }) => length === 1).flat(),
  ];
}

function listTargetTables(tree: Node): RangeVar[] {
  return (['InsertStmt', 'UpdateStmt', 'DeleteStmt', 'MergeStmt'] as const)
    .flatMap((kind) => findAll(kind, tree))
    .flatMap(({ relation }) => relation ?? []);
}

/** Lists the writes that add index entries. A delete adds none. */
function listWrites(tree: Node): Write[] {
  const toWrites = (relation: RangeVar | undefined, columns?: string[]): Write[] =>
    relation?.relname ? [{ schema: relation.schemaname, table: relation.relname, columns }] : [];
  const copies = findAll('CopyStmt', tree).filter((copy) => copy.is_from);
  const inserts = [...findAll('InsertStmt', tree), ...findAll('MergeStmt', tree), ...copies];
  const listSetColumns = (targets: Node[] = []): string[] =>
    targets.map((target) => asNode('ResTarget', target)?.name ?? '');
  return [
    ...inserts.flatMap(({ relation }) => toWrites(relation)),
    ...findAll('UpdateStmt', tree).flatMap(({ relation, targetList }) =>
      toWrites(relation, listSetColumns(targetList)),
    ),
  ];
}

/**
 * Formats a statement for display. pg_stat_statements leaves comments and some literals in the text, so every token
 * that is not known to be harmless is removed or masked.
 */
function formatForDisplay(text: string): string {
  let displayText = '';
  let end = 0;
  for (const token of scanSync(text).tokens.filter(isCode)) {
    const isHarmless = token.keywordKind !== 0 || ['IDENT', 'PARAM'].includes(token.tokenName);
    displayText += `${token.start > end ? ' ' : ''}${isHarmless || /^[^\w'"$]+$/.test(token.text) ? token.text : '?'}`;
    end = token.end;
  }
  const characters = [...displayText.trim()];
  return characters.slice(0, MAX_DISPLAY_LENGTH).join('') + (characters.length > MAX_DISPLAY_LENGTH ? '...' : '');
}
