import type { ClusterRecord } from '../../lib/api/wire/record';
import { getUpgradeOutcome, hasSwitched, isSuperseded } from '../../lib/api/wire/upgrade';
import { isRunningBy } from './record-steps';

/** The system in each of a volume's data folders. `undefined` where there is none that is whole. */
export interface Systems {
  readonly data: string | undefined;
  /** What pg_upgrade made, or was to fill. The empty string if it has no control file. */
  readonly made: string | undefined;
  /** A standby's old data, which is only ever kept if it holds every commit. */
  readonly kept: string | undefined;
}

export type VolumeStep =
  | 'none'
  /** This member's attempt was cut short. Until the term has ended, its switch may still land. */
  | 'giveUp'
  | 'adoptMade'
  | 'discardMade'
  /** The data is of the old system, which may yet be needed. */
  | 'setAside'
  /** The data is of a system that has been replaced, or given up. */
  | 'markStale'
  | 'dropKept'
  | 'switchBack'
  | 'restoreKept';

/** What a volume needs next to agree with the record. Every step survives a kill, and none but `none` repeats. */
export function volumeStep({ data, made, kept }: Systems, record: ClusterRecord, me: string): VolumeStep {
  const { upgrade, systemId, formerSystemIds = [], members } = record;
  if (isRunningBy(record, me)) return 'giveUp';
  if (made !== undefined) return made === systemId ? 'adoptMade' : 'discardMade';
  if (kept !== undefined && kept === systemId) return 'restoreKept';

  const closed = getUpgradeOutcome(record) === 'switched';
  if (closed && data !== undefined && data === formerSystemIds.at(-1) && kept === undefined) return 'setAside';
  if (data !== undefined && isSuperseded(record, data)) return 'markStale';

  if (kept === undefined) return 'none';
  if (!closed) return formerSystemIds.includes(kept) ? 'dropKept' : 'none';
  const upgraderGone = upgrade?.by === me || !members.some(({ id }) => id === upgrade?.by);
  return upgraderGone && data === undefined ? 'switchBack' : 'none';
}

/** A pod with the programs of both majors goes by its data, or else by the data that it will copy. */
export function runsOldMajor(
  oldMajor: number,
  dataMajor: number | undefined,
  record: ClusterRecord | undefined,
): boolean {
  if (dataMajor !== undefined) return dataMajor === oldMajor;
  return !(record && hasSwitched(record) && record.upgrade?.from === oldMajor);
}
