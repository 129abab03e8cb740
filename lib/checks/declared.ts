import type { Kind, ObjectOf } from '../api/schema/kind';
import type { FieldError } from '../api/schema/validation';
import { type Cluster, type ClusterSpec, resolveClusterSpec, type ResolvedClusterSpec } from '../api/v1/cluster/kind';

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

/** A manifest, with the place where it is declared. */
export interface Declared<M = Manifest> {
  /** A construct's path, or a file and a line. Messages use it to point at other objects. */
  readonly source: string;
  readonly manifest: M;
}

export type Severity = 'error' | 'warning';

/** A problem of one object that its schema cannot find, since it depends on other objects, the date or a policy. */
export interface Finding extends FieldError {
  readonly severity: Severity;
  /** The object that has the problem. This is the very entry that was passed in, so callers can compare by identity. */
  readonly at: Declared;
}

export function isOfKind({ apiVersion, kind }: Manifest, wanted: Pick<Manifest, 'apiVersion' | 'kind'>): boolean {
  return apiVersion === wanted.apiVersion && kind === wanted.kind;
}

const validated = new WeakMap<Manifest, { kind: Kind; errors: readonly FieldError[] }>();

/**
 * `kind.validate`, cached for a manifest that no longer changes. Validation is the slowest step, and several checks
 * need it.
 */
export function findSchemaErrors(manifest: Manifest, kind: Kind): readonly FieldError[] {
  const known = validated.get(manifest);
  if (known?.kind === kind) return known.errors;
  const errors = kind.validate(manifest);
  validated.set(manifest, { kind, errors });
  return errors;
}

/** The valid objects of a kind. An invalid object has errors of its own, and nothing can be concluded from it. */
export function filterValid<K extends Kind>(declared: readonly Declared[], kind: K): Declared<ObjectOf<K>>[] {
  return declared.filter(
    (entry): entry is Declared<ObjectOf<K>> =>
      isOfKind(entry.manifest, kind) && findSchemaErrors(entry.manifest, kind).length === 0,
  );
}

/** The API group of an object, which is empty for Kubernetes' core group. */
export function getApiGroup({ apiVersion }: Pick<Manifest, 'apiVersion'>): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf('/')));
}

/** `<group>/<kind>`, such as `apps/Deployment` or `/Secret`. */
export function formatGroupKind(manifest: Pick<Manifest, 'apiVersion' | 'kind'>): string {
  return `${getApiGroup(manifest)}/${manifest.kind}`;
}

const resolved = new WeakMap<Manifest, ResolvedClusterSpec>();

/**
 * Fills in each database's defaults once, and caches the result for all checks and policy rules. The manifests must not
 * change afterwards.
 */
export function resolveSpecs(databases: readonly Declared<Cluster>[]): void {
  for (const { manifest } of databases) resolved.set(manifest, resolveClusterSpec(manifest.spec));
}

/**
 * The spec with its defaults. A manifest that `resolveSpecs` has not seen, as in the test of a policy's rule, is
 * resolved anew.
 */
export function getResolvedSpec(database: Manifest): ResolvedClusterSpec {
  return resolved.get(database) ?? resolveClusterSpec(database.spec as ClusterSpec);
}
