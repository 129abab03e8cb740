import { type BootstrapStatus, parseTargetTime } from '../../lib/api/v1/cluster/sources';
import type { InstanceConfig } from '../../lib/api/wire/instance-config';
import { describeSource, type SourceConfig } from '../../lib/api/wire/sources';
import type { Instance } from '../postgres/instance';
import { findUndeclaredLogins, keepInheritedLogins } from '../postgres/sql/inherited-roles';
import { adoptRoles } from '../postgres/sql/roles';
import type { Session } from '../postgres/sql/session';
import type { Progress } from '../runtime/progress';
import { checkDatabaseLocales, readDatabaseLocales } from '../sources/locales';
import { noteOn } from '../sources/notes';
import type { Sources } from '../sources/sources';
import { isoTime } from '../store/catalog';
import { BlockedError } from '../store/errors';
import { findRestorePoint, readLineages, requireMajor } from '../store/lineage';
import { recover, type Recovery, restoreFiles } from '../store/restore';
import { isOwnDestination } from './existing-archive';

export interface RestorePlan extends Recovery {
  /** The archive, in words. */
  readonly source: string;
  /** Whether that is where this cluster backs up, so that it takes the original's place and is no copy. */
  readonly own: boolean;
}

/** What there is to restore. Finding it changes nothing. */
export async function planRestore(
  sources: Sources,
  { archive, targetTime }: Extract<SourceConfig, { kind: 'restore' }>,
  major: number,
  signal: AbortSignal,
): Promise<RestorePlan> {
  const [source, destination] = [describeSource(archive), await sources.destination(archive)];
  const target = targetTime === undefined ? undefined : parseTargetTime(targetTime);
  const point = await findRestorePoint(readLineages(destination, signal), source, target);
  requireMajor(point.lineage, major, source);
  const own = isOwnDestination(sources, archive);
  if (own) refuseStaleTarget(point, source);
  return { lineage: point.lineage, backup: point.backup, destination, targetTime, source, own };
}

/** A `targetTime` that has stayed in Git from an earlier restore would undo all that was written since. */
export function refuseStaleTarget({ superseded }: { readonly superseded: boolean }, source: string): void {
  if (!superseded) return;
  throw new BlockedError(
    'ArchiveExists',
    `${source} holds backups from after this cluster was last restored, which targetTime would give up. ` +
      'Remove targetTime to restore them. To go back all the same, set another spec.backup.destination.',
  );
}

/** Fills the data directory, and leaves it stopped. */
export async function restoreArchive(
  { dataDir, volume, configuration, log }: Instance,
  plan: RestorePlan,
  progress: Progress,
  signal: AbortSignal,
): Promise<Omit<BootstrapStatus, 'completedAt' | 'seconds'>> {
  const { destination, backup, lineage, targetTime, source, own } = plan;
  await volume.wipeData();
  await restoreFiles(destination, backup, dataDir, progress, signal);
  const options = { dataDir, runDir: configuration.placement.socketDir, parameters: configuration.parameters, log };
  return recover(plan, options, progress, signal, (server, lastCommit) =>
    server.within('postgres', async (session) => {
      await adoptRoles(session, configuration.credentials.appPassword, signal);
      const notes = own ? [] : await disableSubscriptions(session, signal);
      notes.push(...(await settleLogins(session, configuration.config, own, signal)));
      const unusable = await checkDatabaseLocales(await readDatabaseLocales(session, signal), signal);
      if (unusable) notes.unshift(unusable.message);
      if (lineage.hole && targetTime === undefined) {
        notes.unshift(`The archive lacks the segment ${lineage.hole}, so the few after it are left out.`);
      }
      const lastCommitAt = lastCommit === undefined ? undefined : isoTime(lastCommit);
      return { method: 'Restore', source, backup: backup.id, lastCommitAt, notes };
    }),
  );
}

/**
 * A copy keeps the logins that only its source has declared. A cluster that is restored in its own place closes them,
 * since its spec has removed them after the backup. Returns notes.
 */
async function settleLogins(
  session: Session,
  config: InstanceConfig,
  own: boolean,
  signal: AbortSignal,
): Promise<string[]> {
  if (own) {
    const closed = await findUndeclaredLogins(session, config, signal);
    return noteOn(closed, 'These logins are closed, since spec.roles lists them no more');
  }
  const kept = await keepInheritedLogins(session, config, signal);
  return noteOn(kept, "These logins are not in spec.roles, and keep the source's passwords");
}

/** A copy would take changes from the publisher's slot, which the original then never gets. Returns notes. */
export async function disableSubscriptions(session: Session, signal: AbortSignal): Promise<string[]> {
  const disable = 'update pg_subscription set subenabled = false where subenabled returning subname as name';
  const disabled = await session.query<{ name: string }>(disable, signal);
  return disabled.map(({ name }) => `The subscription ${name} is disabled.`);
}
