import type { KubeObject, ManagedFields } from '../../kube/objects';
import { digest } from './canonical';
import { covers, type FieldSet, isEmpty, splitExtraFields, union } from './field-sets';

/*
 * Decides whether an apply would change anything. Values are not compared, because the API server defaults and
 * normalises them. An annotation holds the digest of what we applied last, and `managedFields` shows whether that still
 * holds: whoever changes or removes a field takes its ownership from us. Both are on the object, so the result survives
 * a restart.
 */

const APPLIED_ANNOTATION = 'platform.example.com/applied';

export function withDigest<T extends KubeObject>(object: T): T {
  const annotations = { ...object.metadata.annotations, [APPLIED_ANNOTATION]: digest(object) };
  return { ...object, metadata: { ...object.metadata, annotations } };
}

export function isApplyBy(entry: ManagedFields, manager: string): boolean {
  return entry.manager === manager && entry.operation === 'Apply' && !entry.subresource;
}

/** Whether applying `desired` would change nothing. `desired` must come from `withDigest`. */
export function isUpToDate(stored: KubeObject, desired: KubeObject, manager: string, exclusive: boolean): boolean {
  const { annotations, managedFields = [] } = stored.metadata;
  if (annotations?.[APPLIED_ANNOTATION] !== desired.metadata.annotations?.[APPLIED_ANNOTATION]) return false;
  const ours = managedFields.find((entry) => isApplyBy(entry, manager));
  const theirs = managedFields
    .filter((entry) => entry !== ours)
    .map(getFields)
    .reduce(union, {});
  if (!ours || !covers(getFields(ours), theirs, pickOwnableFields(desired))) return false;
  return managedFields.every((entry) => isEmpty(split(entry, desired, exclusive).extra));
}

/**
 * Returns `managedFields` in which `manager` owns the unwanted fields that others have added, or `undefined` if there
 * are no such fields. The next apply then removes those fields: an apply removes only what its manager owns.
 */
export function takeOverExtraFields(
  stored: KubeObject,
  desired: KubeObject,
  manager: string,
  exclusive: boolean,
): ManagedFields[] | undefined {
  const entries = stored.metadata.managedFields ?? [];
  const others = entries
    .filter((entry) => !isApplyBy(entry, manager))
    .map((entry) => ({ entry, ...split(entry, desired, exclusive) }));
  if (others.every(({ extra }) => isEmpty(extra))) return undefined;
  const blank = { manager, operation: 'Apply', apiVersion: stored.apiVersion, fieldsType: 'FieldsV1', fieldsV1: {} };
  const ours = entries.find((entry) => isApplyBy(entry, manager)) ?? blank;
  return [
    { ...ours, fieldsV1: others.reduce((all, { extra }) => union(all, extra), getFields(ours)) },
    ...others.filter(({ kept }) => !isEmpty(kept)).map(({ entry, kept }) => ({ ...entry, fieldsV1: kept })),
  ];
}

function getFields(entry: ManagedFields): FieldSet {
  return (entry.fieldsV1 ?? {}) as FieldSet;
}

/**
 * Splits one manager's fields into those that may stay and those to remove. Metadata and status always stay, since they
 * are shared with other managers.
 */
function split(entry: ManagedFields, desired: KubeObject, exclusive: boolean): { kept: FieldSet; extra: FieldSet } {
  const fields = getFields(entry);
  const { 'f:metadata': _metadata, 'f:status': _status, ...body } = fields;
  const shared = Object.fromEntries(Object.entries(fields).filter(([step]) => !(step in body)));
  const { kept, extra } = splitExtraFields(body, desired, exclusive);
  return { kept: { ...shared, ...kept }, extra };
}

/**
 * Picks the fields that an apply can own. No manager owns an object's name or type, and an apply does not write status.
 */
function pickOwnableFields(object: KubeObject & { status?: unknown }): object {
  const { apiVersion: _apiVersion, kind: _kind, status: _status, metadata, ...body } = object;
  const { labels, annotations, finalizers, ownerReferences } = metadata;
  return { ...body, metadata: { labels, annotations, finalizers, ownerReferences } };
}
