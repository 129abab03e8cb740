import { BACKUP_KEY } from '../../lib/api/v1/cluster/backup';
import type { PgBackRestOptions, StoreAccess } from './provider';
import { derivePassphrase, type Repository } from './repository';
import { getProvider } from './store-access';
import { StoreError } from './store-error';

/**
 * Builds pgBackRest's options for one repository, without their `repoN-` prefix. Without a repository, the options
 * point at the destination's own folder.
 */
export function buildRepositoryOptions(
  access: StoreAccess,
  repository: Repository | undefined,
  caFile: string,
): PgBackRestOptions {
  return {
    ...getProvider(access.store).buildOptions(access, repository?.name, caFile),
    // A database has a thousand small files, and without bundling each would cost a request.
    bundle: 'y',
    ...(repository?.encrypted && {
      'cipher-type': 'aes-256-cbc',
      'cipher-pass': derivePassphrase(requireRootKey(access), repository),
    }),
  };
}

function requireRootKey({ rootKey, keySecret, store }: StoreAccess): string {
  if (rootKey) return rootKey;
  const fix = keySecret
    ? `the Secret ${keySecret} is missing or has no "${BACKUP_KEY}". Apply the copy that was saved of it`
    : 'no keySecret is named. Name the Secret that holds their key';
  throw new StoreError('KeyMissing', `The backups in ${store.destination} are encrypted, but ${fix}.`);
}
