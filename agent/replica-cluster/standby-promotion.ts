import type { InstanceReport } from '../../lib/api/wire/instance-report';
import { parsePodOrdinal } from '../../lib/api/wire/record';
import type { Position } from '../failover/protocol/messages';
import { comparePositions } from '../failover/protocol/wal';

export interface Peer {
  readonly pod: string;
  /** Left out if its agent does not run. */
  readonly report: Pick<InstanceReport, 'state' | 'drained'> | undefined;
}

export type PromotionTurn = { kind: 'lead' } | { kind: 'wait'; for: string[] };

/**
 * Which instance of a standby cluster has the most WAL. That one writes its position into the record, below which
 * nobody can win the first election, and begins it.
 *
 * @param patient Whether instances that are down, or have no data, are still waited for.
 */
export function decidePromotionTurn(
  pod: string,
  own: Position,
  peers: readonly Peer[],
  waitsForAbsent: boolean,
): PromotionTurn {
  const goesFirst = ({ pod: other, report }: Peer): boolean => {
    if (!report?.drained) return waitsForAbsent || report?.state === 'Draining';
    return (comparePositions(report.drained, own) || parsePodOrdinal(pod) - parsePodOrdinal(other)) > 0;
  };
  const awaited = peers.filter(goesFirst).map((peer) => peer.pod);
  return awaited.length > 0 ? { kind: 'wait', for: awaited } : { kind: 'lead' };
}
