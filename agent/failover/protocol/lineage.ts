import type { ClusterRecord, Lineage } from '../../../lib/api/wire/record';

// The lineage detects a Lease that was restored from a backup. The revision alone cannot, because the restored record
// gets new writes and catches up with the copies on the volumes. But a member never writes to a record that lacks its
// own earlier writes, so the revision of each member's last write tells the two histories apart.

/** How many former members the lineage still lists. */
const MAX_FORMER_WRITERS = 8;

/** An older agent drops the lineage when it writes. Nothing is then known about who wrote the revisions so far. */
function getLineage({ lineage, revision }: ClusterRecord): Lineage {
  return lineage ?? { floor: revision, writers: {} };
}

function getLastWrite(record: ClusterRecord, member: string): number {
  const { floor, writers } = getLineage(record);
  return Math.max(floor, writers[member] ?? 0);
}

/** Builds the next revision of the record, with the changes applied and `writer` noted in the lineage. */
export function reviseRecord(record: ClusterRecord, changes: Partial<ClusterRecord>, writer: string): ClusterRecord {
  const next = { ...record, ...changes, revision: record.revision + 1 };
  const before = getLineage(record);
  const writers = Object.entries({ ...before.writers, [writer]: next.revision });
  const dropped = writers
    .filter(([id]) => !next.members.some((member) => member.id === id))
    .sort(([, a], [, b]) => b - a)
    .slice(MAX_FORMER_WRITERS);
  const isDecision = (['lastTimeline', 'primaryTerm', 'quorum'] as const).some(
    (field) => next[field] !== record[field],
  );
  const lineage: Lineage = {
    floor: Math.max(before.floor, ...dropped.map(([, revision]) => revision)),
    writers: Object.fromEntries(writers.filter((entry) => !dropped.includes(entry))),
    decided: isDecision ? { by: writer, revision: next.revision } : before.decided,
  };
  return { ...next, lineage };
}

/** Whether every write that led to the copy also led to the record. */
export function descendsFrom(record: ClusterRecord, copy: ClusterRecord): boolean {
  const { floor } = getLineage(record);
  if (copy.revision <= floor) return true;
  // These counters never decrease, and they are all that can be compared in a copy from an older agent.
  if (record.revision < copy.revision || record.term < copy.term || record.lastTimeline < copy.lastTimeline) {
    return false;
  }
  if (!copy.lineage) return true;
  const { writers } = copy.lineage;
  return copy.lineage.floor <= floor && Object.entries(writers).every(([id, at]) => at <= getLastWrite(record, id));
}

/** Whether `record` includes the last decision in `other`. A decision is a new timeline, primary or quorum. */
function knowsLastDecision(record: ClusterRecord, other: ClusterRecord): boolean {
  const decided = other.lineage?.decided;
  return record.primaryTerm >= other.primaryTerm && (!decided || getLastWrite(record, decided.by) >= decided.revision);
}

/**
 * Whether each record has a decision that the other lacks. Both sides may then hold commits, under the same timeline
 * numbers.
 */
export function areRivals(a: ClusterRecord, b: ClusterRecord): boolean {
  return !knowsLastDecision(a, b) && !knowsLastDecision(b, a);
}

/** Of two copies of one cluster's record, chooses the copy that knows the later decision about where commits go. */
export function chooseBetterCopy(a: ClusterRecord, b: ClusterRecord): ClusterRecord {
  const higher = a.revision > b.revision ? a : b;
  const lower = higher === a ? b : a;
  return knowsLastDecision(higher, lower) ? higher : lower;
}
