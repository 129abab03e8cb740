import type { PoolerOffer } from '../../../lib/api/wire/pooler';
import { type ClusterRecord, getServingPrimary } from '../../../lib/api/wire/record';

/**
 * How long an agent must be silent before its server is used without an offer. It is longer than a failover takes, so
 * that clients are not sent to a primary that is being replaced.
 */
const FALLBACK_AFTER_MS = 15_000;

export interface Target {
  readonly host: string;
  readonly port: number;
}

/** What a pooler knows of the instance at an address. */
export interface InstanceLinkState {
  readonly host: string;
  readonly offer: PoolerOffer | undefined;
  readonly saidClosed: boolean;
  readonly silentMs: number;
}

/**
 * Chooses the server that gets the queries. With no target, queries are held. A hold is not stored anywhere, so it
 * cannot be left on: it lasts exactly as long as no instance offers to serve. A replaced primary may still offer to
 * serve, and is recognised by its older term.
 */
export function chooseTarget(
  instances: readonly InstanceLinkState[],
  record: ClusterRecord | undefined,
  defaultPort: number,
): Target | undefined {
  const term = Math.max(record?.term ?? 0, ...instances.map(({ offer }) => offer?.term ?? 0));
  const open = instances.find(({ offer }) => offer?.open && offer.term === term);
  if (open?.offer) return { host: open.host, port: open.offer.port };

  // PostgreSQL may be reachable although its agent is not, for example behind a network policy that someone else has
  // added.
  const primary = record?.term === term ? record.members.find(({ id }) => id === getServingPrimary(record)) : undefined;
  const fallback = instances.find(
    ({ host, offer, saidClosed, silentMs }) =>
      host === primary?.address && !offer && !saidClosed && silentMs >= FALLBACK_AFTER_MS,
  );
  return fallback && { host: fallback.host, port: defaultPort };
}
