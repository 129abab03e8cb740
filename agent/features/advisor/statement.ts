import { type Node, parseSync, type RangeVar, scanSync, type ScanToken } from 'libpg-query';
import { as, findAll, namesOf } from './parse-tree';

export interface Write {
  readonly schema?: string;
  readonly table: string;
  /** The columns that it sets. Left out where it adds rows. */
  readonly columns?: readonly string[];
}

/** A text from pg_stat_statements, made fit to be prepared. */
export interface Statement {
  /** Left out for what has no plan, such as COPY. */
  readonly sql?: string;
  /** For each parameter, whether it stands where a number is the likeliest. */
  readonly numeric: readonly boolean[];
  /** The tables, functions, types and operators that it names with no schema. */
  readonly unqualified: readonly string[];
  readonly writes: readonly Write[];
  /** Safe to show. */
  readonly shown: string;
}

const PLANNED = ['SelectStmt', 'InsertStmt', 'UpdateStmt', 'DeleteStmt', 'MergeStmt'];
const LONGEST_SHOWN = 160;
const ARITHMETIC = ['+', '-', '*', '/', '%'];
const OF_NUMBERS = ['sum', 'avg', 'count', 'generate_series'];
const INTERVAL_FIELD = /^(year|month|day|hour|minute|second|to)$/i;
/** The types that can stand before a literal, and whose names are keywords. */
const TYPE_KEYWORD = /^(interval|timestamp|time|text|numeric|decimal|int|integer|bigint|smallint|real|boolean|json)$/i;

/**
 * `undefined` unless it is exactly one statement that PostgreSQL's parser takes.
 *
 * @param rowsPerCall stands in for a parameter of the outermost LIMIT, which a generic plan takes for a tenth of all rows.
 */
export function readStatement(text: string, rowsPerCall: number): Statement | undefined {
  try {
    const words = repair(withoutPrepare(scanSync(text).tokens.filter(isCode)));
    const draft = words.join(' ');
    const [first, ...more] = parseSync(draft).stmts ?? [];
    const tree = first?.stmt;
    if (!tree || more.length > 0) return undefined;
    const common = { writes: writesOf(tree), shown: show(text) };
    const select = as('SelectStmt', tree);
    if (!PLANNED.some((kind) => kind in tree) || select?.intoClause) return { ...common, numeric: [], unqualified: [] };

    const limit = as('ParamRef', select?.limitCount)?.location;
    const numbers = numericParameters(tree);
    const order: string[] = [];
    // PREPARE refuses a gap in the numbers.
    const renumbered = scanSync(draft).tokens.map(({ text: word, tokenName, start }) => {
      if (tokenName !== 'PARAM') return word;
      if (start === limit) return String(Math.max(1, Math.ceil(rowsPerCall)));
      return `$${order.includes(word) ? order.indexOf(word) + 1 : order.push(word)}`;
    });
    return {
      ...common,
      sql: renumbered.join(' '),
      numeric: order.map((word) => numbers.has(Number(word.slice(1)))),
      unqualified: unqualifiedIn(tree),
    };
  } catch {
    // The parser's message quotes the text.
    return undefined;
  }
}

function isCode({ tokenName }: ScanToken): boolean {
  return !tokenName.endsWith('_COMMENT');
}

/** What is run by EXECUTE is recorded under the text of its PREPARE. */
function withoutPrepare(tokens: ScanToken[]): ScanToken[] {
  const is = (word: string) => (token: ScanToken | undefined) => token?.text.toLowerCase() === word;
  const body = is('prepare')(tokens[0]) ? tokens.slice(tokens.findIndex(is('as')) + 1) : tokens;
  return is(';')(body.at(-1)) ? body.slice(0, -1) : body;
}

/** Normalizing puts parameters where the grammar takes only literals: `interval $1`, `extract($1 from ...)`. */
function repair(tokens: readonly ScanToken[]): string[] {
  const words: string[] = [];
  for (let at = 0; at < tokens.length; at += 1) {
    const word = (offset: number): string => tokens[at + offset]?.text.toLowerCase() ?? '';
    const { text = '', tokenName } = tokens[at] ?? {};
    if (tokenName !== 'PARAM') words.push(text);
    else if (word(-2) === 'extract' && word(-1) === '(') words.push('epoch');
    else {
      const type = words.splice(words.length - typeLength(tokens, at, word)).join(' ');
      words.push(type ? `cast(${text} as ${type})` : text);
      while (/^interval$/i.test(type) && INTERVAL_FIELD.test(word(1))) at += 1;
    }
  }
  return words;
}

/** How many of the tokens before a parameter name its type. */
function typeLength(tokens: readonly ScanToken[], at: number, word: (offset: number) => string): number {
  if (word(-1) === 'zone') return /^with(out)?$/.test(word(-3)) ? 4 : 0;
  if (word(-1) === 'precision') return 2;
  if (tokens[at - 1]?.tokenName === 'IDENT') return word(-2) === '.' ? 3 : 1;
  return TYPE_KEYWORD.test(word(-1)) ? 1 : 0;
}

function numericParameters(tree: Node): Set<number | undefined> {
  const operands = findAll('A_Expr', tree)
    .filter(({ name }) => ARITHMETIC.includes(namesOf(name).join()))
    .flatMap(({ lexpr, rexpr }) => [lexpr, rexpr]);
  const args = findAll('FuncCall', tree)
    .filter(({ funcname }) => OF_NUMBERS.includes(namesOf(funcname).join()))
    .flatMap((call) => call.args ?? []);
  const results = [...operands, ...args].flatMap((node) => {
    const { args: branches = [], defresult = node } = as('CaseExpr', node) ?? {};
    return [defresult, ...branches.map((branch) => as('CaseWhen', branch)?.result)];
  });
  return new Set(results.map((node) => as('ParamRef', node)?.number));
}

function unqualifiedIn(tree: Node): string[] {
  const tables = [...findAll('RangeVar', tree), ...targetsOf(tree)];
  const others = [
    ...findAll('FuncCall', tree).map(({ funcname }) => funcname),
    ...findAll('TypeCast', tree).map(({ typeName }) => typeName?.names),
    ...findAll('A_Expr', tree).map(({ name }) => name),
  ].map(namesOf);
  return [
    ...tables.flatMap(({ schemaname, relname }) => (schemaname || !relname ? [] : [relname])),
    ...others.filter(({ length }) => length === 1).flat(),
  ];
}

function targetsOf(tree: Node): RangeVar[] {
  return (['InsertStmt', 'UpdateStmt', 'DeleteStmt', 'MergeStmt'] as const)
    .flatMap((kind) => findAll(kind, tree))
    .flatMap(({ relation }) => relation ?? []);
}

/** A delete leaves indexes as they are. */
function writesOf(tree: Node): Write[] {
  const write = (relation: RangeVar | undefined, columns?: string[]): Write[] =>
    relation?.relname ? [{ schema: relation.schemaname, table: relation.relname, columns }] : [];
  const copies = findAll('CopyStmt', tree).filter((copy) => copy.is_from);
  const adding = [...findAll('InsertStmt', tree), ...findAll('MergeStmt', tree), ...copies];
  const setBy = (targets: Node[] = []): string[] => targets.map((target) => as('ResTarget', target)?.name ?? '');
  return [
    ...adding.flatMap(({ relation }) => write(relation)),
    ...findAll('UpdateStmt', tree).flatMap(({ relation, targetList }) => write(relation, setBy(targetList))),
  ];
}

/** Normalizing misses comments and some literals, so only what is known to be neither passes. */
function show(text: string): string {
  let [shown, end] = ['', 0];
  for (const token of scanSync(text).tokens.filter(isCode)) {
    const known = token.keywordKind !== 0 || ['IDENT', 'PARAM'].includes(token.tokenName);
    shown += `${token.start > end ? ' ' : ''}${known || /^[^\w'"$]+$/.test(token.text) ? token.text : '?'}`;
    end = token.end;
  }
  const characters = [...shown.trim()];
  return characters.slice(0, LONGEST_SHOWN).join('') + (characters.length > LONGEST_SHOWN ? '...' : '');
}
