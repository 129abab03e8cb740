import { Alias, Document, Scalar, visit } from 'yaml';
import { type FieldPath, formatFieldPath } from '../api/schema/field-path';
import { isRecord } from '../api/schema/openapi';
import type { FieldError } from '../api/schema/validation';

/**
 * Strings that cdk8s does not quote, although YAML 1.2 or Kubernetes' parser reads them as another type: `0o7`, `=`.
 */
const AMBIGUOUS = /^(([-+]_*)?(\._*)?\d[\da-fox_.+-]*|=|<<)$/i;

/**
 * Kubernetes' parser refuses these characters or reads them as line breaks, and the yaml library never escapes them.
 */
const UNPRINTABLE = /[\x7F-\x9F\u2028\u2029\uFEFF\uFFFE\uFFFF]/;

/**
 * The yaml library spreads these strings over several lines in ways that do not read back: a block that is blank or
 * starts with a tab, and quotes around a line of nothing but a space.
 */
const BADLY_FOLDED = /^[ \n]*(\t|$)|\n \n/;

/** Whether the yaml library would write a string wrongly. It also writes `<<` with no quotes, whatever its options. */
function needsJson(text: string): boolean {
  return text === '<<' || UNPRINTABLE.test(text) || (text.includes('\n') && BADLY_FOLDED.test(text));
}

/**
 * A YAML node that is written as one line of JSON, which is valid YAML too. It extends `Alias`, since that is the only
 * type of node whose own `toString` is used by every copy of the yaml library.
 */
class JsonNode extends Alias {
  constructor(private readonly value: unknown) {
    super('json');
  }

  override toJSON(): unknown {
    return this.value;
  }

  override toString(): string {
    const escape = (sign: string): string => `\\u${sign.charCodeAt(0).toString(16).padStart(4, '0')}`;
    return JSON.stringify(this.value).replace(new RegExp(UNPRINTABLE, 'g'), escape);
  }
}

/** One document is reused, since building its schema costs more than writing a small value. */
const document: Document = new Document(null, { version: '1.1', compat: 'core' });

/** Formats a value as YAML whose strings read back unchanged under YAML 1.1, YAML 1.2 and Kubernetes' parser. */
export function toYaml(value: unknown): string {
  document.contents = document.createNode(value, { aliasDuplicateObjects: false });
  visit(document, {
    Scalar: (_, node) => {
      if (typeof node.value !== 'string') return undefined;
      if (AMBIGUOUS.test(node.value)) node.type = Scalar.QUOTE_DOUBLE;
      return needsJson(node.value) ? new JsonNode(node.value) : undefined;
    },
  });
  return document.toString({ lineWidth: 0 });
}

/** The text of a file with one YAML document for each manifest. */
export function toYamlStream(manifests: readonly unknown[]): string {
  return manifests.map(toYaml).join('---\n');
}

/**
 * Makes a plain cdk8s `App` quote ambiguous strings as `toYaml` does. The App's writer takes no options, but it calls
 * `toJSON` and keeps the style of the YAML nodes in the result. All other code sees the manifest unchanged.
 */
export function withSafeQuoting<T extends object>(manifest: T): T {
  return Object.defineProperty(manifest, 'toJSON', { value: () => quoteAmbiguous(manifest), configurable: true });
}

function quoteAmbiguous(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(quoteAmbiguous);
  if (isRecord(value)) {
    // The whole object is written as JSON, since a key of a plain object cannot be a YAML node.
    if (Object.keys(value).some((key) => AMBIGUOUS.test(key) || needsJson(key))) return new JsonNode(value);
    return Object.fromEntries(Object.entries(value).map(([k, v]) => [k, quoteAmbiguous(v)]));
  }
  if (typeof value !== 'string') return value;
  if (needsJson(value)) return new JsonNode(value);
  return AMBIGUOUS.test(value) ? Object.assign(new Scalar(value), { type: Scalar.QUOTE_DOUBLE }) : value;
}

const LONE_SURROGATE = /\p{Surrogate}/u;

/** How a lone surrogate appears in the written YAML. */
export const ESCAPED_SURROGATE = /\\ud[89a-f]/;

/**
 * Finds the keys and strings that hold half of a UTF-16 surrogate pair, which no encoding that Kubernetes reads can
 * represent.
 */
export function findLoneSurrogates(value: unknown, path: FieldPath = []): FieldError[] {
  if (typeof value === 'string') return LONE_SURROGATE.test(value) ? [buildSurrogateError(path, value)] : [];
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, child]) => {
    const below = [...path, Array.isArray(value) ? Number(key) : key];
    return LONE_SURROGATE.test(key) ? [buildSurrogateError(below, undefined)] : findLoneSurrogates(child, below);
  });
}

function buildSurrogateError(path: FieldPath, value: unknown): FieldError {
  const problem = 'holds half of a character, as when a text is cut in the middle of an emoji';
  return { field: formatFieldPath(path), value, problem, fix: 'Remove it, or cut the text between two characters.' };
}
