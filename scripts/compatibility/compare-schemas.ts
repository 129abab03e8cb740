import { isDeepStrictEqual } from 'node:util';
import type { FieldSchema } from '../../lib/api/schema/openapi';

/** Any change of these keywords is a breaking change. */
const FIXED = ['type', 'x-kubernetes-int-or-string', 'x-kubernetes-list-type', 'x-kubernetes-list-map-keys'];
/** These keywords may be removed, but not added or changed. */
const CONSTRAINTS = [
  ...['pattern', 'format', 'multipleOf', 'uniqueItems', 'exclusiveMinimum', 'exclusiveMaximum'],
  ...['allOf', 'anyOf', 'oneOf', 'not'],
];
/** These keywords may be added, but not removed. */
const PERMISSIONS = ['nullable', 'x-kubernetes-preserve-unknown-fields'];
const LOWER_BOUNDS = ['minimum', 'minLength', 'minItems', 'minProperties'];
const UPPER_BOUNDS = ['maximum', 'maxLength', 'maxItems', 'maxProperties'];

/**
 * The ways in which a value that `old` took could be refused by `now`, or mean something else.
 *
 * @param separator Goes before the name of each field.
 */
export function compareSchemas(path: string, old: FieldSchema, now: FieldSchema, separator = '.'): string[] {
  const child = (suffix: string, from?: FieldSchema, to?: FieldSchema): string[] => {
    if (!from) return [];
    return to ? compareSchemas(path + suffix, from, to, separator) : [`${path}${suffix}: was removed`];
  };
  const own = [
    ...compareKeywords(old, now),
    ...compareDefaults(old, now),
    ...compareEnums(old, now),
    ...compareRules(old, now),
  ];
  const required = (now.required ?? [])
    .filter((name) => !old.required?.includes(name))
    .map(
      (name) => `${path}${separator}${name}: ${old.properties?.[name] ? 'is now required' : 'is new, and required'}`,
    );
  // A required field may get a default. An optional field may not, since leaving it out already had a meaning.
  const defaulted = Object.entries(old.properties ?? {}).flatMap(([name, from]) => {
    const given = now.properties?.[name]?.default;
    if (given === undefined || from.default !== undefined || old.required?.includes(name)) return [];
    return `${path}${separator}${name}: the default changed from none to ${formatValue(given)}`;
  });
  return [
    ...own.map((problem) => `${path}: ${problem}`),
    ...required,
    ...defaulted,
    ...Object.entries(old.properties ?? {}).flatMap(([name, from]) =>
      child(separator + name, from, now.properties?.[name]),
    ),
    ...child('[]', old.items, now.items),
    ...child('[*]', old.additionalProperties, now.additionalProperties),
  ];
}

function compareKeywords(old: FieldSchema, now: FieldSchema): string[] {
  const differs = (keyword: string): boolean => !isDeepStrictEqual(old[keyword], now[keyword]);
  const bound = (field: FieldSchema, keyword: string, open: number): number => Number(field[keyword] ?? open);
  const broken = [
    ...FIXED.filter(differs),
    ...CONSTRAINTS.filter((keyword) => differs(keyword) && now[keyword] !== undefined),
    ...PERMISSIONS.filter((keyword) => old[keyword] && !now[keyword]),
    ...LOWER_BOUNDS.filter((keyword) => bound(now, keyword, -Infinity) > bound(old, keyword, -Infinity)),
    ...UPPER_BOUNDS.filter((keyword) => bound(now, keyword, Infinity) < bound(old, keyword, Infinity)),
  ];
  return broken.map(
    (keyword) => `the ${keyword} changed from ${formatValue(old[keyword])} to ${formatValue(now[keyword])}`,
  );
}

function compareDefaults(old: FieldSchema, now: FieldSchema): string[] {
  if (old.default === undefined || formatValue(old.default) === formatValue(now.default)) return [];
  return [`the default changed from ${formatValue(old.default)} to ${formatValue(now.default)}`];
}

function formatValue(value: unknown): string {
  return typeof value === 'string' ? value : (JSON.stringify(value) ?? 'none');
}

function compareEnums(old: FieldSchema, now: FieldSchema): string[] {
  if (!now.enum) return [];
  if (!old.enum) return [`now takes only ${now.enum.join(', ')}`];
  return old.enum.filter((value) => !now.enum?.includes(value)).map((value) => `the value ${value} was removed`);
}

function compareRules(old: FieldSchema, now: FieldSchema): string[] {
  const known = getRules(old);
  // `integer()` and `map()` repeat their bounds as rules, for a better message.
  const restated = [
    `self >= ${String(now.minimum)} && self <= ${String(now.maximum)}`,
    `size(self) <= ${String(now.maxProperties)}`,
  ];
  const isNewField = (path: readonly string[]): boolean => hasField(now, path) && !hasField(old, path);
  return getRules(now)
    .filter((rule) => !restated.includes(rule) && canRefuseMore(rule, known, isNewField))
    .map((rule) => `has a new or changed rule: ${rule}`);
}

/** Returns the CEL rules of a schema, from where `stripDescriptions` puts them. */
function getRules({ rules = [] }: FieldSchema): readonly string[] {
  return rules as string[];
}

function hasField(field: FieldSchema | undefined, [name, ...rest]: readonly string[]): boolean {
  return field !== undefined && (name === undefined || hasField(field.properties?.[name], rest));
}

/**
 * Whether a CEL rule might refuse an object that the `known` rules accepted. A rule cannot if it is a known rule with
 * more alternatives, or if one of its alternatives is that a new field is absent. Any other rule is assumed to refuse
 * more.
 */
function canRefuseMore(
  rule: string,
  known: readonly string[],
  isNewField: (path: readonly string[]) => boolean,
): boolean {
  const alternatives = splitAlternatives(rule);
  if (known.some((old) => splitAlternatives(old).every((each) => alternatives.includes(each)))) return false;
  return !alternatives.some((each) => findAbsentFields(each).some(isNewField));
}

/** Returns the operands of the outermost `||`. A conditional has lower precedence, so it counts as one alternative. */
function splitAlternatives(rule: string): string[] {
  const starts = [0];
  let depth = 0;
  for (const { 0: token, index } of rule.matchAll(/"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\|\||(?<![.[])\?|[()[\]{}]/g)) {
    if ('([{'.includes(token)) depth++;
    else if (')]}'.includes(token)) depth--;
    else if (depth === 0 && token === '?') return [rule];
    else if (depth === 0 && token === '||') starts.push(index + token.length);
  }
  return starts.map((start, at) => rule.slice(start, (starts[at + 1] ?? Infinity) - '||'.length).trim());
}

const HAS = String.raw`has\((?:self|oldSelf)((?:\.\w+)+)\)`;
const ABSENCE = new RegExp(String.raw`^!(${HAS}|\(${HAS}( && ${HAS})*\))$`);

/**
 * Returns the fields whose absence makes the expression true, as in `!has(self.a)` or `!(has(self.a) && has(self.b))`.
 */
function findAbsentFields(expression: string): string[][] {
  if (!ABSENCE.test(expression)) return [];
  return [...expression.matchAll(new RegExp(HAS, 'g'))].map(([, path = '']) => path.slice(1).split('.'));
}

/** Reports the removed items of a list to which anything may be added. */
export function findRemovals(path: string, before: readonly string[], after: readonly string[]): string[] {
  return before.filter((each) => !after.includes(each)).map((each) => `${path}: ${each} was removed`);
}
