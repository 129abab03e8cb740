import type { Exports, Member, Members, Parameter, Reference, Shape, Signature, Type } from './shapes';

/**
 * The direction in which a value flows. A type that a user's program passes in (`given`) may become wider, and a type
 * that it receives (`taken`) may become narrower. `named` is a type that is exported by itself, whose uses decide the
 * direction.
 */
type Flow = 'given' | 'taken' | 'named';

const OPPOSITE = { given: 'taken', taken: 'given', named: 'named' } as const;

/** Lists the changes in `after` that could break a program that compiled against `before`. */
export function compareExports(before: Exports, after: Exports): string[] {
  const comparison = new Comparison(before, after);
  for (const [entry, exports] of Object.entries(before.entries)) {
    const present = after.entries[entry];
    if (!present) comparison.report(entry, 'the entry point was removed');
    for (const [name, { value, type }] of present ? Object.entries(exports) : []) {
      const now = present?.[name];
      if (!now) comparison.report(name, `is no longer exported from ${entry}`);
      else if (value && !now.value) comparison.report(name, `is no longer exported from ${entry} as a value`);
      else if (type && !now.type) comparison.report(name, `is no longer exported from ${entry} as a type`);
      if (value && now?.value) comparison.types(name, value, now.value, 'taken');
      if (type && now?.type) comparison.types(name, type, now.type, 'named');
    }
  }
  return [...comparison.breaks];
}

class Comparison {
  readonly breaks = new Set<string>();
  private readonly visited = new Set<string>();

  constructor(
    private readonly before: Exports,
    private readonly after: Exports,
  ) {}

  report(path: string, problem: string): void {
    this.breaks.add(`${path}: ${problem}`);
  }

  types(path: string, old: Type, now: Type, flow: Flow): void {
    if (flow !== 'taken' && (now === 'unknown' || now === 'any')) return;
    if (flow !== 'given' && (old === 'unknown' || old === 'void')) return;
    const unpaired = [...listAlternatives(now)];
    const lost = listAlternatives(old).filter((each) => {
      const family = getFamily(each, this.before);
      const at = unpaired.findIndex((other) => getFamily(other, this.after) === family);
      for (const other of at < 0 ? [] : unpaired.splice(at, 1)) this.alternatives(path, each, other, flow);
      if (at >= 0) return false;
      return flow === 'taken' ? each !== 'undefined' : !listAlternatives(now).includes(getLiteralKind(each) ?? each);
    });
    // A new value of an enum is an addition, in whichever direction it goes.
    const isEnum = listAlternatives(old).some(getLiteralKind);
    const gained = flow === 'taken' ? unpaired.filter((each) => !(isEnum && getLiteralKind(each))) : [];
    if (gained.length === 0 && lost.every(getLiteralKind) && listAlternatives(now).some(getLiteralKind)) {
      for (const value of lost) this.report(path, `the value ${formatType(value)} was removed`);
    } else if (lost.length + gained.length > 0) {
      this.report(path, `the type changed from ${formatType(old)} to ${formatType(now)}`);
    }
  }

  /** Compares two types of the same family. An unexported type may be renamed, so only its shape counts. */
  private alternatives(path: string, old: Type, now: Type, flow: Flow): void {
    if (isReference(old) && isReference(now)) {
      const narrowed = flow === 'given' ? ['ReadonlyArray', 'Array'] : flow === 'taken' && ['Array', 'ReadonlyArray'];
      if (narrowed && old.ref === narrowed[0] && now.ref === narrowed[1]) {
        this.report(path, `the type changed from ${formatType(old)} to ${formatType(now)}`);
      }
      for (const [index, arg] of (old.args ?? []).entries()) {
        this.types(isList(old) ? `${path}[]` : path, arg, now.args?.[index] ?? 'never', flow);
      }
    }
    const from = findShape(old, this.before);
    const to = findShape(now, this.after);
    if (!from || !to) return;
    // Only the package makes the instances of its classes.
    const direction = from.extends ? 'taken' : flow;
    if (isReference(old)) {
      const pair = JSON.stringify([old.ref, isReference(now) ? now.ref : now, direction]);
      if (this.visited.has(pair)) return;
      this.visited.add(pair);
    }
    this.shapes(isReference(old) ? old.ref : path, from, to, direction);
  }

  private shapes(path: string, old: Shape, now: Shape, flow: Flow): void {
    for (const ancestor of old.extends ?? []) {
      if (!now.extends?.includes(ancestor)) this.report(path, `no longer extends ${ancestor}`);
    }
    this.parameters((name) => `${path}<${name}>`, old.typeParameters, now.typeParameters, 'given');
    this.members((name) => `${path}.${name}`, old.members ?? {}, now.members ?? {}, flow);
    this.signatures(path, old.calls, now.calls, flow);
    this.signatures(`new ${path}`, old.constructors, now.constructors, flow);
  }

  private signatures(path: string, old: Shape['calls'] = [], now: readonly Signature[] = [], flow: Flow): void {
    for (const [index, from] of old.entries()) {
      const to = now[index];
      if (!to || (to.protected && !from.protected) || (to.abstract && !from.abstract)) {
        this.report(`${path}()`, old.length > 1 ? `overload ${index + 1} was removed` : 'can no longer be called');
        continue;
      }
      this.parameters((name) => `${path}<${name}>`, from.typeParameters, to.typeParameters, 'given');
      this.parameters((name) => `${path}(${name})`, from.parameters, to.parameters, OPPOSITE[flow]);
      this.types(`${path}()`, from.returns, to.returns, flow);
    }
  }

  /** Parameters are compared as members that are identified by position, so they may be renamed. */
  private parameters(
    formatPath: FormatPath,
    old: readonly Parameter[] = [],
    now: readonly Parameter[] = [],
    flow: Flow,
  ): void {
    const byIndex = (all: readonly Parameter[]): Members => Object.fromEntries(all.entries());
    const nameAt = (index: string): string => (old[Number(index)] ?? now[Number(index)])?.name ?? index;
    this.members((index) => formatPath(nameAt(index)), byIndex(old), byIndex(now), flow);
  }

  private members(formatPath: FormatPath, old: Members, now: Members, flow: Flow): void {
    for (const [name, member] of Object.entries(old)) {
      const present = Object.hasOwn(now, name) ? now[name] : undefined;
      if (present) this.member(formatPath(name), member, present, flow);
      else this.report(formatPath(name), 'was removed');
    }
    for (const [name, { optional, abstract }] of Object.entries(now)) {
      if (Object.hasOwn(old, name)) continue;
      if (abstract || (flow === 'given' && !optional)) this.report(formatPath(name), 'is new, and required');
    }
  }

  private member(path: string, old: Member, now: Member, flow: Flow): void {
    if (flow === 'given' && old.optional && !now.optional) this.report(path, 'is now required');
    if (flow === 'taken' && !old.optional && now.optional) this.report(path, 'may now be absent');
    if (flow === 'taken' && old.writable && !now.writable) this.report(path, 'is now read-only');
    if (now.protected && !old.protected) this.report(path, 'is now protected');
    if (now.abstract && !old.abstract) this.report(path, 'is now abstract');
    if (old.default !== undefined && old.default !== now.default) {
      this.report(path, `the default changed from ${old.default} to ${now.default ?? 'none'}`);
    }
    this.types(path, old.type, now.type, flow);
  }
}

type FormatPath = (name: string) => string;

function listAlternatives(type: Type): readonly Type[] {
  if (type === 'boolean') return ['true', 'false'];
  return typeof type === 'object' && 'anyOf' in type ? type.anyOf.flatMap(listAlternatives) : [type];
}

function isReference(type: Type): type is Reference {
  return typeof type === 'object' && 'ref' in type;
}

function isList({ ref }: Reference): boolean {
  return ref === 'Array' || ref === 'ReadonlyArray';
}

function findShape(type: Type, { shapes }: Exports): Shape | undefined {
  if (typeof type === 'string' || 'anyOf' in type) return undefined;
  if (!isReference(type)) return type;
  return type.library ? undefined : shapes[type.ref];
}

/** Returns the primitive type of a string or number literal, and undefined for any other type. */
function getLiteralKind(type: Type): 'string' | 'number' | undefined {
  if (typeof type !== 'string') return undefined;
  return /^".*"$/.test(type) ? 'string' : /^-?\d/.test(type) ? 'number' : undefined;
}

/** Returns the key that pairs the alternatives of two unions. Objects are told apart by their member `kind`. */
function getFamily(type: Type, exports: Exports): string {
  if (typeof type === 'string') return type;
  if (isReference(type) && type.library) return isList(type) ? 'a list' : `the library's ${type.ref}`;
  const kind = findShape(type, exports)?.members?.kind?.type;
  return typeof kind === 'string' && getLiteralKind(kind) ? `{ kind: ${kind} }` : 'an object';
}

function formatType(type: Type): string {
  if (typeof type === 'string') return type;
  if ('anyOf' in type) return type.anyOf.map(formatType).join(' | ');
  if (isReference(type)) return type.args ? `${type.ref}<${type.args.map(formatType).join(', ')}>` : type.ref;
  if (type.calls) return 'a function';
  const members = Object.entries(type.members ?? {});
  const named = members.map(([name, each]) => (getLiteralKind(each.type) ? `${name}: ${formatType(each.type)}` : name));
  return `{ ${named.join(', ')} }`;
}
