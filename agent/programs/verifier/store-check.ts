import type { TimelineFork } from '../../../lib/api/wire/record';
import { parseSegmentStart } from '../../postgres/wal/lsn';
import type { Progress } from '../../runtime/progress';
import type { Destination } from '../../store/destination';
import type { Lineage } from '../../store/lineage';
import { listSegments, listSegmentsOnHistory } from '../../store/wal-listing';

/** Finds damaged or missing objects in a lineage, including those that the latest backup does not need. */
export async function findDamage(
  destination: Destination,
  lineage: Lineage,
  segmentBytes: number,
  progress: Progress,
  signal: AbortSignal,
): Promise<string[]> {
  const { repositories, backups, history } = lineage;
  const damage: string[] = [];
  const segments = new Set<string>();
  for (const contents of repositories) {
    const { repository } = contents;
    progress(`Checking every object in ${repository.name}.`);
    const output = await destination.run([repository], ['--output=text', '--verbose', 'verify'], { signal });
    damage.push(...parseVerifyOutput(output).map((problem) => `${repository.name}: ${problem}`));
    for (const segment of await listSegments(destination, contents, signal)) segments.add(segment);
  }
  // Between two repositories there may be a gap that the archiver has reported, and has closed with a new backup.
  const missing = repositories.flatMap(({ repository, lastSegment }) => {
    const first = backups.find((backup) => backup.repository === repository)?.stopSegment;
    return first && lastSegment ? findMissingSegments(segments, history, first, lastSegment, segmentBytes) : [];
  });
  if (missing.length > 0) damage.push(`${missing.length} WAL segments are missing, the first of them ${missing[0]}`);
  return damage;
}

/** Parses the problems from the output of `pgbackrest verify`, which exits with 0 whatever it finds. */
export function parseVerifyOutput(output: string): string[] {
  const problems: string[] = [];
  let subject = '';
  for (const line of output.split('\n').map((each) => each.trim())) {
    const [, kind, name, status] = /^(archiveId|backup): ([^,]+)(?:, status: ([^,]+))?/.exec(line) ?? [];
    if (kind) subject = kind === 'backup' ? `the backup ${name}` : 'the WAL';
    if (status && !['valid', 'invalid', 'in-progress'].includes(status)) problems.push(`${subject}: ${status}`);
    const counts = [...line.matchAll(/(missing|checksum invalid|size invalid|other): ([1-9]\d*)/g)];
    if (counts.length > 0) problems.push(`${subject} has bad files (${counts.map(([count]) => count).join(', ')})`);
    else if (status === 'invalid') problems.push(`${subject} is invalid`);
  }
  if (problems.length > 0 || /^status: ok$/m.test(output)) return problems;
  return [`pgBackRest reports: ${output.replace(/\s+/g, ' ').trim().slice(0, 300)}`];
}

/** Finds the segments from `first` to `last` that recovery along the history needs and the archive lacks. */
export function findMissingSegments(
  present: ReadonlySet<string>,
  history: readonly TimelineFork[],
  first: string,
  last: string,
  segmentBytes: number,
): string[] {
  const [from = 0, to = 0] = [first, last].map((name) => parseSegmentStart(name, segmentBytes));
  return listSegmentsOnHistory(history, from, to, segmentBytes).filter((name) => !present.has(name));
}
