import type { ClusterRecord } from '../../lib/api/wire/record';
import { getUpgradeOutcome, hasSwitched, isSuperseded } from '../../lib/api/wire/upgrade';
import { isUpgradeRunBy } from './record-steps';

/** The system identifier in each of a volume's data folders. It is undefined where a folder holds no complete data. */
export interface SystemIds {
  readonly dataDir: string | undefined;
  /**
   * The directory that pg_upgrade has filled, or was about to fill. It is the empty string if there is no control file.
   */
  readonly newDir: string | undefined;
  /** A standby's old data, which is only ever kept if it holds every commit. */
  readonly oldDir: string | undefined;
}

/** These names appear in the log. In them, "made" is the new directory and "kept" is the old directory. */
export type VolumeStep =
  | 'none'
  /** This member's attempt was interrupted. Its write of the switch may still succeed until the term has ended. */
  | 'giveUp'
  | 'adoptMade'
  | 'discardMade'
  /** The data belongs to the old system, which may still be needed. */
  | 'setAside'
  /** The data belongs to a system that has been replaced or abandoned. */
  | 'markStale'
  | 'dropKept'
  | 'switchBack'
  | 'restoreKept';

/**
 * Decides what a volume needs next to agree with the record. Every step survives a kill, and only `none` is returned
 * again after it is done.
 */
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

/**
 * A pod with the programs of both majors runs the major of its data. Without data, it runs the major of the data that
 * it will copy.
 */
export function shouldRunOldMajor(
  oldMajor: number,
  dataMajor: number | undefined,
  record: ClusterRecord | undefined,
): boolean {
  if (dataMajor !== undefined) return dataMajor === oldMajor;
  return !(record && hasSwitched(record) && record.upgrade?.from === oldMajor);
}
