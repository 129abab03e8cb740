import type { TimelineFork } from '../../lib/api/wire/record';
import { segmentName, segmentStart } from '../postgres/wal/lsn';
import type { Backup, Contents } from './catalog';
import type { Destination } from './destination';
import { STANZA } from './repository-options';
import { segmentAt, SIDE_BY_SIDE } from './wal-line';

const MIB = 2 ** 20;
/** The usual size first. A cluster that followed someone else's server has that one's. */
const SEGMENT_SIZES = [16, 1, 2, 4, 8, 32, 64, 128, 256, 512, 1024].map((size) => size * MIB);

/** The segments from `first` to `last` that recovery along the history asks for. */
export function segmentsAlong(
  history: readonly TimelineFork[],
  first: number,
  last: number,
  segmentBytes: number,
): string[] {
  const names: string[] = [];
  for (let start = first; start <= last; start += segmentBytes) names.push(segmentAt(start, { history, segmentBytes }));
  return names;
}

/**
 * The last few segments, which may have been on their way at once when the primary was lost, so that a later one
 * arrived without an earlier. The first name is the one before those.
 */
export function tailOf(
  history: readonly TimelineFork[],
  backup: Pick<Backup, 'timeline' | 'stopLsn' | 'stopSegment'>,
  lastSegment: string,
): string[] {
  const { timeline, stopLsn, stopSegment } = backup;
  const bytes = SEGMENT_SIZES.find((size) => segmentName(timeline, stopLsn - 1, size) === stopSegment) ?? 16 * MIB;
  const last = segmentStart(lastSegment, bytes) ?? 0;
  const first = Math.max(segmentStart(stopSegment, bytes) ?? 0, last - SIDE_BY_SIDE * bytes);
  return segmentsAlong(history, first, last, bytes);
}

/** @param folders The first sixteen digits of the segments that are of interest. By default, all. */
export async function listSegments(
  destination: Destination,
  { repository, archiveId }: Contents,
  signal: AbortSignal,
  folders?: readonly string[],
): Promise<string[]> {
  const list = async (folder: string): Promise<string[]> => [
    ...(await destination.files(repository, `archive/${STANZA}/${archiveId}${folder}`, signal)).keys(),
  ];
  const segments: string[] = [];
  for (const folder of folders ?? (await list('')).filter((name) => /^[0-9A-F]{16}$/.test(name))) {
    segments.push(...(await list(`/${folder}`)).flatMap((name) => /^([0-9A-F]{24})-/.exec(name)?.[1] ?? []));
  }
  return segments;
}
