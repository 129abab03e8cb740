import type { InstanceView } from '../../../../lib/api/derive/instances';
import { findCondition } from '../../../../lib/api/schema/conditions';
import type { ClusterStatus } from '../../../../lib/api/v1/cluster/kind';
import { COLLATION_MISMATCH, type CollationReport } from '../../../../lib/api/wire/collations';
import type { Observation } from '../../../runtime';
import type { ClusterFeature } from '../../model/feature';
import { type StatusEvent, withOrder } from '../../model/status';

/** Builds `CollationMismatch`. A cluster that has never used a versioned collation does not have this condition. */
function buildCollationConditions(
  instances: readonly InstanceView[],
  before: ClusterStatus | undefined,
): Observation[] {
  const type = COLLATION_MISMATCH;
  const reports = instances
    .flatMap(({ name, role, report }) => (report?.collations ? [{ name, role, ...report.collations }] : []))
    .sort((a, b) => Number(b.role === 'primary') - Number(a.role === 'primary'));
  const primary = reports.find(({ role }) => role === 'primary');
  const differing = reports.filter(({ differsFromPrimary }) => differsFromPrimary);
  // A standby learns of a REINDEX later than the primary, so the primary's report decides.
  const outdated = (primary ? [primary] : reports).find(
    ({ count, differsFromPrimary }) => count > 0 && !differsFromPrimary,
  );

  if (outdated) {
    const message =
      `The image has changed how text is sorted: ${describeChanges(outdated)}. Until its indexes are rebuilt, queries ` +
      'may miss rows and unique indexes may admit duplicates. Run REINDEX INDEX CONCURRENTLY on each of them, or ' +
      `REINDEX DATABASE CONCURRENTLY, as their owner. This then clears by itself.\n${listIndexes(outdated)}`;
    return [{ type, status: true, reason: 'ReindexNeeded', message }];
  }
  if (differing[0]) {
    const message =
      `The image of ${differing.map(({ name }) => name).join(', ')} sorts text differently from the primary's: ` +
      `${describeChanges(differing[0])}. Queries there may miss rows. Go back to the primary's image, or run REINDEX ` +
      `on these indexes once the primary has the new one.\n${listIndexes(differing[0])}`;
    return [{ type, status: true, reason: 'StandbyDiffers', message }];
  }
  const failed = reports.find(({ failures }) => failures.length > 0);
  if (failed) {
    const message = `${failed.name} could not check the collations of every database. ${failed.failures.join('\n')}`;
    return [{ type, status: 'Unknown', reason: 'CheckFailed', message }];
  }
  // An agent that has just started has not looked yet, and its silence must not clear the condition.
  const known = findCondition(before?.conditions, type);
  const silent = instances.some(({ ready, report }) => ready && !report?.collations);
  if (reports.length === 0 || (silent && known)) return known ? [known] : [];
  return [
    { type, status: false, reason: 'VersionsMatch', message: "Every index was built with the image's collations." },
  ];
}

function buildCollationEvents(before: ClusterStatus | undefined, after: ClusterStatus): StatusEvent[] {
  const was = findCondition(before?.conditions, COLLATION_MISMATCH);
  const now = findCondition(after.conditions, COLLATION_MISMATCH);
  if (!now || now.reason === was?.reason) return [];
  if (now.status !== 'False') return [{ type: 'Warning', reason: COLLATION_MISMATCH, message: now.message }];
  return was ? [{ type: 'Normal', reason: 'CollationsMatch', message: now.message }] : [];
}

function describeChanges({ changes }: CollationReport): string {
  const describe = (version: string | null): string => version ?? 'no version';
  const named = changes
    .slice(0, 3)
    .map(({ collation, from, to }) => `${collation} from ${describe(from)} to ${describe(to)}`);
  return named.join(', ') + (changes.length > named.length ? ', and more' : '');
}

function listIndexes({ indexes, count }: CollationReport): string {
  const lines = [...new Set(indexes.map(({ database }) => database))].map((name) => {
    const own = indexes.filter(({ database }) => database === name).map(({ index }) => index);
    return `In the database ${name}: ${own.join(', ')}`;
  });
  const unnamed = count - indexes.length;
  return [...lines, ...(unnamed > 0 ? [`${unnamed} more will be named as these are rebuilt.`] : [])].join('\n');
}

/** Warns when an image sorts text differently from the one that built the indexes. */
export const collationsFeature: ClusterFeature = {
  name: 'collations',
  conditionTypes: [COLLATION_MISMATCH],
  status: ({ observed, instances }) => ({ conditions: buildCollationConditions(instances, observed.cluster.status) }),
  events: (before, after) => withOrder(120, buildCollationEvents(before, after)),
};
