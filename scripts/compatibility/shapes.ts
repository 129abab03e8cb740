// The package's exports as plain data: what `read-exports.ts` writes, and `compare-exports.ts` reads.

/** A string is a primitive, a literal, a type parameter, or a computed type as TypeScript prints it. */
export type Type = string | Union | Reference | Shape;

interface Union {
  readonly anyOf: readonly Type[];
}

export interface Reference {
  /** A key of `Exports.shapes`, or else the name of a library's type. */
  readonly ref: string;
  readonly library?: true;
  readonly args?: readonly Type[];
}

export interface Shape {
  /** An index signature is the member `[string]`. */
  readonly members?: Members;
  readonly calls?: readonly Signature[];
  readonly constructors?: readonly Signature[];
  readonly typeParameters?: readonly Parameter[];
  /** Set for the instances of a class: its ancestors that a program can name. */
  readonly extends?: readonly string[];
}

export type Members = Readonly<Record<string, Member>>;

export interface Member {
  readonly type: Type;
  readonly optional?: true;
  readonly writable?: true;
  readonly protected?: true;
  readonly abstract?: true;
  /** The text of the member's `@default` tag. */
  readonly default?: string;
}

export interface Parameter extends Member {
  readonly name: string;
}

export interface Signature {
  readonly typeParameters?: readonly Parameter[];
  readonly parameters: readonly Parameter[];
  readonly returns: Type;
  /** This is set for the constructor of an abstract class. */
  readonly abstract?: true;
  readonly protected?: true;
}

/** A class is both a value and a type. */
export interface Export {
  readonly value?: Type;
  readonly type?: Type;
}

export interface Exports {
  /** The exports, by the module name that a program imports from, and then by their own name. */
  readonly entries: Readonly<Record<string, Readonly<Record<string, Export>>>>;
  /** Our classes and interfaces that the exports lead to, exported or not. */
  readonly shapes: Readonly<Record<string, Shape>>;
}
