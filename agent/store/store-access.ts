import { BACKUP_KEY } from '../../lib/api/v1/cluster/backup';
import type { Store } from '../../lib/api/wire/store';
import type { SecretValues, StoreAccess, StoreProvider } from './provider';
import { s3Provider } from './s3';
import { StoreError } from './store-error';

const PROVIDERS: readonly StoreProvider[] = [s3Provider];

export function getProvider({ destination }: Store): StoreProvider {
  const provider = PROVIDERS.find(({ scheme }) => destination.startsWith(scheme));
  if (provider) return provider;
  throw new StoreError('EndpointInvalid', `This agent knows no store of the kind of ${destination}.`);
}

export interface StoreSecrets {
  readonly credentials: SecretValues;
  readonly keySecret?: string;
  readonly key?: SecretValues;
}

/**
 * Combines a store with the values of its Secrets. A missing encryption key is an error only once the key is needed.
 *
 * @throws StoreError if the credentials are missing or malformed.
 */
export function buildStoreAccess(
  store: Store,
  secrets: StoreSecrets,
  env: NodeJS.ProcessEnv = process.env,
): StoreAccess {
  const { credentials, keySecret, key } = secrets;
  // A Secret that was made from a file often ends in a newline.
  const common = { store, keySecret, rootKey: key?.[BACKUP_KEY]?.trim() };
  return { ...common, ...getProvider(store).readLogin(store, credentials, env) };
}

/** Turns pgBackRest's output into an error whose message a person can act on. */
export function explainFailure(output: string, store: Store, exitCode?: number): StoreError {
  const known = getProvider(store).explainFailure(output, store, exitCode);
  const detail = (/ERROR: \[\d+\]: (.*)/.exec(output)?.[1] ?? output.trim().split('\n')[0] ?? '').slice(0, 400);
  return known ?? new StoreError('PgBackRestFailed', `pgBackRest failed: ${detail}`, exitCode);
}
