// The decisions about a volume that runs out of space, as pure functions of what was measured.

const MIB = 2 ** 20;
const GIB = 2 ** 30;

/** The space that the agent's own files and a checkpoint need. The reserve never takes this space. */
const SLACK_BYTES = 4 * MIB;
/** The fastest that a volume is expected to fill, which sets how often it is measured. */
const MAX_FILL_BYTES_PER_MS = 0.5 * MIB;

/** A measurement of one volume. Its keys appear as fields in the agent's log. */
export interface VolumeSpace {
  /** The size of the file system, and what PostgreSQL may still write to it. */
  readonly totalBytes: number;
  readonly availableBytes: number;
  /** What the volume holds. Undefined until the files of a folder on a larger disk have been counted. */
  readonly usedBytes: number | undefined;
  /** The size that the PVC requests. */
  readonly claimedBytes: number;
  /** Whether the volume may hold no more than the PVC's size, even if its file system has room. */
  readonly claimIsLimit: boolean;
  /** The present size of the reserve file. */
  readonly reserveBytes: number;
  readonly segmentBytes: number;
}

const clamp = (value: number, min: number, max: number): number => Math.min(max, Math.max(min, value));

/**
 * Writes are refused when less room than this is left. The threshold stays under a fifth of the capacity, so that
 * autoGrow, which acts at 80%, always acts first.
 */
export function getThresholdBytes(space: VolumeSpace): number {
  const { totalBytes, availableBytes, usedBytes = totalBytes, claimedBytes } = space;
  const capacity = Math.min(claimedBytes, totalBytes, usedBytes + availableBytes);
  return Math.floor(Math.min(0.15 * capacity, clamp(capacity / 20, 48 * MIB, 2 * GIB)));
}

/** Starting needs room for one WAL segment, because a promotion copies the last segment to the new timeline. */
export function getBytesNeededToStart({ segmentBytes }: Pick<VolumeSpace, 'segmentBytes'>): number {
  return segmentBytes + SLACK_BYTES;
}

/** The full size of the reserve. A file system that is far from full needs no reserve yet, so most never get one. */
export function getFullReserveBytes(space: VolumeSpace): number {
  const { totalBytes, availableBytes, claimedBytes, reserveBytes } = space;
  if (reserveBytes === 0 && availableBytes > 2 * GIB + 4 * getThresholdBytes(space)) return 0;
  const size = Math.min(totalBytes, claimedBytes);
  return Math.floor(Math.min(size / 6, clamp(size / 100, 48 * MIB, 256 * MIB)) / MIB) * MIB;
}

/** The room left in the file system once the reserve has its full size. Clients may not use a released reserve. */
export function getFileSystemRoom(space: VolumeSpace): number {
  return space.availableBytes - Math.max(0, getFullReserveBytes(space) - space.reserveBytes);
}

export function getPvcRoom({ claimIsLimit, claimedBytes, usedBytes }: VolumeSpace): number {
  return claimIsLimit && usedBytes !== undefined ? claimedBytes - usedBytes : Infinity;
}

/** The number of bytes that clients may still write. */
export function getRoomBytes(space: VolumeSpace): number {
  return Math.min(getFileSystemRoom(space), getPvcRoom(space));
}

/** A shortage ends only at 1.5 times the threshold, so that writes are not turned on and off with each WAL segment. */
export function isShortOfSpace(space: VolumeSpace, wasShort: boolean): boolean {
  return getRoomBytes(space) < (wasShort ? 1.5 : 1) * getThresholdBytes(space);
}

/**
 * Whether writes can stay on: ending the queries that hold the temporary files would free enough room, and the file
 * system has enough left to wait for that.
 */
export function canKeepWriting(space: VolumeSpace, temporaryBytes: number): boolean {
  const threshold = getThresholdBytes(space);
  return getRoomBytes(space) + temporaryBytes >= 1.5 * threshold && getFileSystemRoom(space) >= threshold / 2;
}

/**
 * Chooses the size that the reserve should have now.
 *
 * @param server A primary keeps its reserve while it runs, since its clients would only use up that space too.
 */
export function chooseReserveBytes(
  space: VolumeSpace,
  server: 'primary' | 'standby' | 'stopped',
  neededToStart: number,
): number {
  const { availableBytes, reserveBytes } = space;
  if (server !== 'primary' && availableBytes < neededToStart) return 0;
  if (server === 'stopped') return reserveBytes;
  // The agent must be able to save its copy of the record, so it gets a MiB that the next start does not need.
  if (availableBytes < MIB / 4 && reserveBytes - MIB >= neededToStart) return reserveBytes - MIB;
  // A standby leaves more space free, because it may need that space to replay the DROP TABLE that makes room.
  const keptFree = server === 'primary' ? neededToStart : neededToStart + getThresholdBytes(space);
  const affordable = Math.floor((reserveBytes + availableBytes - keptFree) / MIB) * MIB;
  return Math.max(reserveBytes, Math.min(getFullReserveBytes(space), affordable));
}

/** How long the next measurement can wait, so that even a fast writer cannot get far past the threshold unnoticed. */
export function getCheckIntervalMs(space: VolumeSpace): number {
  return clamp((getFileSystemRoom(space) - getThresholdBytes(space)) / MAX_FILL_BYTES_PER_MS, 100, 2000);
}
