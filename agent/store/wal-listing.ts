import type { TimelineFork } from '../../lib/api/wire/record';
import { formatSegmentName, parseSegmentStart } from '../postgres/wal/lsn';
import type { Backup, RepositoryContents } from './catalog';
import type { Destination } from './destination';
import { STANZA } from './repository';
import { getSegmentNameAt, MAX_PARALLEL_UPLOADS } from './wal-segments';

const MIB = 2 ** 20;
/** The default size comes first. A cluster that began as a replica of an external server has that server's size. */
const SEGMENT_SIZES = [16, 1, 2, 4, 8, 32, 64, 128, 256, 512, 1024].map((size) => size * MIB);

/** Lists the segments that recovery along `history` requests, from the LSN `first` to the LSN `last`. */
export function listSegmentsOnHistory(
  history: readonly TimelineFork[],
  first: number,
  last: number,
  segmentBytes: number,
): string[] {
  const names: string[] = [];
  for (let start = first; start <= last; start += segmentBytes)
    names.push(getSegmentNameAt(start, { history, segmentBytes }));
  return names;
}

/**
 * Lists the last few segments of an archive, preceded by the one segment before them. They may have been uploading in
 * parallel when the primary was lost, so a later segment may have arrived without an earlier one.
 */
export function listTailSegments(
  history: readonly TimelineFork[],
  backup: Pick<Backup, 'timeline' | 'stopLsn' | 'stopSegment'>,
  lastSegment: string,
): string[] {
  const { timeline, stopLsn, stopSegment } = backup;
  const segmentBytes =
    SEGMENT_SIZES.find((size) => formatSegmentName(timeline, stopLsn - 1, size) === stopSegment) ?? 16 * MIB;
  const last = parseSegmentStart(lastSegment, segmentBytes) ?? 0;
  const first = Math.max(parseSegmentStart(stopSegment, segmentBytes) ?? 0, last - MAX_PARALLEL_UPLOADS * segmentBytes);
  return listSegmentsOnHistory(history, first, last, segmentBytes);
}

/**
 * Lists the WAL segments in a repository.
 *
 * @param folders The folders to search, each named by the first 16 digits of its segments. The default is all.
 */
export async function listSegments(
  destination: Destination,
  { repository, archiveId }: RepositoryContents,
  signal: AbortSignal,
  folders?: readonly string[],
): Promise<string[]> {
  const list = async (folder: string): Promise<string[]> => [
    ...(await destination.listFiles(repository, `archive/${STANZA}/${archiveId}${folder}`, signal)).keys(),
  ];
  const segments: string[] = [];
  for (const folder of folders ?? (await list('')).filter((name) => /^[0-9A-F]{16}$/.test(name))) {
    segments.push(...(await list(`/${folder}`)).flatMap((name) => /^([0-9A-F]{24})-/.exec(name)?.[1] ?? []));
  }
  return segments;
}
