// The decisions about a volume that runs out of space, as pure functions of what was measured.

const MIB = 2 ** 20;
const GIB = 2 ** 30;

/** What the agent's own files and a checkpoint need. It is never taken for the reserve. */
const SLACK_BYTES = 4 * MIB;
/** The fastest that a volume is expected to fill, which sets how often it is measured. */
const MAX_FILL_BYTES_PER_MS = 0.5 * MIB;

export interface VolumeSpace {
  /** The size of the file system, and what PostgreSQL may still write to it. */
  readonly totalBytes: number;
  readonly availableBytes: number;
  /** What the volume holds. Undefined until the files of a folder on a larger disk have been counted. */
  readonly usedBytes: number | undefined;
  readonly claimedBytes: number;
  /** Whether the volume may hold no more than its claim, even if its file system has room. */
  readonly claimIsLimit: boolean;
  /** The present size of the reserve file. */
  readonly reserveBytes: number;
  readonly segmentBytes: number;
}

const clamp = (value: number, min: number, max: number): number => Math.min(max, Math.max(min, value));

/** Writes are refused with less room than this. It stays under a fifth, so that autoGrow, at 80%, always acts first. */
export function getThresholdBytes(space: VolumeSpace): number {
  const { totalBytes, availableBytes, usedBytes = totalBytes, claimedBytes } = space;
  const capacity = Math.min(claimedBytes, totalBytes, usedBytes + availableBytes);
  return Math.floor(Math.min(0.15 * capacity, clamp(capacity / 20, 48 * MIB, 2 * GIB)));
}

/** A promotion copies the last WAL segment to a new timeline. */
export function getBytesNeededToStart({ segmentBytes }: Pick<VolumeSpace, 'segmentBytes'>): number {
  return segmentBytes + SLACK_BYTES;
}

/** The full size of the reserve. A file system that is far from full needs none yet, so most never pay for one. */
export function getFullReserveBytes(space: VolumeSpace): number {
  const { totalBytes, availableBytes, claimedBytes, reserveBytes } = space;
  if (reserveBytes === 0 && availableBytes > 2 * GIB + 4 * getThresholdBytes(space)) return 0;
  const size = Math.min(totalBytes, claimedBytes);
  return Math.floor(Math.min(size / 6, clamp(size / 100, 48 * MIB, 256 * MIB)) / MIB) * MIB;
}

/** What is left in the file system once the reserve is complete. A reserve that was released is no room for clients. */
export function getFileSystemRoom(space: VolumeSpace): number {
  return space.availableBytes - Math.max(0, getFullReserveBytes(space) - space.reserveBytes);
}

export function getPvcRoom({ claimIsLimit, claimedBytes, usedBytes }: VolumeSpace): number {
  return claimIsLimit && usedBytes !== undefined ? claimedBytes - usedBytes : Infinity;
}

/** What clients may still write. */
export function getRoomBytes(space: VolumeSpace): number {
  return Math.min(getFileSystemRoom(space), getPvcRoom(space));
}

/** Writes come back only with half as much room again, so that they are not turned on and off with every WAL segment. */
export function isShortOfSpace(space: VolumeSpace, wasShort: boolean): boolean {
  return getRoomBytes(space) < (wasShort ? 1.5 : 1) * getThresholdBytes(space);
}

/** Whether ending the queries that hold these temporary files makes enough room, and can be waited for safely. */
export function canKeepWriting(space: VolumeSpace, temporaryBytes: number): boolean {
  const threshold = getThresholdBytes(space);
  return getRoomBytes(space) + temporaryBytes >= 1.5 * threshold && getFileSystemRoom(space) >= threshold / 2;
}

/**
 * The size that the reserve should have now.
 *
 * @param server A primary keeps its reserve for as long as it runs, since its clients would only use that up too.
 */
export function chooseReserveBytes(
  space: VolumeSpace,
  server: 'primary' | 'standby' | 'stopped',
  neededToStart: number,
): number {
  const { availableBytes, reserveBytes } = space;
  if (server !== 'primary' && availableBytes < neededToStart) return 0;
  if (server === 'stopped') return reserveBytes;
  // The agent must be able to save its copy of the record, so it gets what the next start can do without.
  if (availableBytes < MIB / 4 && reserveBytes - MIB >= neededToStart) return reserveBytes - MIB;
  // A standby takes back nothing that it may need to replay the DROP TABLE that makes room.
  const keptFree = server === 'primary' ? neededToStart : neededToStart + getThresholdBytes(space);
  const affordable = Math.floor((reserveBytes + availableBytes - keptFree) / MIB) * MIB;
  return Math.max(reserveBytes, Math.min(getFullReserveBytes(space), affordable));
}

/** How long the next measurement can wait, so that not even a fast writer gets far past the threshold unseen. */
export function getCheckIntervalMs(space: VolumeSpace): number {
  return clamp((getFileSystemRoom(space) - getThresholdBytes(space)) / MAX_FILL_BYTES_PER_MS, 100, 2000);
}
