import type { z } from 'zod';
import { isRecord, type PrinterColumn } from './openapi';
import type { CelValidation } from './rules';
import { newerFormatOf } from './stored-format';
import { describeFault, type Fault } from './validation';

/** A spec of which any field may be missing. For a server-side apply, the API server converts parts of objects. */
export type PartOf<T> = T extends readonly (infer Item)[]
  ? PartOf<Item>[]
  : T extends object
    ? { [Name in keyof T]?: PartOf<T[Name]> }
    : T;

/** A version that is still served, and no longer stored. It has the current version's status. */
export interface OlderVersion<Older extends z.ZodType = z.ZodType, Current extends z.ZodType = z.ZodType> {
  readonly version: string;
  /** What is written through this version is validated by this schema alone, so make it as strict as the current. */
  readonly spec: Older;
  toCurrent(spec: PartOf<z.input<Older>>): PartOf<z.input<Current>>;
  /** The fields that it leaves out travel in an annotation, and are put back after `toCurrent`. */
  fromCurrent(spec: PartOf<z.input<Current>>): PartOf<z.input<Older>>;
  /** @default only Age */
  readonly columns?: readonly PrinterColumn[];
  readonly changeRules?: readonly CelValidation[];
}

/** An object in any version of its kind. */
export interface Versioned {
  readonly apiVersion?: string;
  readonly metadata?: { readonly annotations?: Readonly<Record<string, string>> };
  readonly spec?: unknown;
}

interface Versions {
  readonly group: string;
  readonly version: string;
  readonly kind: string;
  readonly olderVersions: readonly OlderVersion[];
  faultsOf(spec: unknown): Fault[];
}

/** Seen only through an older version: the fields that it has no place for, so that an edit through it keeps them. */
export const KEPT_ANNOTATION = 'platform.example.com/newer-fields';

type Kept = readonly (readonly [path: readonly string[], value: unknown])[];

/** Converts by way of the current version. */
export function convertObject(versions: Versions, object: Versioned, apiVersion: string): Versioned {
  const [from, to] = [object.apiVersion, apiVersion].map((each) => olderVersionOf(versions, each));
  if (from === to) return object;
  const { [KEPT_ANNOTATION]: keptText, ...annotations } = object.metadata?.annotations ?? {};
  let { spec } = object;
  let kept: Kept = [];
  if (from && isRecord(spec)) spec = restore(asJson(from.toCurrent(spec)), keptText, versions);
  if (to && isRecord(spec)) {
    const older = asJson(to.fromCurrent(structuredClone(spec)));
    kept = missingFrom(to.toCurrent(structuredClone(older)), spec, []);
    spec = older;
  }
  const all =
    kept.length > 0 ? { ...annotations, [KEPT_ANNOTATION]: JSON.stringify([{ format: 1 }, ...kept]) } : annotations;
  const metadata = { ...object.metadata, annotations: Object.keys(all).length > 0 ? all : undefined };
  return { ...object, apiVersion, metadata, spec };
}

/** `undefined` for the current version. */
function olderVersionOf({ group, version, kind, olderVersions }: Versions, apiVersion = ''): OlderVersion | undefined {
  if (apiVersion === `${group}/${version}`) return undefined;
  const older = olderVersions.find((each) => apiVersion === `${group}/${each.version}`);
  if (older) return older;
  throw new Error(`${kind} has no version "${apiVersion}" here. Deploy the controller that was built with this CRD.`);
}

/** A copy with no `undefined` members. */
function asJson(spec: unknown): unknown {
  return JSON.parse(JSON.stringify(spec ?? {}));
}

/** The fields of `whole` that `part` lacks. Lists are not looked into, since their items have no identity. */
function missingFrom(part: unknown, whole: unknown, path: readonly string[]): Kept {
  if (part === undefined) return whole === undefined ? [] : [[path, whole]];
  if (!isRecord(part) || !isRecord(whole)) return [];
  return Object.entries(whole).flatMap(([name, value]) => missingFrom(own(part, name), value, [...path, name]));
}

/** Anyone can edit the annotation, and the API server does not validate what a webhook returns. So this does. */
function restore(spec: unknown, keptText: string | undefined, versions: Versions): unknown {
  if (keptText === undefined) return spec;
  const known = new Set(versions.faultsOf(spec).map(({ field }) => field));
  const restored = parseKept(keptText).reduce((result, [path, value]) => withField(result, path, value), spec);
  const fault = versions.faultsOf(restored).find(({ field }) => !known.has(field));
  if (!fault) return restored;
  throw new Error(
    `With the fields in the annotation ${KEPT_ANNOTATION}, ${describeFault(fault)} ` +
      `Make the change through ${versions.group}/${versions.version}, or remove the annotation to drop those fields.`,
  );
}

function parseKept(text: string): Kept {
  const refusal = newerFormatOf(`The annotation ${KEPT_ANNOTATION}`, text);
  if (refusal) throw refusal;
  const isEntry = (entry: unknown): boolean =>
    Array.isArray(entry) && Array.isArray(entry[0]) && entry[0].every((name) => typeof name === 'string');
  try {
    const entries: unknown = JSON.parse(text);
    return Array.isArray(entries) ? (entries.filter(isEntry) as Kept) : [];
  } catch {
    return [];
  }
}

/** Adds the field, unless it is there or the object that held it has been removed. */
function withField(parent: unknown, [name, ...below]: readonly string[], value: unknown): unknown {
  if (name === undefined) return parent ?? value;
  if (!isRecord(parent)) return parent;
  const member = withField(own(parent, name), below, value);
  return member === undefined ? parent : { ...parent, [name]: member };
}

function own(record: Record<string, unknown>, name: string): unknown {
  return Object.hasOwn(record, name) ? record[name] : undefined;
}
