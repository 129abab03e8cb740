import type { Kind, ObjectOf } from '../api/schema/kind';
import type { Fault } from '../api/schema/validation';

/** An object as it is written. */
export interface Manifest {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: {
    readonly name: string;
    readonly namespace?: string;
    readonly labels?: Readonly<Record<string, string>>;
    readonly annotations?: Readonly<Record<string, string>>;
  };
  readonly spec?: unknown;
}

/** A manifest, and where a person finds it. */
export interface Declared<M = Manifest> {
  /** A construct's path, or a file and a line. Messages use it to point at other objects. */
  readonly source: string;
  readonly manifest: M;
}

export type Severity = 'error' | 'warning';

/** A fault of one object that shows only beside others, or against a date or a policy. */
export interface Finding extends Fault {
  readonly severity: Severity;
  /** The very entry that was passed in. */
  readonly at: Declared;
}

export function isOfKind({ apiVersion, kind }: Manifest, wanted: Pick<Manifest, 'apiVersion' | 'kind'>): boolean {
  return apiVersion === wanted.apiVersion && kind === wanted.kind;
}

const judged = new WeakMap<Manifest, { kind: Kind; faults: readonly Fault[] }>();

/** `kind.validate`, remembered for a manifest that no longer changes. It is the dearest step, and several need it. */
export function schemaFaultsOf(manifest: Manifest, kind: Kind): readonly Fault[] {
  const known = judged.get(manifest);
  if (known?.kind === kind) return known.faults;
  const faults = kind.validate(manifest);
  judged.set(manifest, { kind, faults });
  return faults;
}

/** An invalid object has faults of its own, and nothing can be concluded from it. */
export function validOfKind<K extends Kind>(declared: readonly Declared[], kind: K): Declared<ObjectOf<K>>[] {
  return declared.filter(
    (entry): entry is Declared<ObjectOf<K>> =>
      isOfKind(entry.manifest, kind) && schemaFaultsOf(entry.manifest, kind).length === 0,
  );
}

/** Empty for Kubernetes' core group. */
export function groupOf({ apiVersion }: Pick<Manifest, 'apiVersion'>): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf('/')));
}

/** `<group>/<kind>`, such as `apps/Deployment` or `/Secret`. */
export function typeOf(manifest: Pick<Manifest, 'apiVersion' | 'kind'>): string {
  return `${groupOf(manifest)}/${manifest.kind}`;
}
