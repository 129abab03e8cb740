import type { InstanceReport } from '../../lib/api/wire/instance-report';
import { parsePodOrdinal } from '../../lib/api/wire/record';
import type { WalPosition } from '../failover/protocol/messages';
import { comparePositions } from '../failover/protocol/wal';

export interface Peer {
  readonly pod: string;
  /** Undefined if the peer's agent is not running. */
  readonly report: Pick<InstanceReport, 'state' | 'drained'> | undefined;
}

export type PromotionTurn = { kind: 'lead' } | { kind: 'wait'; for: string[] };

/**
 * Decides whether this instance of a replica cluster has the most WAL, or must wait for others. The instance with the
 * most WAL writes its LSN into the record and begins the first election, which no instance with less WAL can win.
 *
 * @param waitsForAbsent Whether to keep waiting for instances that are down or have no data.
 */
export function decidePromotionTurn(
  pod: string,
  own: WalPosition,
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
