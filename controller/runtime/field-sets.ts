import { canonicalJson, isRecord } from './canonical';

/**
 * The fields that one manager owns, as in `managedFields`. A key is `f:<name>` for a field, `k:<JSON of key fields>`
 * for an item of a keyed list, `v:<JSON>` for an item of a set, or `.` for the node itself. An empty node means that
 * the value is owned atomically.
 */
export interface FieldSet {
  readonly [step: string]: FieldSet;
}

export function isEmpty(value: object): boolean {
  return Object.keys(value).length === 0;
}

/**
 * Whether a `k:` or `v:` key names this list item. An item may leave out a key field that the API server defaults, such
 * as a port's `protocol`.
 */
function matchesItem(step: string, item: unknown): boolean {
  if (step.startsWith('v:')) return canonicalJson(JSON.parse(step.slice(2))) === canonicalJson(item);
  if (!step.startsWith('k:') || !isRecord(item)) return false;
  const key = Object.entries(JSON.parse(step.slice(2)) as Record<string, unknown>);
  const fits = ([name, value]: [string, unknown]): boolean =>
    item[name] === undefined ? name !== 'protocol' || value === 'TCP' : item[name] === value;
  return key.every(fits);
}

/** Whether `ours` holds every field that the value sets. `theirs` is what all other managers hold. */
export function covers(ours: FieldSet | undefined, theirs: FieldSet | undefined, value: unknown): boolean {
  if (value === undefined || value === null || (ours && isEmpty(ours))) return true;
  if (Array.isArray(value)) {
    // The API server never records an owner for an empty keyed list, so `ours` cannot be checked. An empty atomic list
    // stays ours until another manager fills it, and that manager then owns the complete list.
    if (value.length === 0) return !theirs || !isEmpty(theirs);
    const steps = Object.keys(ours ?? {});
    return value.every((item) =>
      steps.some((step) => matchesItem(step, item) && covers(ours?.[step], theirs?.[step], item)),
    );
  }
  const members = isRecord(value) ? Object.entries(value).filter(([, member]) => member !== undefined) : [];
  // An empty object must be owned like any other value, since it has a meaning: as a selector, it selects everything.
  if (members.length === 0) return ours !== undefined;
  return members.every(([name, member]) => covers(ours?.[`f:${name}`], theirs?.[`f:${name}`], member));
}

/**
 * Splits off the extra fields: items of a declared list that the value does not have and, if `exclusive`, any field
 * that the value does not declare.
 */
export function splitExtraFields(
  fields: FieldSet,
  value: unknown,
  exclusive: boolean,
): { kept: FieldSet; extra: FieldSet } {
  const kept: Record<string, FieldSet> = {};
  const extra: Record<string, FieldSet> = {};
  for (const [step, inner] of Object.entries(fields)) {
    const member = findMember(value, step);
    if (step === '.') {
      kept[step] = inner;
    } else if (member === undefined) {
      (exclusive || Array.isArray(value) ? extra : kept)[step] = inner;
    } else {
      const split = splitExtraFields(inner, member, exclusive);
      if (!isEmpty(split.extra)) extra[step] = split.extra;
      if (!isEmpty(split.kept) || isEmpty(inner)) kept[step] = split.kept;
    }
  }
  return { kept, extra };
}

function findMember(value: unknown, step: string): unknown {
  if (Array.isArray(value)) return value.find((item) => matchesItem(step, item));
  return isRecord(value) && Object.hasOwn(value, step.slice(2)) ? value[step.slice(2)] : undefined;
}

export function union(a: FieldSet, b: FieldSet): FieldSet {
  const merged: Record<string, FieldSet> = { ...a };
  for (const [step, inner] of Object.entries(b)) merged[step] = union(a[step] ?? {}, inner);
  return merged;
}
