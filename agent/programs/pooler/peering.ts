import { randomInt } from 'node:crypto';
import { MAX_PEER_ID, type PoolerPeer } from '../../../lib/api/wire/pooler';

/** What PgBouncer needs to forward a cancel request to the pod that has the client. */
export interface Peering {
  /** This pooler's ID. It never changes, since the clients' cancel keys contain it. */
  readonly id: number;
  readonly others: readonly PoolerPeer[];
}

/** @param known The poolers that the instances report, in any order and with duplicates. */
export function updatePeering(previous: Peering | undefined, known: readonly PoolerPeer[]): Peering {
  const byId = new Map(known.map((peer) => [peer.id, peer]));
  const id = previous?.id ?? drawUnusedId(byId);
  byId.delete(id);
  return { id, others: [...byId.values()].sort((a, b) => a.id - b.id) };
}

function drawUnusedId(used: ReadonlyMap<number, unknown>): number {
  for (;;) {
    const id = randomInt(1, MAX_PEER_ID + 1);
    if (!used.has(id)) return id;
  }
}
