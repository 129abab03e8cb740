import { z } from 'zod';
import type { GivenStore, StoreAuth, StoreDefaults } from '../v1/store';

/** A store with nothing left unset. No `endpoint` means Amazon S3. */
export const storeSchema = z.object({
  destination: z.string(),
  endpoint: z.string().optional(),
  region: z.string(),
  auth: z.enum(['Secret', 'WebIdentity']),
  /**
   * The `auth` value `PodIdentity` is stored as `WebIdentity` with this flag. An agent of an earlier release would
   * refuse its whole configuration if `auth` had an unknown value. With the flag, it keeps its database running.
   */
  podIdentity: z.literal(true).optional(),
  credentialsSecret: z.string(),
});

export type Store = z.output<typeof storeSchema>;

/** A store's `auth`, as a spec writes it. */
export function getStoreAuth(store: Store): StoreAuth {
  return store.podIdentity ? 'PodIdentity' : store.auth;
}

/**
 * Fills in a store from the platform's settings. Returns `undefined` if neither names a destination.
 *
 * @param database The database whose default destination is meant.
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
  const auth = given.auth ?? backup.auth ?? 'Secret';
  return {
    destination,
    endpoint: trim(given.endpoint ?? backup.endpoint),
    region: given.region ?? backup.region ?? 'us-east-1',
    ...(auth === 'PodIdentity' ? { auth: 'WebIdentity', podIdentity: true } : { auth: auth }),
    credentialsSecret: given.credentialsSecret ?? backup.credentialsSecret ?? 'backup-credentials',
  };
}
