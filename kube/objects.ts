// What all Kubernetes objects share: metadata, keys, times, resource versions and API paths.
export interface OwnerReference {
  apiVersion: string;
  kind: string;
  name: string;
  uid: string;
  controller?: boolean;
  blockOwnerDeletion?: boolean;
}

/** Which fields one manager has set, in the API server's `FieldsV1` form. */
export interface ManagedFields {
  manager?: string;
  operation?: string;
  apiVersion?: string;
  subresource?: string;
  time?: string;
  fieldsType?: string;
  fieldsV1?: object;
}

/** Identifies one object. An object's `metadata` can be used as its key. */
export interface ObjectKey {
  name: string;
  namespace?: string;
}

export interface ObjectMeta extends ObjectKey {
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  deletionGracePeriodSeconds?: number;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  finalizers?: string[];
  ownerReferences?: OwnerReference[];
  managedFields?: ManagedFields[];
}

/** The client fills in `apiVersion` and `kind`, both on what it sends and on what it returns. */
export interface KubeObject {
  apiVersion?: string;
  kind?: string;
  metadata: ObjectMeta;
}

/** Where the API server keeps objects of type `T`. */
export interface Resource<T extends KubeObject = KubeObject> {
  readonly apiVersion: string;
  readonly kind: string;
  readonly plural: string;
  readonly namespaced: boolean;
  /** This is never set. It only carries `T` to the client's methods. */
  readonly objectType?: T;
}

/** `namespace/name`, or the bare name of a cluster-scoped object. */
export function formatKey({ name, namespace }: ObjectKey): string {
  return namespace ? `${namespace}/${name}` : name;
}

export function parseKey(text: string): ObjectKey {
  const slash = text.indexOf('/');
  return slash < 0 ? { name: text } : { namespace: text.slice(0, slash), name: text.slice(slash + 1) };
}

/** Formats a `MicroTime`, as in a Lease. The API server requires exactly six fractional digits. */
export function microTime(date: Date = new Date()): string {
  return date.toISOString().replace('Z', '000Z');
}

/** Formats a `Time`. The API server stores only seconds, so a finer time would never equal the stored value. */
export function timestamp(date: Date = new Date()): string {
  return date.toISOString().replace(/\.\d+Z$/, 'Z');
}

const DECIMAL = /^[1-9]\d*$/;

/**
 * Whether one `resourceVersion` is later than another of the same kind of resource. Versions are decimal integers of
 * any length, so they are never turned into numbers. A version that is not such an integer counts as neither later nor
 * earlier.
 */
export function isLaterVersion(version: string | undefined, than: string | undefined): boolean {
  if (version === undefined || than === undefined || !DECIMAL.test(version) || !DECIMAL.test(than)) return false;
  return version.length === than.length ? version > than : version.length > than.length;
}

/**
 * Encodes one segment of an API path. Names can come from users, and must never make the path lead to another object.
 */
function encodeSegment(what: string, value: string): string {
  if (!value || value === '.' || value === '..') throw new Error(`"${value}" is not a valid ${what}.`);
  return encodeURIComponent(value);
}

/** With no namespace, a namespaced resource's path covers all namespaces. */
export function collectionPath({ apiVersion, plural, namespaced }: Resource, namespace?: string): string {
  const root = apiVersion.includes('/') ? `/apis/${apiVersion}` : `/api/${apiVersion}`;
  if (!namespaced || namespace === undefined) return `${root}/${plural}`;
  return `${root}/namespaces/${encodeSegment('namespace', namespace)}/${plural}`;
}

export function objectPath(resource: Resource, { name, namespace }: ObjectKey, subresource?: string): string {
  if (resource.namespaced && !namespace) throw new Error(`${resource.kind} "${name}" needs a namespace.`);
  const path = `${collectionPath(resource, namespace)}/${encodeSegment(`${resource.kind} name`, name)}`;
  return subresource ? `${path}/${subresource}` : path;
}
