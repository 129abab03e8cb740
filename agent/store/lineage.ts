import type { TimelineFork } from '../../lib/api/wire/record';
import { BlockedError, toBlockedError } from './blocked-error';
import { type Backup, type Contents, isoTime, usableBackups } from './catalog';
import type { Destination } from './destination';
import type { Repository } from './repository';
import { STANZA } from './repository-options';
import { timelineOf } from './wal-line';
import { listSegments, tailOf } from './wal-listing';

/** The repositories that one Lease wrote: backups, and one unbroken line of WAL through them. */
export interface Lineage {
  readonly id: string;
  /** Oldest first. */
  readonly repositories: readonly Contents[];
  readonly history: readonly TimelineFork[];
  /** Those that can be restored along the history, oldest first. Never empty. */
  readonly backups: readonly Backup[];
  readonly lastSegment: string;
  /** The segment after that, if it is missing while one of the next few is there. */
  readonly hole?: string;
  /** Nothing in it is later than this. */
  readonly archivedAt: number;
  readonly systemId: string | undefined;
  readonly major: number | undefined;
}

/** The lineages that have a backup, newest first. Each is opened only when it is asked for. */
export async function* readLineages(destination: Destination, signal: AbortSignal): AsyncGenerator<Lineage> {
  const { repositories: all } = await destination.list(signal);
  for (const id of new Set(all.map(({ lineage }) => lineage).reverse())) {
    const own = all.filter(({ lineage }) => lineage === id);
    const opened = await Promise.all(own.map((each) => open(destination, each, each === own.at(-1), signal)));
    const repositories = opened.filter((contents) => contents !== undefined);
    const furthest = repositories.toSorted((a, b) => (a.lastSegment ?? '').localeCompare(b.lastSegment ?? '')).at(-1);
    if (!furthest?.lastSegment || repositories.every(({ backups }) => backups.length === 0)) continue;
    const { lastSegment, systemId, major } = furthest;
    const [history, archivedAt = 0] = await Promise.all([
      destination.history(furthest, signal),
      destination.lastArchivedAt(furthest, signal),
    ]);
    const backups = repositories.flatMap((contents) => usableBackups(contents, history));
    const lineage = { id, repositories, history, backups, lastSegment, archivedAt, systemId, major };
    if (backups.length > 0) yield await endBeforeHole(destination, lineage, signal);
  }
}

/** `undefined` for one that holds nothing, and for an old one whose key has been given up with the encryption. */
async function open(
  destination: Destination,
  repository: Repository,
  newest: boolean,
  signal: AbortSignal,
): Promise<Contents | undefined> {
  const contents = await destination.contents(repository, signal).catch((error: unknown) => {
    if (newest || !['KeyMissing', 'WrongKey'].includes(toBlockedError(error, '').reason)) throw error;
  });
  if (contents?.archiveId !== undefined) return contents;
  const entries = newest ? await destination.files(repository, `archive/${STANZA}`, signal) : [];
  if (![...entries].some(([name]) => /^\d+-\d+$/.test(name))) return undefined;
  const message = `${destination.access.store.destination}/${repository.name} holds the latest WAL, but has lost its .info files.`;
  throw new BlockedError(
    'RepositoryDamaged',
    `${message} Put them back, or move that folder away to restore what came before.`,
  );
}

async function endBeforeHole(destination: Destination, lineage: Lineage, signal: AbortSignal): Promise<Lineage> {
  const { history, backups, repositories, lastSegment } = lineage;
  const backup = backups.at(-1);
  const tail = backup ? tailOf(history, backup, lastSegment) : [];
  if (!backup || tail.length < 3) return lineage;
  const folders = [...new Set(tail.map((name) => name.slice(0, 16)))];
  const since = repositories.filter(({ repository }) => repository.name >= backup.repository.name);
  const present = (await Promise.all(since.map((each) => listSegments(destination, each, signal, folders)))).flat();
  const hole = tail.findIndex((name) => !present.includes(name));
  const end = tail[hole - 1];
  if (end === undefined) return lineage;
  const reached = history.filter(({ timeline }) => timeline <= timelineOf(end));
  return { ...lineage, history: reached, lastSegment: end, hole: tail[hole] };
}

export async function newestLineage(destination: Destination, signal: AbortSignal): Promise<Lineage> {
  for await (const lineage of readLineages(destination, signal)) return lineage;
  throw noBackup(destination.access.store.destination);
}

export interface RestorePoint {
  readonly lineage: Lineage;
  readonly backup: Backup;
}

/**
 * The last backup before the target, and the lineage whose WAL leads on from it. With no target, the last of all. It is
 * `superseded` if a later lineage has backups too.
 */
export async function findRestorePoint(
  lineages: AsyncIterable<Lineage> | Iterable<Lineage>,
  where: string,
  target = Infinity,
): Promise<RestorePoint & { readonly superseded: boolean }> {
  const windows: string[] = [];
  let passed = false;
  for await (const lineage of lineages) {
    const backup = lineage.backups.findLast(({ finishedAt }) => finishedAt <= target);
    const end = Math.max(lineage.archivedAt, lastBackupEnd(lineage));
    // From a lineage's first backup on, any older one is a past that was given up.
    if (backup && !passed && (target === Infinity || target <= end)) {
      return { lineage, backup, superseded: windows.length > 0 };
    }
    passed ||= backup !== undefined;
    windows.unshift(describeWindow(lineage, end));
  }
  throw windows.length > 0 ? outsideWindow(target, where, windows.join(', and ')) : noBackup(where);
}

export function lastBackupEnd({ backups }: Lineage): number {
  return backups.at(-1)?.finishedAt ?? 0;
}

export function describeWindow({ backups }: Lineage, end: number): string {
  return `from ${isoTime(backups[0]?.finishedAt ?? 0)} to ${isoTime(end)}`;
}

export function outsideWindow(target: number, where: string, window: string): BlockedError {
  return new BlockedError(
    'TargetOutsideWindow',
    `${isoTime(target)} cannot be restored: the archive in ${where} reaches ${window}. ` +
      'Set targetTime within that, or remove it to restore all there is.',
  );
}

function noBackup(where: string): BlockedError {
  return new BlockedError('NoBackupFound', `${where} holds no backup. Check the name, or wait for its first one.`);
}

export function requireMajor({ major }: Lineage, ours: number, where: string): void {
  if (major === ours) return;
  const message = `The backups in ${where} are of PostgreSQL ${major}, and this image has ${ours}.`;
  throw new BlockedError('SourceVersionMismatch', `${message} Set spec.version to "${major}".`);
}
