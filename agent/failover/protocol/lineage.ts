import type { ClusterRecord, Lineage } from '../../../lib/api/wire/record';

// An old Lease that is put back gets new writes, and its revision catches up with the copies on the volumes. A member
// never writes on a record that lacks its own earlier writes. So each member's last write tells the two lines apart.

/** How many members that have left are still listed. */
const MAX_FORMER_WRITERS = 8;

/** An earlier agent drops the lineage when it writes. Nothing is known then of who wrote what. */
function getLineage({ lineage, revision }: ClusterRecord): Lineage {
  return lineage ?? { floor: revision, writers: {} };
}

function getLastWrite(record: ClusterRecord, member: string): number {
  const { floor, writers } = getLineage(record);
  return Math.max(floor, writers[member] ?? 0);
}

/** The next revision of the record, with those changes, as that member writes it. */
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
  // These never fall, and they are all that the copy of an earlier agent has to show.
  if (record.revision < copy.revision || record.term < copy.term || record.lastTimeline < copy.lastTimeline) {
    return false;
  }
  if (!copy.lineage) return true;
  const { writers } = copy.lineage;
  return copy.lineage.floor <= floor && Object.entries(writers).every(([id, at]) => at <= getLastWrite(record, id));
}

/** Whether the record knows the last that the other one decided about where commits go. */
function knowsLastDecision(record: ClusterRecord, other: ClusterRecord): boolean {
  const decided = other.lineage?.decided;
  return record.primaryTerm >= other.primaryTerm && (!decided || getLastWrite(record, decided.by) >= decided.revision);
}

/** Whether each has a decision that the other lacks. Both sides may then hold commits, under the same timeline numbers. */
export function areRivals(a: ClusterRecord, b: ClusterRecord): boolean {
  return !knowsLastDecision(a, b) && !knowsLastDecision(b, a);
}

/** Of two copies of one cluster's record, the one that knows more of where its commits are. */
export function chooseBetterCopy(a: ClusterRecord, b: ClusterRecord): ClusterRecord {
  const higher = a.revision > b.revision ? a : b;
  const lower = higher === a ? b : a;
  return knowsLastDecision(higher, lower) ? higher : lower;
}
