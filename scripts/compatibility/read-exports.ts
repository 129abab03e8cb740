import ts from 'typescript';
import type { Export, Exports, Member, Parameter, Reference, Shape, Signature, Type } from './shapes';

/** @param entries The source file of each entry point, by the name that a program imports from. */
export function readExports(program: ts.Program, entries: Readonly<Record<string, string>>): Exports {
  const checker = program.getTypeChecker();
  const modules = Object.entries(entries).map(([name, file]) => {
    const source = program.getSourceFile(file);
    const module = source && checker.getSymbolAtLocation(source);
    if (!module) throw new Error(`${file}, the entry point ${name}, does not exist or exports nothing.`);
    return { name, symbols: checker.getExportsOfModule(module) };
  });
  const reader = new TypeReader(
    checker,
    modules.flatMap(({ symbols }) => symbols),
  );
  const read = modules.map(({ name, symbols }) => {
    return [name, toSortedRecord(symbols.map((symbol) => [symbol.name, reader.readExport(symbol)]))] as const;
  });
  return { entries: Object.fromEntries(read), shapes: toSortedRecord([...reader.shapes]) };
}

const FORMAT_FLAGS = ts.TypeFormatFlags.NoTruncation | ts.TypeFormatFlags.UseAliasDefinedOutsideCurrentScope;
/**
 * The name of the alias for Kubernetes' own types. Kubernetes keeps them compatible, and they would swamp the baseline.
 */
const KUBERNETES_MODEL = 'Wire';
const MAX_DEPTH = 30;
const NAMED = ts.SymbolFlags.Class | ts.SymbolFlags.Interface;

class TypeReader {
  readonly shapes = new Map<string, Shape>();
  private readonly keys = new Map<ts.Symbol, string>();
  /** The types that are being read. An anonymous type may contain itself, and this set stops the recursion. */
  private open = new Set<ts.Type>();
  private readonly exported: ReadonlySet<ts.Symbol>;

  constructor(
    private readonly checker: ts.TypeChecker,
    exported: readonly ts.Symbol[],
  ) {
    this.exported = new Set(exported.map((symbol) => this.resolveAlias(symbol)));
  }

  readExport(exported: ts.Symbol): Export {
    const symbol = this.resolveAlias(exported);
    if (!symbol.declarations) throw new Error(`The export ${exported.name} leads nowhere. Run the type check.`);
    if (isLibrary(symbol)) return { value: { ref: exported.name, library: true } };
    const isValue = symbol.flags & ts.SymbolFlags.Value && !exported.declarations?.some(ts.isTypeOnlyExportDeclaration);
    return {
      ...(isValue && { value: this.read(this.checker.getTypeOfSymbol(symbol)) }),
      ...(symbol.flags & ts.SymbolFlags.Type && { type: this.read(this.checker.getDeclaredTypeOfSymbol(symbol)) }),
    };
  }

  private resolveAlias(symbol: ts.Symbol): ts.Symbol {
    return symbol.flags & ts.SymbolFlags.Alias ? this.checker.getAliasedSymbol(symbol) : symbol;
  }

  private read(type: ts.Type): Type {
    if (this.open.has(type)) return this.checker.typeToString(type, undefined, FORMAT_FLAGS);
    if (this.open.size > MAX_DEPTH) {
      const trail = [...this.open].slice(0, 8).map((each) => this.checker.typeToString(each));
      throw new Error(`An exported type unfolds without end. Give a part of it an interface:\n${trail.join('\n')}`);
    }
    this.open.add(type);
    const result = type.isUnion() ? this.readUnion(type.types) : (this.readReference(type) ?? this.readAnonymous(type));
    this.open.delete(type);
    return result;
  }

  private readUnion(types: readonly ts.Type[]): Type {
    // The alternatives are sorted, because the compiler orders them by which type it met first.
    const anyOf = types.map((each) => this.read(each)).sort((a, b) => (JSON.stringify(a) < JSON.stringify(b) ? -1 : 1));
    const plain = anyOf.includes('true') && anyOf.includes('false') ? ['true', 'false'] : [];
    const all = [...(plain.length > 0 ? ['boolean'] : []), ...anyOf.filter((each) => !plain.includes(each as string))];
    return all.length > 1 ? { anyOf: all } : (all[0] ?? 'never');
  }

  private readReference(type: ts.Type): Reference | undefined {
    // A library's alias of an intersection, such as pino's `Logger`, is a reference. Other aliases of libraries, such
    // as `Omit`, only rearrange our own members.
    const alias = type.isIntersection() ? type.aliasSymbol : undefined;
    if (alias && isLibrary(alias)) return { ref: alias.name, library: true };
    const flags = getObjectFlags(type);
    const symbol = type.getSymbol();
    if (!symbol || !(symbol.flags & NAMED) || flags & ts.ObjectFlags.Anonymous || flags === ts.ObjectFlags.None)
      return undefined;
    const declared = this.checker.getDeclaredTypeOfSymbol(symbol) as ts.InterfaceType;
    const given = flags & ts.ObjectFlags.Reference ? this.checker.getTypeArguments(type as ts.TypeReference) : [];
    const args = given.slice(0, declared.typeParameters?.length ?? 0).map((each) => this.read(each));
    const target: Reference = isLibrary(symbol)
      ? { ref: symbol.name, library: true }
      : { ref: this.registerShape(declared) };
    return { ...target, ...(args.length > 0 && { args }) };
  }

  /** Reads one of our classes or interfaces into `shapes`, the first time that it is met. */
  private registerShape(declared: ts.InterfaceType): string {
    const { symbol } = declared;
    let key = this.keys.get(symbol);
    if (key !== undefined) return key;
    key = symbol.name;
    for (let count = 2; this.shapes.has(key); count++) key = `${symbol.name} (${count})`;
    this.keys.set(symbol, key);
    this.shapes.set(key, {});
    const outer = this.open;
    this.open = new Set();
    this.shapes.set(key, {
      ...this.readTypeParameters(declared.typeParameters),
      ...(declared.isClass() && { extends: this.listAncestors(declared) }),
      ...this.readShape(declared),
    });
    this.open = outer;
    return key;
  }

  private listAncestors(type: ts.Type): string[] {
    return (type.getBaseTypes() ?? []).flatMap(({ symbol }) => [
      ...(isLibrary(symbol) || this.exported.has(symbol) ? [symbol.name] : []),
      ...this.listAncestors(this.checker.getDeclaredTypeOfSymbol(symbol)),
    ]);
  }

  private readAnonymous(type: ts.Type): Type {
    if (this.checker.isTupleType(type)) {
      const items = this.checker.getTypeArguments(type as ts.TypeReference).map((each) => this.read(each));
      return { ref: `Tuple${items.length}`, library: true, args: items };
    }
    if (isKubernetesModel(type)) return { ref: KUBERNETES_MODEL, library: true };
    const parts = type.isIntersection() ? type.types : [type];
    const shape = parts.every((part) => getObjectFlags(part) !== ts.ObjectFlags.None) ? this.readShape(type) : {};
    if (Object.keys(shape).length > 0) return shape;
    // What depends on a type parameter, such as `Partial<T>` or a conditional type, has no members yet.
    const isOurAlias = type.aliasSymbol && !isLibrary(type.aliasSymbol);
    return this.checker.typeToString(type, undefined, FORMAT_FLAGS | (isOurAlias ? ts.TypeFormatFlags.InTypeAlias : 0));
  }

  private readShape(type: ts.Type): Shape {
    const isClass = (type.getSymbol()?.flags ?? 0) & ts.SymbolFlags.Class;
    const properties = this.checker
      .getPropertiesOfType(type)
      .filter((each) => isPublic(each, this.checker) && !(isClass && this.isInherited(each, type)));
    const members = [
      ...properties.map((each): [string, Member] => [each.name, this.readMember(each)]),
      ...this.checker
        .getIndexInfosOfType(type)
        .map(({ keyType, type: value }): [string, Member] => [
          `[${this.checker.typeToString(keyType)}]`,
          { type: this.read(value), optional: true },
        ]),
    ];
    const [calls = [], constructors = []] = [type.getCallSignatures(), type.getConstructSignatures()].map((all) =>
      all.filter(({ declaration }) => !has(declaration, ts.ModifierFlags.Private)).map((each) => this.signature(each)),
    );
    const abstract = has(type.getSymbol()?.valueDeclaration, ts.ModifierFlags.Abstract) && { abstract: true as const };
    return {
      ...(constructors.length > 0 && { constructors: constructors.map((each) => ({ ...each, ...abstract })) }),
      ...(calls.length > 0 && { calls }),
      ...(members.length > 0 && { members: toSortedRecord(members) }),
    };
  }

  /** Whether a member comes from a library's class. The library answers for such a member, even if we override it. */
  private isInherited(member: ts.Symbol, type: ts.Type): boolean {
    if (member.flags & ts.SymbolFlags.Prototype || isLibrary(member)) return true;
    return (type.getBaseTypes() ?? []).some((base) => {
      const above = base.getProperty(member.name);
      return above !== undefined && this.isInherited(above, base);
    });
  }

  private readMember(symbol: ts.Symbol): Member {
    const declaration = symbol.valueDeclaration;
    const optional =
      symbol.flags & ts.SymbolFlags.Optional ||
      (declaration &&
        ts.isParameter(declaration) &&
        !(symbol.flags & ts.SymbolFlags.Property) &&
        (declaration.dotDotDotToken !== undefined || this.checker.isOptionalParameter(declaration)));
    const type = this.checker.getTypeOfSymbol(symbol);
    const defined = type.isUnion() && type.types.filter(({ flags }) => !(flags & ts.TypeFlags.Undefined));
    const writable =
      symbol.flags & ts.SymbolFlags.SetAccessor ||
      (declaration && symbol.flags & ts.SymbolFlags.Property && isField(declaration));
    const stated = symbol.getJsDocTags(this.checker).find(({ name }) => name === 'default');
    return {
      type: optional && defined ? this.readUnion(defined) : this.read(type),
      ...(optional && { optional: true }),
      ...(writable && { writable: true }),
      ...(has(declaration, ts.ModifierFlags.Protected) && { protected: true }),
      ...(has(declaration, ts.ModifierFlags.Abstract) && { abstract: true }),
      ...(stated && { default: ts.displayPartsToString(stated.text).replace(/\s+/g, ' ').trim() }),
    };
  }

  private signature(signature: ts.Signature): Signature {
    return {
      ...this.readTypeParameters(signature.typeParameters),
      parameters: signature.parameters.map((each, index) => ({
        // A destructured parameter has no name.
        name: each.name.startsWith('__') ? `argument ${index + 1}` : each.name,
        ...this.readMember(each),
      })),
      returns: this.read(signature.getReturnType()),
      ...(has(signature.declaration, ts.ModifierFlags.Protected) && { protected: true }),
    };
  }

  private readTypeParameters(all: readonly ts.TypeParameter[] = []): Pick<Shape, 'typeParameters'> {
    const typeParameters = all.map((each): Parameter => {
      const constraint = each.getConstraint();
      const type = constraint ? this.read(constraint) : 'unknown';
      return { name: each.symbol.name, type, ...(each.getDefault() && { optional: true }) };
    });
    return typeParameters.length > 0 ? { typeParameters } : {};
  }
}

function getObjectFlags(type: ts.Type): ts.ObjectFlags {
  return type.flags & ts.TypeFlags.Object ? (type as ts.ObjectType).objectFlags : ts.ObjectFlags.None;
}

function isKubernetesModel(type: ts.Type): boolean {
  const alias = ts.findAncestor(type.getSymbol()?.declarations?.[0], ts.isTypeAliasDeclaration);
  return alias?.name.text === KUBERNETES_MODEL;
}

function isLibrary({ declarations = [] }: ts.Symbol): boolean {
  return declarations.some((each) => each.getSourceFile().isDeclarationFile);
}

function has(declaration: ts.Declaration | undefined, flag: ts.ModifierFlags): boolean {
  return declaration !== undefined && (ts.getCombinedModifierFlags(declaration) & flag) !== 0;
}

function isField(declaration: ts.Declaration): boolean {
  const canBeReadonly = ts.isPropertySignature(declaration) || ts.isPropertyDeclaration(declaration);
  return (canBeReadonly || ts.isParameter(declaration)) && !has(declaration, ts.ModifierFlags.Readonly);
}

function isPublic(symbol: ts.Symbol, checker: ts.TypeChecker): boolean {
  if (/^(#|__[#@])/.test(symbol.name) || has(symbol.valueDeclaration, ts.ModifierFlags.Private)) return false;
  return !symbol.getJsDocTags(checker).some(({ name }) => name === 'internal');
}

function toSortedRecord<T>(entries: readonly (readonly [string, T])[]): Record<string, T> {
  return Object.fromEntries(entries.toSorted(([a], [b]) => (a < b ? -1 : 1)));
}
