import { podNames, reportOf } from '../../../../lib/api/derive/instances';
import type { Suspect } from '../../../../lib/api/v1/cluster/predictive';
import type { InstanceReport } from '../../../../lib/api/wire/instance-report';
import { FAST_SYNC_MS, type PredictiveReport } from '../../../../lib/api/wire/predictive';
import type { Observed } from '../../model/observed';

const SLOW_FACTOR = 5;
/** A disk that is suspect stays so down to this, so that one near the line does not come and go. */
const RECOVERED_FACTOR = 2.5;
/** An agent that has just started has not timed its disk yet, and would pass for fast. */
const TIMED_AFTER_MS = 5 * 60_000;

export interface Witness {
  readonly name: string;
  readonly report: InstanceReport | undefined;
  /** `undefined` until its agent has opened the volume, and from an agent of an earlier release. */
  readonly said: PredictiveReport | undefined;
}

/** What is said of a disk holds whatever has become of its pod, so these are read also from one that is not ready. */
export function witnesses({ cluster, pods }: Pick<Observed, 'cluster' | 'pods'>, count: number): Witness[] {
  return podNames(cluster.metadata.name, count).map((name) => {
    const report = reportOf(pods.find(({ metadata }) => metadata.name === name));
    return { name, report, said: report?.predictive };
  });
}

/** Those of the first `count` instances whose data cannot be trusted. A slow disk holds sound data. */
export function unsoundInstances(observed: Pick<Observed, 'cluster' | 'pods'>, count: number): string[] {
  const before = observed.cluster.status?.suspects ?? [];
  return witnesses(observed, count)
    .filter((witness) => faultsOf(witness, before).some(({ reason }) => reason !== 'SlowDisk'))
    .map(({ name }) => name);
}

/** By instance, and the gravest reason of each first. */
export function findSuspects(all: readonly Witness[], before: readonly Suspect[], now: Date): Suspect[] {
  return all.flatMap((witness): Suspect[] => {
    const { name: instance } = witness;
    const wasSlow = before.some((suspect) => suspect.instance === instance && suspect.reason === 'SlowDisk');
    const slow = slowness(witness, all, wasSlow ? RECOVERED_FACTOR : SLOW_FACTOR, now);
    return [...faultsOf(witness, before), ...(slow ? [{ instance, reason: 'SlowDisk', message: slow }] : [])];
  });
}

/** What its agent has found. A new pod clears nothing until that has looked. */
function faultsOf({ name: instance, report, said }: Witness, before: readonly Suspect[]): Suspect[] {
  if (!said) {
    const looking = !report || ['Starting', 'Upgrading'].includes(report.state);
    return looking ? before.filter((suspect) => suspect.instance === instance) : [];
  }
  const { damage, ioErrors } = said;
  return [
    ...(damage ? [{ instance, reason: 'DamagedPages', ...damage }] : []),
    ...(ioErrors
      ? [{ instance, reason: 'IoErrors', ...ioErrors, message: `Its disk fails: ${ioErrors.message}.` }]
      : []),
  ];
}

/** Against the middle one of its peers, or the faster of the two in the middle. */
function slowness({ name, said }: Witness, all: readonly Witness[], factor: number, now: Date): string | undefined {
  const timed = ({ report }: Witness): boolean =>
    report?.ready === true && now.getTime() - Date.parse(report.startedAt ?? '') >= TIMED_AFTER_MS;
  const peers = all
    .filter((peer) => peer.name !== name && peer.said && timed(peer))
    .map((peer) => peer.said?.syncMs ?? FAST_SYNC_MS)
    .sort((a, b) => a - b);
  const usual = peers[Math.floor((peers.length - 1) / 2)];
  if (said?.syncMs === undefined || usual === undefined || said.syncMs < factor * usual) return undefined;
  return `A sync takes ${said.syncMs} ms, which is far longer than on its peers.`;
}
