/**
 * Whether a rule might refuse an object that the `known` rules took. It cannot if it is one of them with more
 * alternatives, or if one of its alternatives is that a new field is absent. In any other case it is taken to.
 */
export function canRefuseMore(
  rule: string,
  known: readonly string[],
  isNewField: (path: readonly string[]) => boolean,
): boolean {
  const alternatives = alternativesOf(rule);
  if (known.some((old) => alternativesOf(old).every((each) => alternatives.includes(each)))) return false;
  return !alternatives.some((each) => absentFields(each).some(isNewField));
}

/** The operands of the outermost `||`. A conditional binds looser still, and so is one alternative. */
function alternativesOf(rule: string): string[] {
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

/** The fields of which any one's absence makes this true: `!has(self.a)`, or `!(has(self.a) && has(self.a.b))`. */
function absentFields(expression: string): string[][] {
  if (!ABSENCE.test(expression)) return [];
  return [...expression.matchAll(new RegExp(HAS, 'g'))].map(([, path = '']) => path.slice(1).split('.'));
}
