import type { ArchiveSource, SourceConfig } from '../../lib/api/wire/sources';
import type { Sources } from '../sources/sources';
import { BlockedError, toBlockedError } from '../store/errors';
import { fingerprint } from '../store/repository';

export type BootstrapSource = Exclude<SourceConfig, { kind: 'standby' }>;
/** What the cluster's backup destination holds: no backup, backups of this cluster, or another cluster's archive. */
export type DestinationContent = 'nothing' | 'own' | 'foreign';

/**
 * Decides where a cluster without data gets its data from, given what its backup destination holds. A `bootstrap` left
 * in Git only says how the cluster once began, so the cluster's own archive takes precedence.
 *
 * @throws BlockedError if a person has to decide.
 */
export function decideSource(
  source: BootstrapSource,
  ownArchive: ArchiveSource,
  content: DestinationContent,
): BootstrapSource {
  const { destination } = ownArchive.store;
  if (content === 'foreign' && source.kind === 'empty') {
    const message = `${destination} holds another cluster's archive, which is left untouched.`;
    throw new BlockedError('ForeignArchive', `${message} Set spec.backup.destination to a path of this cluster's own.`);
  }
  if (content !== 'own') return source;
  const { onExistingArchive } = source;
  if (onExistingArchive === 'Restore') return { kind: 'restore', archive: ownArchive, onExistingArchive };
  const start = source.kind === 'empty' ? 'start empty' : 'start from spec.bootstrap, which is likely older';
  throw new BlockedError(
    'ArchiveExists',
    `${destination} holds backups of this cluster, so it does not ${start}. To restore them, set spec.bootstrap to ` +
      `{ restore: { destination: ${destination} } }. To start anew, set another spec.backup.destination.`,
  );
}

/** Reads the cluster's backup destination, and applies `decideSource` to what it holds. */
export async function chooseSource(
  sources: Sources,
  source: BootstrapSource,
  signal: AbortSignal,
): Promise<BootstrapSource> {
  const { backup } = sources.config;
  if (!backup || (source.kind === 'restore' && isOwnDestination(sources, source.archive))) return source;
  const ownArchive = { store: backup.store, keySecret: backup.keySecret };
  const content = await inspectDestination(sources, ownArchive, fingerprint(backup.owner), signal).catch(
    (error: unknown) => {
      const { reason, message } = toBlockedError(error, 'StoreUnreadable');
      throw new BlockedError(
        reason,
        `${message} A new cluster starts only when it has seen what its destination holds.`,
      );
    },
  );
  return decideSource(source, ownArchive, content);
}

export function isOwnDestination({ config: { backup } }: Sources, { store }: ArchiveSource): boolean {
  return backup?.store.destination === store.destination && backup.store.endpoint === store.endpoint;
}

async function inspectDestination(
  sources: Sources,
  archive: ArchiveSource,
  owner: string,
  signal: AbortSignal,
): Promise<DestinationContent> {
  const destination = await sources.destination(archive);
  const { repositories, foreign } = await destination.list(signal);
  if (foreign || repositories.some((repository) => repository.owner !== owner)) return 'foreign';
  for (const repository of repositories.toReversed()) {
    if ((await destination.readContents(repository, signal)).backups.length > 0) return 'own';
  }
  return 'nothing';
}
