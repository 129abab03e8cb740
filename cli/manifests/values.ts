import { type Alias, isAlias, isMap, isScalar, type ParsedNode, type Scalar, type YAMLMap } from 'yaml';
import { fieldName } from '../../lib/api/schema/field-path';
import { isRecord } from '../../lib/api/schema/openapi';
import { LIMITS, TOO_ALIASED, TOO_DEEP, Unreadable } from './limits';
import { describeScalar, resolveScalar } from './scalars';

/** A value, and where its parts were written. */
export interface Located {
  readonly value: unknown;
  /** Of its key, if it has one. */
  readonly offset: number;
  readonly children?: ReadonlyMap<PropertyKey, Located>;
  /** How a scalar with no quotes was written. */
  readonly bare?: string;
  /** About how many characters it has, and how many levels, with its aliases written out. */
  readonly size: number;
  readonly depth: number;
}

/** Something that Kubernetes reads otherwise than it was probably meant. */
export interface Slip {
  readonly severity: 'error' | 'warning';
  readonly offset: number;
  readonly message: string;
}

/** Turns the documents of one file into the values that Kubernetes would see. An alias shares its anchor's value. */
export class ValueReader {
  readonly #lineAt: (offset: number) => number;
  #aliased = 0;
  #anchors = new Map<string, Located>();
  #slips: Slip[] = [];

  constructor(lineAt: (offset: number) => number) {
    this.#lineAt = lineAt;
  }

  read(contents: ParsedNode | null): { root: Located; slips: Slip[] } {
    this.#anchors = new Map();
    this.#slips = [];
    return { root: this.#node(contents), slips: this.#slips };
  }

  #node(node: ParsedNode | null): Located {
    if (!node) return { value: null, offset: 0, size: 1, depth: 0 };
    if (isAlias(node)) return this.#alias(node);
    const [offset] = node.range;
    let located: Located;
    if (isScalar(node)) located = this.#scalar(node);
    else if (isMap(node)) located = this.#map(node);
    else {
      const items = node.items.map((item) => this.#node(item));
      located = collection(
        items.map(({ value }) => value),
        offset,
        new Map(items.entries()),
      );
    }
    if (node.anchor) this.#anchors.set(node.anchor, located);
    return located;
  }

  #alias({ source, range: [offset] }: Alias.Parsed): Located {
    const anchor = this.#anchors.get(source);
    if (!anchor) {
      const fix = 'Define it earlier in the same document, or put the text in quotes.';
      this.#slip('error', offset, `*${source.slice(0, 100)} is an alias with no anchor before it. ${fix}`);
      return { value: null, offset, size: 1, depth: 0 };
    }
    this.#aliased += anchor.size;
    if (this.#aliased > LIMITS.aliased) throw new Unreadable(TOO_ALIASED, offset);
    return { ...anchor, offset };
  }

  #scalar({ source, type, tag, range: [offset] }: Scalar.Parsed): Located {
    const resolves = tag === undefined ? type === 'PLAIN' : /:(int|float|bool|null)$/.test(tag);
    if (source.includes('\uFFFD')) {
      this.#slip('warning', offset, 'This text is not UTF-8, so Kubernetes garbles it. Save the file as UTF-8.');
    }
    const size = source.length + 2;
    return {
      value: resolves ? resolveScalar(source) : source,
      offset,
      size,
      depth: 0,
      ...(resolves && { bare: source }),
    };
  }

  #map({ items, range }: YAMLMap.Parsed): Located {
    const children = new Map<string, Located>();
    const written = new Map<string, number>();
    for (const pair of items) {
      const [key, child] = [this.#node(pair.key), this.#node(pair.value)];
      if (key.bare === '<<') {
        this.#merge(key.offset, child, children, written);
        continue;
      }
      const name = this.#keyName(key);
      if (name === undefined) continue;
      const first = written.get(name);
      if (first !== undefined) {
        const problem = `is also set on line ${this.#lineAt(first)}, and Kubernetes would keep only the last`;
        this.#slip('error', key.offset, `${fieldName([name])}: ${problem}. Remove one, or put "---" between objects.`);
      }
      written.set(name, key.offset);
      children.set(name, { ...child, offset: key.offset, size: child.size + key.size });
    }
    return collection(Object.fromEntries([...children].map(([name, { value }]) => [name, value])), range[0], children);
  }

  #keyName({ value, bare, offset }: Located): string | undefined {
    if (typeof value === 'string') return value;
    if (typeof value !== 'number' && typeof value !== 'boolean') {
      this.#slip('error', offset, 'A key must be text. Put it in quotes, or render this file if it is a template.');
      return undefined;
    }
    if (bare !== String(value)) {
      this.#slip(
        'warning',
        offset,
        `The key ${bare} has no quotes, so it is read as ${describeScalar(value)}. Write "${bare}".`,
      );
    }
    return String(value);
  }

  /** Against the YAML specification, Kubernetes lets a merge overwrite the keys before it. */
  #merge(offset: number, given: Located, into: Map<string, Located>, written: ReadonlyMap<string, number>): void {
    const sources = Array.isArray(given.value) ? [...(given.children?.values() ?? [])] : [given];
    if (!sources.every(({ value }) => isRecord(value))) {
      this.#slip('error', offset, '"<<" merges only objects. Give it an alias of one, or a list of such.');
      return;
    }
    for (const [key, child] of sources.toReversed().flatMap(({ children = [] }) => [...children])) {
      const name = String(key);
      const earlier = written.get(name);
      if (earlier !== undefined) {
        const problem = `Kubernetes would overwrite this with what "<<" merges on line ${this.#lineAt(offset)}`;
        this.#slip('error', earlier, `${fieldName([name])}: ${problem}. Move the "<<" above it.`);
      }
      into.set(name, child);
    }
  }

  #slip(severity: Slip['severity'], offset: number, message: string): void {
    this.#slips.push({ severity, offset, message });
  }
}

function collection(value: unknown, offset: number, children: ReadonlyMap<PropertyKey, Located>): Located {
  let [size, depth] = [2, 1];
  for (const child of children.values()) [size, depth] = [size + child.size, Math.max(depth, child.depth + 1)];
  if (depth > LIMITS.depth) throw new Unreadable(TOO_DEEP, offset);
  return { value, offset, children, size, depth };
}
