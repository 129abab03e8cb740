import type { ClusterRecord } from '../../lib/api/wire/record';
import { getUpgradeOutcome, hasSwitched, isSuperseded } from '../../lib/api/wire/upgrade';
import { isUpgradeRunBy } from './record-steps';

/** The system in each of a volume's data folders. `undefined` where there is none that is whole. */
export interface SystemIds {
  readonly dataDir: string | undefined;
  /** What pg_upgrade made, or was to fill. The empty string if it has no control file. */
  readonly newDir: string | undefined;
  /** A standby's old data, which is only ever kept if it holds every commit. */
  readonly oldDir: string | undefined;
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
export function decideVolumeStep(
  { dataDir, newDir, oldDir }: SystemIds,
  record: ClusterRecord,
  me: string,
): VolumeStep {
  const { upgrade, systemId, formerSystemIds = [], members } = record;
  if (isUpgradeRunBy(record, me)) return 'giveUp';
  if (newDir !== undefined) return newDir === systemId ? 'adoptMade' : 'discardMade';
  if (oldDir !== undefined && oldDir === systemId) return 'restoreKept';

  const awaitsOpening = getUpgradeOutcome(record) === 'switched';
  if (awaitsOpening && dataDir !== undefined && dataDir === formerSystemIds.at(-1) && oldDir === undefined)
    return 'setAside';
  if (dataDir !== undefined && isSuperseded(record, dataDir)) return 'markStale';

  if (oldDir === undefined) return 'none';
  if (!awaitsOpening) return formerSystemIds.includes(oldDir) ? 'dropKept' : 'none';
  const isUpgraderGone = upgrade?.by === me || !members.some(({ id }) => id === upgrade?.by);
  return isUpgraderGone && dataDir === undefined ? 'switchBack' : 'none';
}

/** A pod with the programs of both majors goes by its data, or else by the data that it will copy. */
export function shouldRunOldMajor(
  oldMajor: number,
  dataMajor: number | undefined,
  record: ClusterRecord | undefined,
): boolean {
  if (dataMajor !== undefined) return dataMajor === oldMajor;
  return !(record && hasSwitched(record) && record.upgrade?.from === oldMajor);
}
