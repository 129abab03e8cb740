import { BACKUP_KEY } from '../../lib/api/v1/cluster/backup';
import { isUsableUrl } from '../../lib/api/v1/store';
import { passphraseOf, type Repository } from './repository';
import type { StoreAccess, StoreKeys } from './store-access';
import { StoreError } from './store-error';

export const STANZA = 'db';

export type Options = Record<string, string | number | undefined>;

/** pgBackRest's options for one repository, less their `repoN-`. With none, for the destination's own folder. */
export function repositoryOptions(access: StoreAccess, repository: Repository | undefined, caFile: string): Options {
  const { store, keys, authority } = access;
  const [bucket = '', ...folders] = store.destination.slice('s3://'.length).split('/');
  const amazon = `https://s3.${store.region}.amazonaws.com${store.region.startsWith('cn-') ? '.cn' : ''}`;
  const url = store.endpoint ?? amazon;
  if (!isUsableUrl(url)) {
    const field = store.endpoint ? 'endpoint' : 'region';
    throw new StoreError('EndpointInvalid', `${url} has no valid host and port. Correct the store's ${field}.`);
  }
  const { protocol, hostname, port } = new URL(url);
  return {
    type: 's3',
    path: `/${[...folders, ...(repository ? [repository.name] : [])].join('/')}`,
    's3-bucket': bucket,
    's3-region': store.region,
    's3-endpoint': protocol === 'https:' ? hostname : `http://${hostname}`,
    'storage-port': port || (protocol === 'https:' ? 443 : 80),
    // Other services seldom have a name for each bucket, and Amazon's certificate covers none with a dot.
    's3-uri-style': store.endpoint || bucket.includes('.') ? 'path' : 'host',
    's3-key-type': keys || store.podIdentity ? 'shared' : 'web-id',
    ...keyOptions(keys),
    'storage-ca-file': authority ? caFile : undefined,
    // A database has a thousand small files, and each would cost a request.
    bundle: 'y',
    ...(repository?.encrypted && {
      'cipher-type': 'aes-256-cbc',
      'cipher-pass': passphraseOf(rootKeyOf(access), repository),
    }),
  };
}

export function keyOptions(keys: StoreKeys | undefined): Options {
  return { 's3-key': keys?.id, 's3-key-secret': keys?.secret, 's3-token': keys?.token || undefined };
}

function rootKeyOf({ rootKey, keySecret, store }: StoreAccess): string {
  if (rootKey) return rootKey;
  const fix = keySecret
    ? `the Secret ${keySecret} is missing or has no "${BACKUP_KEY}". Apply the copy that was saved of it`
    : 'no keySecret is named. Name the Secret that holds their key';
  throw new StoreError('KeyMissing', `The backups in ${store.destination} are encrypted, but ${fix}.`);
}

export function formatOptions(general: Options, repositories: readonly Options[]): string {
  const lines = (options: Options, prefix: string): string[] =>
    Object.entries(options).flatMap(([name, value]) => (value === undefined ? [] : [`${prefix}${name}=${value}`]));
  const numbered = repositories.flatMap((options, index) => lines(options, `repo${index + 1}-`));
  return ['[global]', ...lines(general, ''), ...numbered, ''].join('\n');
}
