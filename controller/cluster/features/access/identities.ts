import type { Plan } from '../../model/plan';
import { certificateNames, ensureInstanceCertificate, ensureServerCertificate, type KeyPair } from './certificates';
import { tlsKeyAgeMs } from './config';
import { changesAuthority, type Identity, nextIdentity, nextStepAt, type Pace } from './trust';

export interface Signers {
  /** The cluster's own CA. */
  readonly authority: KeyPair;
  /** The certificate from `issuerRef`, if it can be served. */
  readonly issued: Identity | undefined;
}

export interface Identities {
  readonly peer: Identity;
  readonly server: Identity;
  /** When the server moves to another CA, if such a move is pending. */
  readonly switchAt: number | undefined;
}

/** Computes the next peer and server certificates. Peers trust only the cluster's own CA, whatever an issuer offers. */
export async function nextIdentities(
  plan: Plan,
  stored: { readonly peer?: Identity; readonly server?: Identity },
  { authority, issued }: Signers,
  pace: Pace,
): Promise<Identities> {
  const { networking } = plan.spec;
  const names = certificateNames(plan, networking.dnsNames);
  const maxAgeMs = tlsKeyAgeMs(plan.spec);
  const own = async (ensure: typeof ensureInstanceCertificate, existing: Partial<KeyPair> = {}): Promise<Identity> => ({
    ...(await ensure(authority, names, existing, pace.now, maxAgeMs)),
    authorities: [authority.certificate],
  });
  // Agents report when they trust a CA, so peers need no overlap.
  const atOnce = { ...pace, published: true, overlapMs: 0 };
  const peer = nextIdentity(stored.peer, await own(ensureInstanceCertificate, stored.peer), atOnce);

  const offered = issued ?? (await own(ensureServerCertificate, stored.server));
  // An issuer that fails for a while is no reason to move to another CA.
  if (networking.issuerRef && !issued && stored.server && changesAuthority(stored.server, offered)) {
    return { peer, server: stored.server, switchAt: undefined };
  }
  const server = nextIdentity(stored.server, offered, pace);
  const earliest = nextStepAt({ ...server, changedAt: server.changedAt ?? pace.now.toISOString() }, pace.overlapMs);
  return { peer, server, switchAt: changesAuthority(server, offered) ? earliest : undefined };
}
