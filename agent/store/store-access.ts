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

/** @throws StoreError if the credentials are missing or malformed. A missing key matters only once it is needed. */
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

/** Turns what pgBackRest printed into the cause that a person can act on. */
export function explainFailure(output: string, store: Store, exitCode?: number): StoreError {
  const known = getProvider(store).explainFailure(output, store, exitCode);
  const detail = (/ERROR: \[\d+\]: (.*)/.exec(output)?.[1] ?? output.trim().split('\n')[0] ?? '').slice(0, 400);
  return known ?? new StoreError('PgBackRestFailed', `pgBackRest failed: ${detail}`, exitCode);
}
