import type { ArchiveSource, SourceConfig } from '../../lib/api/wire/sources';
import type { Sources } from '../sources/sources';
import { BlockedError, toBlockedError } from '../store/errors';
import { fingerprint } from '../store/repository';

export type FirstSource = Exclude<SourceConfig, { kind: 'standby' }>;
export type Found = 'nothing' | 'own' | 'foreign';

/**
 * What a cluster with no data is to begin with, given what its own destination holds. A `bootstrap` that has stayed in
 * Git tells of how the cluster once began, so the cluster's own archive comes before it.
 *
 * @throws if it must wait for a person.
 */
export function sourceOver(source: FirstSource, own: ArchiveSource, found: Found): FirstSource {
  const { destination } = own.store;
  if (found === 'foreign' && source.kind === 'empty') {
    const message = `${destination} holds another cluster's archive, which is left untouched.`;
    throw new BlockedError('ForeignArchive', `${message} Set spec.backup.destination to a path of this cluster's own.`);
  }
  if (found !== 'own') return source;
  const { onExistingArchive } = source;
  if (onExistingArchive === 'Restore') return { kind: 'restore', archive: own, onExistingArchive };
  const start = source.kind === 'empty' ? 'start empty' : 'start from spec.bootstrap, which is likely older';
  throw new BlockedError(
    'ArchiveExists',
    `${destination} holds backups of this cluster, so it does not ${start}. To restore them, set spec.bootstrap to ` +
      `{ restore: { destination: ${destination} } }. To start anew, set another spec.backup.destination.`,
  );
}

/** `sourceOver`, after a look at the destination. */
export async function chooseSource(sources: Sources, source: FirstSource, signal: AbortSignal): Promise<FirstSource> {
  const { backup } = sources.config;
  if (!backup || (source.kind === 'restore' && isOwnDestination(sources, source.archive))) return source;
  const own = { store: backup.store, keySecret: backup.keySecret };
  const found = await survey(sources, own, fingerprint(backup.owner), signal).catch((error: unknown) => {
    const { reason, message } = toBlockedError(error, 'StoreUnreadable');
    throw new BlockedError(reason, `${message} A new cluster starts only when it has seen what its destination holds.`);
  });
  return sourceOver(source, own, found);
}

export function isOwnDestination({ config: { backup } }: Sources, { store }: ArchiveSource): boolean {
  return backup?.store.destination === store.destination && backup.store.endpoint === store.endpoint;
}

async function survey(sources: Sources, archive: ArchiveSource, owner: string, signal: AbortSignal): Promise<Found> {
  const destination = await sources.destination(archive);
  const { repositories, foreign } = await destination.list(signal);
  if (foreign || repositories.some((repository) => repository.owner !== owner)) return 'foreign';
  for (const repository of repositories.toReversed()) {
    if ((await destination.contents(repository, signal)).backups.length > 0) return 'own';
  }
  return 'nothing';
}
