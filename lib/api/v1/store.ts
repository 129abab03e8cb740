import { z } from 'zod';
import { objectName, optional, text } from '../schema/fields';

const destination = text(/^s3:\/\/[a-z0-9][a-z0-9.-]{1,61}[a-z0-9](\/[\w-][\w.=-]*)*\/?$/, 1024, {
  problem: 'must be an S3 bucket and an optional path',
  fix: 'Write it like s3://bucket/path.',
});

const endpoint = text(/^https?:\/\/([A-Za-z0-9.-]+|\[[0-9A-Fa-f:]+\])(:\d{1,5})?\/?$/, 300, {
  problem: 'must be a URL with no path',
  fix: 'Write it like https://s3.example.com:9000.',
});

const region = text(/^[A-Za-z0-9][\w-]*$/, 63, { problem: 'is not a region', fix: 'Write it like eu-west-1.' });

const auth = z.enum(['Secret', 'WebIdentity', 'PodIdentity']);

type StoreAuth = z.output<typeof auth>;

/** Where backups are kept. What a cluster leaves unset comes from the platform. */
export const storeFields = {
  destination: optional(
    destination,
    'The bucket and path, as s3://bucket/path.',
    "<prefix>/<clusterName>/<namespace>/<name>, below the platform's destination",
  ),
  endpoint: optional(endpoint, 'The URL of an S3-compatible service.', "the platform's"),
  region: optional(region, "The bucket's region.", "the platform's"),
  auth: optional(auth, 'How to log in to the store.', "the platform's, else Secret"),
  credentialsSecret: optional(
    objectName,
    "The Secret with the store's credentials, in the database's own namespace.",
    "the platform's, else backup-credentials",
  ),
};

/** A store with nothing left unset. No `endpoint` means Amazon S3. */
export const storeSchema = z.object({
  destination: z.string(),
  endpoint: z.string().optional(),
  region: z.string(),
  auth: z.enum(['Secret', 'WebIdentity']),
  /**
   * `PodIdentity` is written as `WebIdentity` with this flag. An agent of an earlier release, which would refuse its
   * whole configuration for an unknown `auth`, then keeps its database running.
   */
  podIdentity: z.literal(true).optional(),
  credentialsSecret: z.string(),
});

export type Store = z.output<typeof storeSchema>;

/** A store as a spec or the platform gives it. */
export type GivenStore = Partial<Omit<Store, 'auth' | 'podIdentity'>> & { readonly auth?: StoreAuth };

/** A store's `auth`, as a spec writes it. */
export function authOf(store: Store): StoreAuth {
  return store.podIdentity ? 'PodIdentity' : store.auth;
}

/** The keys of a store's `credentialsSecret`. The last two are optional. */
export const STORE_SECRET_KEYS = {
  accessKey: 'AWS_ACCESS_KEY_ID',
  secretKey: 'AWS_SECRET_ACCESS_KEY',
  sessionToken: 'AWS_SESSION_TOKEN',
  authority: 'ca.crt',
} as const;

export interface StoreDefaults {
  readonly clusterName: string;
  readonly backup?: GivenStore;
}

/**
 * Fills in a store from the platform. `undefined` if neither names a destination.
 *
 * @param database The one whose default destination is meant.
 */
export function resolveStore(
  given: GivenStore,
  { clusterName, backup = {} }: StoreDefaults,
  database: { readonly namespace: string; readonly name: string },
): Store | undefined {
  const trim = (url: string | undefined): string | undefined => url?.replace(/\/$/, '');
  const prefix = trim(backup.destination);
  const destination =
    trim(given.destination) ?? (prefix && `${prefix}/${clusterName}/${database.namespace}/${database.name}`);
  if (!destination) return undefined;
  const login = given.auth ?? backup.auth ?? 'Secret';
  return {
    destination,
    endpoint: trim(given.endpoint ?? backup.endpoint),
    region: given.region ?? backup.region ?? 'us-east-1',
    ...(login === 'PodIdentity' ? { auth: 'WebIdentity', podIdentity: true } : { auth: login }),
    credentialsSecret: given.credentialsSecret ?? backup.credentialsSecret ?? 'backup-credentials',
  };
}

/** An endpoint in one spelling. It is empty where there is none. */
export function serviceOf(endpoint: string | undefined): string {
  const url = endpoint?.toLowerCase().replace(/\/$/, '') ?? '';
  return url.replace(/^(https:.*):443$|^(http:.*):80$/, '$1$2');
}

/** The schema's pattern also takes the port 99999, and hosts such as `[:]`. */
export function isUsableUrl(url: string): boolean {
  return URL.canParse(url) && new URL(url).port !== '0';
}
