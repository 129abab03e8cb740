import { z } from 'zod';
import type { BackupSummary } from '../../lib/api/v1/cluster/backup';
import type { TimelineFork } from '../../lib/api/wire/record';
import { parseLsn } from '../postgres/wal/lsn';
import type { Repository } from './repository';
import { timelineOf } from './wal-line';

export interface Backup {
  /** `<repository>/<label>` */
  readonly id: string;
  readonly repository: Repository;
  readonly label: string;
  readonly full: boolean;
  /** In milliseconds. pgBackRest keeps whole seconds, so the end is rounded up: a restore can reach `finishedAt`. */
  readonly startedAt: number;
  readonly finishedAt: number;
  readonly timeline: number;
  /** The WAL that makes it consistent ends here, in that segment. */
  readonly stopLsn: number;
  readonly stopSegment: string;
  readonly databaseBytes: number;
  readonly storedBytes: number;
  readonly damagedPages?: boolean;
  /** The UID of the PostgreSQLBackup that asked for it. */
  readonly request?: string;
}

/** What a repository holds. */
export interface Contents {
  readonly repository: Repository;
  /** Left out, with `major`, if its creation or removal was cut short. */
  readonly systemId?: string;
  readonly major?: number;
  /** The folder of its WAL, below `archive/db`. */
  readonly archiveId?: string;
  /** The name of its last WAL segment. */
  readonly lastSegment?: string;
  /** Oldest first. */
  readonly backups: readonly Backup[];
}

const infoSchema = z.array(
  z.object({
    status: z.object({ code: z.int() }),
    repo: z.array(z.object({ status: z.object({ message: z.string() }) })).default([]),
    db: z.array(z.object({ 'system-id': z.string(), version: z.string() })),
    archive: z.array(z.object({ id: z.string(), max: z.string().nullable() })),
    backup: z.array(
      z.object({
        label: z.string(),
        type: z.string(),
        timestamp: z.object({ start: z.int(), stop: z.int() }),
        archive: z.object({ stop: z.string() }),
        lsn: z.object({ stop: z.string() }),
        info: z.object({ size: z.int(), repository: z.object({ delta: z.int() }) }),
        error: z.boolean().optional(),
        annotation: z.record(z.string(), z.string()).optional(),
      }),
    ),
  }),
);

const UNREADABLE = 99;

/** Reads `pgbackrest info --output=json`, which exits 0 also when it could not read the repository. */
export function parseInfo(repository: Repository, json: string): Contents | { readonly error: string } {
  // A system identifier has more digits than a double holds, and an error may quote what a wrong key decrypted.
  const sound = json.replace(/"system-id":(\d+)/g, '"system-id":"$1"').replace(/\p{Cc}/gu, ' ');
  const [stanza] = infoSchema.parse(JSON.parse(sound));
  if (stanza?.status.code === UNREADABLE) return { error: stanza.repo[0]?.status.message ?? 'It gives no reason.' };
  const [database, archive] = [stanza?.db.at(-1), stanza?.archive.at(-1)];
  return {
    repository,
    systemId: database?.['system-id'],
    major: database && Number(database.version),
    archiveId: archive?.id,
    lastSegment: archive?.max ?? undefined,
    backups: (stanza?.backup ?? []).map(
      ({ label, type, timestamp, archive: { stop }, lsn, info, error, annotation }) => ({
        id: `${repository.name}/${label}`,
        repository,
        label,
        full: type === 'full',
        startedAt: timestamp.start * 1000,
        finishedAt: (timestamp.stop + 1) * 1000,
        timeline: timelineOf(stop),
        stopLsn: parseLsn(lsn.stop),
        stopSegment: stop,
        databaseBytes: info.size,
        storedBytes: info.repository.delta,
        damagedPages: error,
        request: annotation?.request,
      }),
    ),
  };
}

/** Whether WAL along that history leads on from the backup. One that a failover left on a dead branch does not. */
function isOnHistory({ timeline, stopLsn }: Backup, history: readonly TimelineFork[]): boolean {
  const index = history.findIndex((entry) => entry.timeline === timeline);
  return index >= 0 && stopLsn <= (history[index + 1]?.fork ?? Infinity);
}

/** The backups that can be restored along a history, oldest first. One is listed a moment before its WAL is there. */
export function usableBackups({ backups, lastSegment = '' }: Contents, history: readonly TimelineFork[]): Backup[] {
  return backups.filter(
    (backup) => isOnHistory(backup, history) && backup.stopSegment.slice(8) <= lastSegment.slice(8),
  );
}

export function summaryOf({ id, full, startedAt, finishedAt, databaseBytes, storedBytes }: Backup): BackupSummary {
  const type = full ? 'Full' : 'Incremental';
  return { id, type, startedAt: isoTime(startedAt), finishedAt: isoTime(finishedAt), databaseBytes, storedBytes };
}

export function isoTime(milliseconds: number): string {
  return new Date(milliseconds).toISOString().replace('.000Z', 'Z');
}
