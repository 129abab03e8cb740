import { rootCertificates } from 'node:tls';
import { BACKUP_KEY } from '../../lib/api/v1/cluster/backup';
import { STORE_SECRET_KEYS } from '../../lib/api/v1/store';
import type { Store } from '../../lib/api/wire/store';
import type { PodIdentity } from './s3/pod-identity';
import { StoreError } from './store-error';

/** A Secret's values as text, or `undefined` if there is no such Secret. */
export type SecretValues = Readonly<Record<string, string>> | undefined;

export interface StoreKeys {
  readonly id: string;
  readonly secret: string;
  readonly token?: string;
}

/** All that it takes to read and write a destination. */
export interface StoreAccess {
  readonly store: Store;
  /** Left out with a web identity or a pod identity. */
  readonly keys?: StoreKeys;
  /** Where the keys come from, if the store takes a pod identity. */
  readonly podIdentity?: PodIdentity;
  /** The authority of the store's certificate, in place of the system's. */
  readonly authority?: string;
  readonly keySecret?: string;
  /** What the passphrase of each encrypted repository derives from. */
  readonly rootKey?: string;
}

export interface StoreSecrets {
  readonly credentials: SecretValues;
  readonly keySecret?: string;
  readonly key?: SecretValues;
}

/** @throws StoreError if the credentials are missing or malformed. A missing key matters only once it is needed. */
export function storeAccess(store: Store, secrets: StoreSecrets, env: NodeJS.ProcessEnv = process.env): StoreAccess {
  const { credentials, keySecret, key } = secrets;
  const { accessKey, secretKey, sessionToken, authority } = STORE_SECRET_KEYS;
  // A Secret that was made from a file often ends in a newline.
  const common = { store, authority: credentials?.[authority], keySecret, rootKey: key?.[BACKUP_KEY]?.trim() };
  if (store.podIdentity) return common;
  if (store.auth === 'WebIdentity') {
    // pgBackRest checks the certificate of STS, which is public, against the same file as the store's.
    const authorities = common.authority && [common.authority, ...rootCertificates].join('\n');
    if (env.AWS_ROLE_ARN && env.AWS_WEB_IDENTITY_TOKEN_FILE) return { ...common, authority: authorities };
    throw new StoreError(
      'IdentityMissing',
      'The pod has no AWS_ROLE_ARN and AWS_WEB_IDENTITY_TOKEN_FILE. Name the role in ' +
        'spec.serviceAccount.annotations, then delete the pods one at a time, so that they are given both.',
    );
  }
  const name = store.credentialsSecret;
  const read = (field: string): string | undefined => {
    const value = credentials?.[field]?.trim();
    if (!value || !/\p{Cc}/u.test(value)) return value;
    throw new StoreError('CredentialsMalformed', `${field} of the Secret ${name} must be one line of text.`);
  };
  const [id, secret] = [read(accessKey), read(secretKey)];
  if (id && secret) return { ...common, keys: { id, secret, token: read(sessionToken) } };
  const fault = credentials ? `has no ${id ? secretKey : accessKey}` : 'does not exist';
  throw new StoreError(
    'CredentialsMissing',
    `The Secret ${name} ${fault}. It needs the keys ${accessKey} and ${secretKey}, in the database's namespace.`,
  );
}
