import type { Backup, RepositoryContents } from '../../store/catalog';
import type { Repository } from '../../store/repository';

export interface ExpiryPlan {
  /** Those that go whole. */
  readonly repositories: readonly Repository[];
  /** The repository that loses its oldest backups, and how many full ones it keeps. */
  readonly trim?: { readonly repository: Repository; readonly keepFull: number };
  readonly backups: readonly Backup[];
}

/**
 * What no restore within the window needs. The window's start needs the last backup before it, so that one stays
 * however old it is, and so does the last that passed a verification.
 *
 * @param all Oldest first, and so is `usable`.
 */
export function planExpiry(
  all: readonly RepositoryContents[],
  usable: readonly Backup[],
  windowStart: number,
  lastGoodId: string | undefined,
): ExpiryPlan {
  const beforeWindowIndex = usable.findLastIndex(({ finishedAt }) => finishedAt <= windowStart);
  const lastGoodIndex = usable.findIndex(({ id }) => id === lastGoodId);
  const oldestNeeded = usable[lastGoodIndex < 0 ? beforeWindowIndex : Math.min(lastGoodIndex, beforeWindowIndex)];
  if (!oldestNeeded) return { repositories: [], backups: [] };

  const { repository, label } = oldestNeeded;
  const earlier = all.filter((contents) => contents.repository.name < repository.name);
  const backups = all.find((contents) => contents.repository.name === repository.name)?.backups ?? [];
  // An incremental backup's label begins with that of its full one.
  const baseIndex = backups.findIndex((backup) => backup.full && label.startsWith(backup.label));
  const keepFull = backups.slice(baseIndex).filter(({ full }) => full).length;
  return {
    repositories: earlier.map((contents) => contents.repository),
    ...(baseIndex > 0 && { trim: { repository, keepFull } }),
    backups: [...earlier.flatMap((contents) => contents.backups), ...backups.slice(0, Math.max(0, baseIndex))],
  };
}
