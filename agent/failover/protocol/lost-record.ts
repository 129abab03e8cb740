import {
  buildLostRecord,
  type ClusterRecord,
  getMemberPod,
  type LostRecord,
  parsePodOrdinal,
  RIVAL_PRIMARIES_STATE,
} from '../../../lib/api/wire/record';
import { areRivals, chooseBetterCopy, descendsFrom } from './lineage';
import { withMember } from './membership';
import type { StepContext } from './step-context';

const RIVAL_PRIMARIES_MESSAGE =
  'An old Lease was put back and led to a second primary, so the volumes may hold different commits. Save what you need from them, and then choose one with "howdah failover --force --to". The others drop their data and copy it.';

/**
 * Whether the Lease lacks a write that the volume's copy has, because the Lease was restored from a backup or recreated
 * by mistake.
 */
export function isRolledBack(copy: ClusterRecord | null, record: ClusterRecord): boolean {
  if (!copy || copy.systemId === null) return false;
  if (record.systemId === null) return true;
  return isSameCluster(copy, record) && !descendsFrom(record, copy);
}

/**
 * Chooses the record to rely on before this member joins the protocol. Only the protocol can repair a Lease that was
 * rolled back.
 */
export function chooseTrustedRecord(
  live: ClusterRecord | undefined,
  copy: ClusterRecord | null,
): ClusterRecord | undefined {
  return live && !isRolledBack(copy, live) ? live : (copy ?? undefined);
}

function listSystemIds({ systemId, formerSystemIds = [] }: ClusterRecord): string[] {
  return systemId === null ? [] : [systemId, ...formerSystemIds];
}

function isSameCluster(a: ClusterRecord, b: ClusterRecord): boolean {
  return a.systemId === null || b.systemId === null || listSystemIds(a).some((id) => listSystemIds(b).includes(id));
}

/** The revision, term and timeline numbers of a discarded copy have been used too, and must not be assigned again. */
function withHighestNumbers(record: ClusterRecord, other: ClusterRecord): ClusterRecord {
  return {
    ...record,
    revision: Math.max(record.revision, other.revision),
    term: Math.max(record.term, other.term),
    lastTimeline: Math.max(record.lastTimeline, other.lastTimeline),
  };
}

function submitCopy(lost: LostRecord, copy: ClusterRecord | null): LostRecord {
  if (!copy) return lost;
  const { newest } = lost;
  const systemIds = [...new Set([...lost.systemIds, ...(copy.systemId ? [copy.systemId] : [])])];
  if (!newest || !isSameCluster(copy, newest)) {
    return { ...lost, systemIds, newest: copy.revision > (newest?.revision ?? 0) ? copy : newest };
  }
  const better = chooseBetterCopy(copy, newest);
  const rivals = lost.rivals === true || areRivals(copy, newest);
  return { ...lost, systemIds, rivals, newest: withHighestNumbers(better, better === copy ? newest : copy) };
}

export function declareRecordLost(context: StepContext): void {
  const { kind } = context.state.role;
  if (kind === 'leading' || kind === 'following') context.requestHalt('keep');
  context.write(buildLostRecord());
  context.explain('RecordLost', "The Lease lacks a write that this volume's copy has, and is being rebuilt.");
}

/**
 * Rebuilds a lost record. Every pod halts and submits its copy, and the last pod to do so restores the best copy in a
 * new term.
 */
export function rebuildRecord(context: StepContext, lost: LostRecord): void {
  const { state } = context;
  const { copy, me, settings } = state;
  const explainWait = (why: string, stuck = true): void =>
    context.explain('RecordLost', `The Lease's record is lost. ${why}`, { stuck });
  if (state.role.kind !== 'halted' || state.saveAt === null) return explainWait('Stopping to rebuild it.', false);

  if (!lost.members.some((member) => member.boot === me.boot)) {
    if (!state.terminating) context.write({ ...submitCopy(lost, copy), members: withMember(lost.members, me) });
    return explainWait("Handing in this volume's copy.", false);
  }

  if (state.forcedAt !== null && copy) {
    return restoreRecord(context, lost, {
      ...chooseForcedBase(context, lost, copy),
      successor: context.id,
      forced: true,
    });
  }
  if (lost.rivals) return context.explain(RIVAL_PRIMARIES_STATE, RIVAL_PRIMARIES_MESSAGE, { stuck: true });
  const present = new Set(lost.members.map((member) => parsePodOrdinal(getMemberPod(member.id))));
  const missing = [...Array(settings.pods).keys()].filter((ordinal) => !present.has(ordinal));
  if (missing.length > 0) {
    const pods = missing.map((ordinal) => getMemberPod(me.id).replace(/\d+$/, String(ordinal))).join(', ');
    return explainWait(`Waiting for the copy of ${pods}. If that is gone for good, run "howdah failover --force".`);
  }
  if (lost.systemIds.filter((id) => !lost.newest?.formerSystemIds?.includes(id)).length > 1) {
    return explainWait('The volumes hold different database systems. Choose one with "howdah failover --force --to".');
  }
  if (!lost.newest) {
    return explainWait(
      'No volume has a copy of it. Put the volumes back or, to start empty, delete the resource, its claims and its Lease and declare it again.',
    );
  }
  restoreRecord(context, lost, { ...lost.newest, successor: null, forced: false });
  explainWait('Putting the newest copy back.', false);
}

/**
 * Chooses the record that a forced rebuild starts from. A member that has submitted no copy may have followed a rival
 * primary, so it is listed in `mustCopy` too.
 */
function chooseForcedBase(
  context: StepContext,
  { newest, rivals, members }: LostRecord,
  copy: ClusterRecord,
): ClusterRecord {
  const own = newest && rivals ? withHighestNumbers(copy, newest) : copy;
  const base = !rivals && newest?.systemId === copy.systemId ? newest : own;
  const possibleRivals = [...members, ...(newest?.members ?? []), ...copy.members]
    .map(({ id }) => id)
    .filter((id) => rivals === true || !members.some((member) => member.id === id));
  const mustCopy = new Set([...(base.mustCopy ?? []), ...possibleRivals]);
  mustCopy.delete(context.id);
  return { ...base, mustCopy: [...mustCopy] };
}

function restoreRecord(context: StepContext, lost: LostRecord, base: ClusterRecord): void {
  const members = lost.members.reduce(withMember, base.members);
  // A volume that is gone may have known later terms and timelines. The gap keeps their numbers from being reused.
  const gap = base.forced ? 10 : 1;
  const revision = base.revision + (base.forced ? 1000 : 1);
  const record = {
    ...base,
    members,
    revision,
    lineage: { floor: revision, writers: {}, decided: base.lineage?.decided },
    term: base.term + gap,
    lastTimeline: base.lastTimeline + gap - 1,
    candidate: null,
    rebuilt: true,
  };
  if (context.write(record))
    context.recordEvent('RecordRebuilt', `Rebuilding the record from the copy of term ${base.term}.`);
}
