import { type Alias, isAlias, isMap, isScalar, type ParsedNode, type Scalar, type YAMLMap } from 'yaml';
import { formatFieldPath } from '../../../lib/api/schema/field-path';
import { isRecord } from '../../../lib/api/schema/openapi';
import { LIMITS, TOO_ALIASED, TOO_DEEP, UnreadableFileError } from './limits';

/** A value, and where its parts were written. */
export interface LocatedValue {
  readonly value: unknown;
  /** The offset of the value's key, or of the value itself if it has no key. */
  readonly offset: number;
  readonly children?: ReadonlyMap<PropertyKey, LocatedValue>;
  /** How a scalar with no quotes was written. */
  readonly unquoted?: string;
  /** The value's approximate size in characters. Aliases count as expanded, both here and in `depth`. */
  readonly size: number;
  readonly depth: number;
}

/** Something that Kubernetes reads differently from how it was probably meant. */
export interface ValueProblem {
  readonly severity: 'error' | 'warning';
  readonly offset: number;
  readonly message: string;
}

/** Turns the documents of one file into the values that Kubernetes would see. An alias shares its anchor's value. */
export class ValueReader {
  readonly #lineAt: (offset: number) => number;
  #aliased = 0;
  #anchors = new Map<string, LocatedValue>();
  #problems: ValueProblem[] = [];

  constructor(lineAt: (offset: number) => number) {
    this.#lineAt = lineAt;
  }

  read(contents: ParsedNode | null): { root: LocatedValue; problems: ValueProblem[] } {
    this.#anchors = new Map();
    this.#problems = [];
    return { root: this.#node(contents), problems: this.#problems };
  }

  #node(node: ParsedNode | null): LocatedValue {
    if (!node) return { value: null, offset: 0, size: 1, depth: 0 };
    if (isAlias(node)) return this.#alias(node);
    const [offset] = node.range;
    let located: LocatedValue;
    if (isScalar(node)) located = this.#scalar(node);
    else if (isMap(node)) located = this.#map(node);
    else {
      const items = node.items.map((item) => this.#node(item));
      located = buildCollection(
        items.map(({ value }) => value),
        offset,
        new Map(items.entries()),
      );
    }
    if (node.anchor) this.#anchors.set(node.anchor, located);
    return located;
  }

  #alias({ source, range: [offset] }: Alias.Parsed): LocatedValue {
    const anchor = this.#anchors.get(source);
    if (!anchor) {
      const fix = 'Define it earlier in the same document, or put the text in quotes.';
      this.#addProblem('error', offset, `*${source.slice(0, 100)} is an alias with no anchor before it. ${fix}`);
      return { value: null, offset, size: 1, depth: 0 };
    }
    this.#aliased += anchor.size;
    if (this.#aliased > LIMITS.aliased) throw new UnreadableFileError(TOO_ALIASED, offset);
    return { ...anchor, offset };
  }

  #scalar({ source, type, tag, range: [offset] }: Scalar.Parsed): LocatedValue {
    const resolves = tag === undefined ? type === 'PLAIN' : /:(int|float|bool|null)$/.test(tag);
    if (source.includes('\uFFFD')) {
      this.#addProblem('warning', offset, 'This text is not UTF-8, so Kubernetes garbles it. Save the file as UTF-8.');
    }
    const size = source.length + 2;
    return {
      value: resolves ? resolveScalar(source) : source,
      offset,
      size,
      depth: 0,
      ...(resolves && { unquoted: source }),
    };
  }

  #map({ items, range }: YAMLMap.Parsed): LocatedValue {
    const children = new Map<string, LocatedValue>();
    const written = new Map<string, number>();
    for (const pair of items) {
      const key = this.#node(pair.key);
      const child = this.#node(pair.value);
      if (key.unquoted === '<<') {
        this.#merge(key.offset, child, children, written);
        continue;
      }
      const name = this.#keyName(key);
      if (name === undefined) continue;
      const first = written.get(name);
      if (first !== undefined) {
        const problem = `is also set on line ${this.#lineAt(first)}, and Kubernetes would keep only the last`;
        this.#addProblem(
          'error',
          key.offset,
          `${formatFieldPath([name])}: ${problem}. Remove one, or put "---" between objects.`,
        );
      }
      written.set(name, key.offset);
      children.set(name, { ...child, offset: key.offset, size: child.size + key.size });
    }
    return buildCollection(
      Object.fromEntries([...children].map(([name, { value }]) => [name, value])),
      range[0],
      children,
    );
  }

  #keyName({ value, unquoted, offset }: LocatedValue): string | undefined {
    if (typeof value === 'string') return value;
    if (typeof value !== 'number' && typeof value !== 'boolean') {
      this.#addProblem(
        'error',
        offset,
        'A key must be text. Put it in quotes, or render this file if it is a template.',
      );
      return undefined;
    }
    if (unquoted !== String(value)) {
      this.#addProblem(
        'warning',
        offset,
        `The key ${unquoted} has no quotes, so it is read as ${describeScalar(value)}. Write "${unquoted}".`,
      );
    }
    return String(value);
  }

  /**
   * Applies a `<<` merge key. Contrary to the YAML specification, Kubernetes lets a merge overwrite the keys before it.
   */
  #merge(
    offset: number,
    given: LocatedValue,
    into: Map<string, LocatedValue>,
    written: ReadonlyMap<string, number>,
  ): void {
    const sources = Array.isArray(given.value) ? [...(given.children?.values() ?? [])] : [given];
    if (!sources.every(({ value }) => isRecord(value))) {
      this.#addProblem('error', offset, '"<<" merges only objects. Give it an alias of one, or a list of such.');
      return;
    }
    for (const [key, child] of sources.toReversed().flatMap(({ children = [] }) => [...children])) {
      const name = String(key);
      const earlier = written.get(name);
      if (earlier !== undefined) {
        const problem = `Kubernetes would overwrite this with what "<<" merges on line ${this.#lineAt(offset)}`;
        this.#addProblem('error', earlier, `${formatFieldPath([name])}: ${problem}. Move the "<<" above it.`);
      }
      into.set(name, child);
    }
  }

  #addProblem(severity: ValueProblem['severity'], offset: number, message: string): void {
    this.#problems.push({ severity, offset, message });
  }
}

function buildCollection(
  value: unknown,
  offset: number,
  children: ReadonlyMap<PropertyKey, LocatedValue>,
): LocatedValue {
  let size = 2;
  let depth = 1;
  for (const child of children.values()) {
    size += child.size;
    depth = Math.max(depth, child.depth + 1);
  }
  if (depth > LIMITS.depth) throw new UnreadableFileError(TOO_DEEP, offset);
  return { value, offset, children, size, depth };
}

type ScalarValue = string | number | boolean | null;

const WORDS = new Map<string, ScalarValue>(
  (
    [
      [true, 'y Y yes Yes YES on On ON true True TRUE'],
      [false, 'n N no No NO off Off OFF false False FALSE'],
      [null, ' ~ null Null NULL'],
      [NaN, '.nan .NaN .NAN'],
      [Infinity, '.inf .Inf .INF +.inf +.Inf +.INF'],
      [-Infinity, '-.inf -.Inf -.INF'],
    ] as const
  ).flatMap(([value, words]) => words.split(' ').map((word) => [word, value] as const)),
);

/**
 * Resolves an unquoted scalar as Kubernetes does. Its parser follows neither YAML 1.1 nor 1.2, so no schema of the
 * `yaml` package will do: `on` is true and `017` is 15, while dates and `1:30` stay text.
 */
function resolveScalar(source: string): ScalarValue {
  const word = WORDS.get(source);
  if (word !== undefined) return word;
  if (!/^[-+]|^\.?\d/.test(source)) return source;
  const [, sign, digits = ''] = /^([-+]?)(.*)$/s.exec(source.replaceAll('_', '')) ?? [];
  const isNumber = /^(0x[\da-f]+|0o[0-7]+|0b[01]+|(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?)$/i.test(digits);
  const size = /^0[0-7]+$/.test(digits) ? Number.parseInt(digits, 8) : Number(digits);
  if (!isNumber || !Number.isFinite(size)) return source;
  return sign === '-' ? 0 - size : size;
}

/** Describes a value with its type, such as "the number 14.1". */
export function describeScalar(value: ScalarValue): string {
  return value === null ? 'null' : `the ${typeof value} ${value}`;
}
