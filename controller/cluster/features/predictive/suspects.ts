import type { Suspect } from '../../../../lib/api/v1/cluster/predictive';
import { FAST_SYNC_MS } from '../../../../lib/api/wire/predictive';
import { listStorageProblems, type StorageReport } from '../../model/reports';

const SLOW_FACTOR = 5;
/** A suspect disk stays suspect down to this factor, so that a disk near the threshold does not flap. */
const RECOVERED_FACTOR = 2.5;
/** An agent that has just started has not timed its disk yet, and would pass for fast. */
const TIMED_AFTER_MS = 5 * 60_000;

/** Lists the suspects by instance, with the most serious reason of each instance first. */
export function findSuspects(all: readonly StorageReport[], before: readonly Suspect[], now: Date): Suspect[] {
  return all.flatMap((storageReport): Suspect[] => {
    const { name: instance } = storageReport;
    const wasSlow = before.some((suspect) => suspect.instance === instance && suspect.reason === 'SlowDisk');
    const slow = describeSlowness(storageReport, all, wasSlow ? RECOVERED_FACTOR : SLOW_FACTOR, now);
    return [
      ...listStorageProblems(storageReport, before),
      ...(slow ? [{ instance, reason: 'SlowDisk', message: slow }] : []),
    ];
  });
}

/** Compares an instance's sync time with the median of its peers. Of two middle values, the faster counts. */
function describeSlowness(
  { name, predictive }: StorageReport,
  all: readonly StorageReport[],
  factor: number,
  now: Date,
): string | undefined {
  const timed = ({ report }: StorageReport): boolean =>
    report?.ready === true && now.getTime() - Date.parse(report.startedAt ?? '') >= TIMED_AFTER_MS;
  const peers = all
    .filter((peer) => peer.name !== name && peer.predictive && timed(peer))
    .map((peer) => peer.predictive?.syncMs ?? FAST_SYNC_MS)
    .sort((a, b) => a - b);
  const usual = peers[Math.floor((peers.length - 1) / 2)];
  if (predictive?.syncMs === undefined || usual === undefined || predictive.syncMs < factor * usual) return undefined;
  return `A sync takes ${predictive.syncMs} ms, which is far longer than on its peers.`;
}
