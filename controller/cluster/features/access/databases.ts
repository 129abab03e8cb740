import type { InstanceView } from '../../../../lib/api/derive/instances';
import type { ClusterStatus } from '../../../../lib/api/v1/cluster/kind';
import type { Plan } from '../../model/plan';
import type { StatusEvent } from '../../model/status';

/** Remembers which database each declared name stands for, even while no primary reports or the database is missing. */
export function buildDatabaseStatuses(
  { spec }: Plan,
  primary: InstanceView | undefined,
  before: ClusterStatus | undefined,
): ClusterStatus['databases'] {
  const reported = primary?.ready ? (primary.report?.access?.databases ?? []) : [];
  const known = [...reported, ...(before?.databases ?? [])];
  const statuses = spec.databases.flatMap((declared) => known.find(({ name }) => name === declared.name) ?? []);
  return statuses.length > 0 ? statuses : undefined;
}

/** A database with another OID is another database, unless a major upgrade has renumbered it. */
export function buildDatabaseEvents(before: ClusterStatus | undefined, after: ClusterStatus): StatusEvent[] {
  return (after.databases ?? []).flatMap(({ name, oid, major }): StatusEvent[] => {
    const was = before?.databases?.find((database) => database.name === name);
    if (was?.major !== major || was.oid === oid) return [];
    const remedy = after.backup
      ? 'To get its data back, restore a copy to a moment before that with `howdah restore`.'
      : 'This cluster takes no backups to get its data back from.';
    const message =
      `The database ${name} was dropped or renamed, and a new one has its name. Howdah creates a declared database ` +
      `anew, empty, so take it off spec.databases before you drop it. ${remedy}`;
    return [{ type: 'Warning', reason: 'DatabaseRecreated', message }];
  });
}
