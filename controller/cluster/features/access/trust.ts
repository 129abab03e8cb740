import {
  type CertificateFacts,
  haveSameKey,
  isSignedBy,
  keyMatchesCertificate,
  readCertificateFacts,
} from '../../../runtime/x509/inspect';
import type { KeyPair } from './certificates';

/** A certificate that is about to expire does not wait for the overlap. */
const LAST_CALL_MS = 60 * 60_000;
/** A real chain takes a handful. A Secret full of certificates of one name would hold up every tenant for minutes. */
const MOST_SIGNATURE_CHECKS = 100;

/** A certificate with its chain and key, and the authorities that those who check it trust. */
export interface Identity extends KeyPair {
  readonly authorities: readonly string[];
  /** When a new authority reached clients, or was taken into use, as an ISO time. Unset while there is no spare one. */
  readonly changedAt?: string;
}

export interface Pace {
  readonly now: Date;
  /** Whether every instance that serves has what is stored. */
  readonly confirmed: boolean;
  /** Whether the Secrets that clients read have the authorities that are stored. The overlap starts only then. */
  readonly published: boolean;
  /** How long clients get to learn of a change. */
  readonly overlapMs: number;
}

export function splitPem(pem: string | undefined): string[] {
  const blocks = pem?.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [];
  return blocks.map((block) => `${block}\n`);
}

/**
 * One step from what is stored towards what is offered. Under the same authority that is all the way. Another is first
 * trusted, then used, and the old one is dropped last, so that at no time does one side show what the other refuses.
 */
export function nextIdentity(stored: Identity | undefined, offered: Identity, pace: Pace): Identity {
  if (!stored) return offered;
  const now = pace.now.toISOString();
  const spare = stored.authorities.filter((authority) => !includes(offered.authorities, authority));
  const both = [...offered.authorities, ...spare];
  const changedAt = stored.changedAt ?? (pace.published ? now : undefined);
  const waited = pace.confirmed && nextStepAt({ ...stored, changedAt }, pace.overlapMs) <= pace.now.getTime();
  if (!changesAuthority(stored, offered)) {
    return spare.length === 0 || waited ? offered : { ...offered, authorities: both, changedAt };
  }
  if (!includes(stored.authorities, anchorOf(offered))) return { ...stored, authorities: both, changedAt: undefined };
  return waited ? { ...offered, authorities: both, changedAt: now } : { ...stored, changedAt };
}

export function changesAuthority(stored: Identity, offered: Identity): boolean {
  const anchor = anchorOf(stored);
  return anchor === undefined || !includes([anchor], anchorOf(offered));
}

export function nextStepAt({ certificate, changedAt }: Identity, overlapMs: number): number {
  const lastCall = readCertificateFacts(certificate).notAfter - LAST_CALL_MS;
  return Math.min(lastCall, changedAt === undefined ? Infinity : Date.parse(changedAt) + overlapMs);
}

/** Whether its parts parse and belong together, and it has not expired. */
export function isUsable(identity: Identity, now: Date): boolean {
  try {
    const { certificate, key } = identity;
    const anchor = anchorOf(identity);
    const alive = (pem: string): boolean => readCertificateFacts(pem).notAfter > now.getTime();
    return anchor !== undefined && [certificate, anchor].every(alive) && keyMatchesCertificate(key, certificate);
  } catch {
    return false;
  }
}

type Link = CertificateFacts & { readonly pem: string };

/** The root that its chain ends in. */
export function anchorOf({ certificate, authorities }: Identity): string | undefined {
  // It throws on one that does not parse, wherever that stands.
  const read = (pem: string): Link => ({ pem, ...readCertificateFacts(pem) });
  const chain = splitPem(certificate).map(read);
  const trusted = authorities.map(read);
  let checks = 0;
  const signs = (issuer: Link, link: Link): boolean =>
    link.issuer === issuer.subject && ++checks <= MOST_SIGNATURE_CHECKS && isSignedBy(link.pem, issuer.pem);
  // An intermediate authority may be in the bundle and not in the chain.
  const links = [...chain, ...trusted.filter((issuer) => chain.some((link) => signs(issuer, link)))];
  return trusted.find((root) => links.some((link) => signs(root, link)) && signs(root, root))?.pem;
}

/** A renewed authority has the same name and key, and verifies the same certificates. */
function includes(authorities: readonly string[], pem: string | undefined): boolean {
  if (pem === undefined) return false;
  return authorities.some(
    (other) => readCertificateFacts(other).subject === readCertificateFacts(pem).subject && haveSameKey(other, pem),
  );
}
