import { valueAt } from '../../lib/api/schema/field-path';
import type { Kind } from '../../lib/api/schema/kind';
import { isRecord } from '../../lib/api/schema/openapi';
import { KINDS } from '../../lib/api/v1/kinds';
import { checkTogether, type Declared, type Manifest } from '../../lib/checks';
import { typeOf } from '../../lib/checks/declared';
import { groupBy } from '../../lib/checks/group-by';
import type { EnvironmentOf } from '../manifests/environments';
import { type Finding, readManifests, type SourceFile, type Written } from '../manifests/read';
import { faultsOf, locate } from './object';
import { recognize } from './recognize';

/** An object that was read, and what is wrong with it. */
export interface Inspected {
  readonly written: Written;
  readonly environment: string;
  /** The kind of ours that it is, or was meant to be. */
  readonly kind?: Kind;
  /** Left out if it has no type or no name. */
  readonly manifest?: Manifest;
  /** What is wrong with it by itself. */
  readonly findings: Finding[];
  /** What shows only beside the other objects of its environment. */
  readonly clashes: Finding[];
}

export interface Inspection {
  readonly objects: readonly Inspected[];
  /** Why objects may be missing. */
  readonly failures: readonly Finding[];
}

export interface ReadOptions {
  /** For our objects that name none. */
  readonly namespace?: string;
  /** Whether each folder is an environment, also where synth did not write it. */
  readonly perFolder?: boolean;
  /** Only warnings depend on it. */
  readonly now?: Date;
}

/** Reads files, and checks their objects one by one and together. */
export function inspect(files: readonly SourceFile[], environmentOf: EnvironmentOf, options: ReadOptions): Inspection {
  const { namespace, now = new Date() } = options;
  const readings = files.map(readManifests);
  const all = readings.flatMap(({ manifests }) => manifests);
  const ownKinds = kindsDefinedBy(all);
  const objects = all.map((written): Inspected => {
    const { object } = written;
    const isOwn = ownKinds.has(typeOf({ apiVersion: String(object.apiVersion), kind: String(object.kind) }));
    const { kind, faults } = isOwn ? { kind: undefined, faults: [] } : recognize(object);
    const findings = [
      ...written.slips,
      ...faults.map((fault) => locate(fault, fault.severity, written)),
      ...(kind ? faultsOf(kind, object) : []).map((fault) => locate(fault, 'error', written)),
    ];
    const environment = environmentOf(written.placeOf('').file);
    return { written, environment, kind, manifest: manifestOf(object, kind, namespace), findings, clashes: [] };
  });
  for (const together of groupBy(objects, ({ environment }) => environment).values()) addClashes(together, now);
  return { objects, failures: readings.flatMap(({ failures }) => failures) };
}

export function isError({ severity }: Pick<Finding, 'severity'>): boolean {
  return severity === 'error';
}

function addClashes(objects: readonly Inspected[], now: Date): void {
  const owners = new Map<Declared, Inspected>();
  for (const each of objects) {
    const { file, line } = each.written.placeOf('');
    if (each.manifest) owners.set({ source: `${file}:${line}`, manifest: each.manifest }, each);
  }
  for (const { at, severity, ...fault } of checkTogether([...owners.keys()], { now })) {
    const owner = owners.get(at);
    owner?.clashes.push(locate(fault, severity, owner.written));
  }
}

/** A team's own kinds may share a group with ours, or resemble their names. */
function kindsDefinedBy(all: readonly Written[]): Set<string> {
  const defined = all
    .filter(({ object }) => object.kind === 'CustomResourceDefinition')
    .map(({ object: { spec } }) => `${String(valueAt(spec, ['group']))}/${String(valueAt(spec, ['names', 'kind']))}`);
  return new Set(defined.filter((name) => !KINDS.some((kind) => name === typeOf(kind))));
}

function manifestOf(object: Written['object'], ours: Kind | undefined, byDefault?: string): Manifest | undefined {
  const { apiVersion, kind } = ours ?? object;
  const { metadata } = object;
  if (typeof apiVersion !== 'string' || typeof kind !== 'string') return undefined;
  if (!isRecord(metadata) || typeof metadata.name !== 'string') return undefined;
  const given = typeof metadata.namespace === 'string' ? metadata.namespace : undefined;
  const namespace = !ours ? given : ours.namespaced ? (given ?? byDefault) : undefined;
  const whole = { ...object, apiVersion, kind, metadata: { ...metadata, name: metadata.name, namespace } };
  return ours ? (withoutNulls(whole) as Manifest) : whole;
}

/** The API server stores no null field, and the rules on specs expect none. */
function withoutNulls(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutNulls);
  if (!isRecord(value)) return value;
  const entries = Object.entries(value).filter(([, child]) => child !== null);
  return Object.fromEntries(entries.map(([key, child]) => [key, withoutNulls(child)]));
}
