import type { Backup, RepositoryContents } from '../../../agent/store/catalog';
import { buildNextRepository, fingerprint, type Repository } from '../../../agent/store/repository';

export const DAY = 864e5;
export const me = { owner: fingerprint('prod/shop/db'), lineage: fingerprint('lease'), systemId: '7001' };

export function repository(createdAt: number, changes: Partial<Repository> = {}): Repository {
  return buildNextRepository({ ...me, encrypted: false, ...changes }, undefined, createdAt);
}

/** Builds a backup, which is incremental if its label holds "_". */
export function backup(repo: Repository, label: string, startedAt: number, changes: Partial<Backup> = {}): Backup {
  return {
    id: `${repo.name}/${label}`,
    repository: repo,
    label,
    full: !label.includes('_'),
    startedAt,
    finishedAt: startedAt + 60_000,
    timeline: 2,
    stopLsn: 0x3000100,
    stopSegment: '000000020000000000000003',
    databaseBytes: 100,
    storedBytes: 10,
    ...changes,
  };
}

export function contents(
  repo: Repository,
  backups: Backup[],
  changes: Partial<RepositoryContents> = {},
): RepositoryContents {
  return { repository: repo, systemId: me.systemId, lastSegment: '000000020000000000000009', backups, ...changes };
}
