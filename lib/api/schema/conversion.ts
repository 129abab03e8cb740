import type { z } from 'zod';
import { isRecord, type PrinterColumn } from './openapi';
import type { CelValidation } from './rules';
import { findNewerFormatError } from './stored-format';
import { type FieldError, formatFieldError } from './validation';

/** A spec in which any field may be missing. During a server-side apply, the API server converts partial objects. */
export type PartOf<T> = T extends readonly (infer Item)[]
  ? PartOf<Item>[]
  : T extends object
    ? { [Name in keyof T]?: PartOf<T[Name]> }
    : T;

/** A version of a kind that is still served but no longer stored. Its status has the current version's schema. */
export interface OlderVersion<Older extends z.ZodType = z.ZodType, Current extends z.ZodType = z.ZodType> {
  readonly version: string;
  /**
   * An object that is written through this version is validated by this schema alone, so make the schema as strict as
   * the current version's.
   */
  readonly spec: Older;
  toCurrent(spec: PartOf<z.input<Older>>): PartOf<z.input<Current>>;
  /** The fields that this function leaves out are kept in an annotation, and are put back after `toCurrent`. */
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
  findSpecErrors(spec: unknown): FieldError[];
}

/**
 * This annotation appears only when an object is read through an older version. It holds the fields that the older
 * version lacks, so that an edit through that version keeps them.
 */
export const KEPT_ANNOTATION = 'platform.example.com/newer-fields';

type KeptFields = readonly (readonly [path: readonly string[], value: unknown])[];

/** Converts an object to another version of its kind, by way of the current version. */
export function convertObject(versions: Versions, object: Versioned, apiVersion: string): Versioned {
  const from = findOlderVersion(versions, object.apiVersion);
  const to = findOlderVersion(versions, apiVersion);
  if (from === to) return object;
  const { [KEPT_ANNOTATION]: keptText, ...annotations } = object.metadata?.annotations ?? {};
  let { spec } = object;
  let kept: KeptFields = [];
  if (from && isRecord(spec)) spec = restoreKeptFields(cloneAsJson(from.toCurrent(spec)), keptText, versions);
  if (to && isRecord(spec)) {
    const older = cloneAsJson(to.fromCurrent(structuredClone(spec)));
    kept = findMissingFields(to.toCurrent(structuredClone(older)), spec, []);
    spec = older;
  }
  const all =
    kept.length > 0 ? { ...annotations, [KEPT_ANNOTATION]: JSON.stringify([{ format: 1 }, ...kept]) } : annotations;
  const metadata = { ...object.metadata, annotations: Object.keys(all).length > 0 ? all : undefined };
  return { ...object, apiVersion, metadata, spec };
}

/** Finds the older version that `apiVersion` names. Returns `undefined` for the current version. */
function findOlderVersion(
  { group, version, kind, olderVersions }: Versions,
  apiVersion = '',
): OlderVersion | undefined {
  if (apiVersion === `${group}/${version}`) return undefined;
  const older = olderVersions.find((each) => apiVersion === `${group}/${each.version}`);
  if (older) return older;
  throw new Error(`${kind} has no version "${apiVersion}" here. Deploy the controller that was built with this CRD.`);
}

/** Returns a deep copy without the members that are `undefined`. */
function cloneAsJson(spec: unknown): unknown {
  return JSON.parse(JSON.stringify(spec ?? {}));
}

/** The fields of `complete` that `part` lacks. Lists are not searched, since their items have no identity. */
function findMissingFields(part: unknown, complete: unknown, path: readonly string[]): KeptFields {
  if (part === undefined) return complete === undefined ? [] : [[path, complete]];
  if (!isRecord(part) || !isRecord(complete)) return [];
  return Object.entries(complete).flatMap(([name, value]) =>
    findMissingFields(getOwnField(part, name), value, [...path, name]),
  );
}

/**
 * Puts the kept fields back and validates the result, since anyone can edit the annotation and the API server does not
 * validate what a webhook returns.
 */
function restoreKeptFields(spec: unknown, keptText: string | undefined, versions: Versions): unknown {
  if (keptText === undefined) return spec;
  const known = new Set(versions.findSpecErrors(spec).map(({ field }) => field));
  const restored = parseKept(keptText).reduce((result, [path, value]) => withField(result, path, value), spec);
  const error = versions.findSpecErrors(restored).find(({ field }) => !known.has(field));
  if (!error) return restored;
  throw new Error(
    `With the fields in the annotation ${KEPT_ANNOTATION}, ${formatFieldError(error)} ` +
      `Make the change through ${versions.group}/${versions.version}, or remove the annotation to drop those fields.`,
  );
}

function parseKept(text: string): KeptFields {
  const formatError = findNewerFormatError(`The annotation ${KEPT_ANNOTATION}`, text);
  if (formatError) throw formatError;
  const isEntry = (entry: unknown): boolean =>
    Array.isArray(entry) && Array.isArray(entry[0]) && entry[0].every((name) => typeof name === 'string');
  try {
    const entries: unknown = JSON.parse(text);
    return Array.isArray(entries) ? (entries.filter(isEntry) as KeptFields) : [];
  } catch {
    return [];
  }
}

/**
 * Returns `parent` with the field added. Nothing is added if the field is already set, or if the object that held the
 * field has been removed.
 */
function withField(parent: unknown, [name, ...below]: readonly string[], value: unknown): unknown {
  if (name === undefined) return parent ?? value;
  if (!isRecord(parent)) return parent;
  const member = withField(getOwnField(parent, name), below, value);
  return member === undefined ? parent : { ...parent, [name]: member };
}

function getOwnField(record: Record<string, unknown>, name: string): unknown {
  return Object.hasOwn(record, name) ? record[name] : undefined;
}
