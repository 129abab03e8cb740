import {
  type CertificateFacts,
  haveSameKey,
  isSignedBy,
  keyMatchesCertificate,
  readCertificateFacts,
} from '../../../runtime/x509/inspect';
import type { KeyPair } from './certificates';

/** A certificate that expires within this time does not wait for the overlap. */
const EXPIRY_MARGIN_MS = 60 * 60_000;
/**
 * A real chain takes a handful of checks. A Secret full of certificates of one name would stall every tenant for
 * minutes.
 */
const MAX_SIGNATURE_CHECKS = 100;

/** A certificate with its chain and key, and the CAs that its verifiers trust. */
export interface Identity extends KeyPair {
  readonly trustedCas: readonly string[];
  /** When a new CA reached clients, or came into use, as an ISO time. This is unset while there is no spare CA. */
  readonly changedAt?: string;
}

export interface TrustProgress {
  readonly now: Date;
  /** Whether every ready instance has loaded the stored certificates. */
  readonly confirmed: boolean;
  /** Whether the Secrets that clients read have the stored CAs. The overlap starts only then. */
  readonly published: boolean;
  /** How long clients get to learn of a change. */
  readonly overlapMs: number;
}

export function splitPem(pem: string | undefined): string[] {
  const blocks = pem?.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [];
  return blocks.map((block) => `${block}\n`);
}

/**
 * Moves one step from the stored identity towards the offered one. Under the same CA, one step is enough. A new CA is
 * first trusted, then used, and the old CA is dropped last, so that neither side ever presents what the other refuses.
 */
export function advanceIdentity(
  stored: Identity | undefined,
  offered: Identity,
  trustProgress: TrustProgress,
): Identity {
  if (!stored) return offered;
  const now = trustProgress.now.toISOString();
  const spare = stored.trustedCas.filter((ca) => !includesCa(offered.trustedCas, ca));
  const both = [...offered.trustedCas, ...spare];
  const changedAt = stored.changedAt ?? (trustProgress.published ? now : undefined);
  const waited =
    trustProgress.confirmed &&
    getNextStepTime({ ...stored, changedAt }, trustProgress.overlapMs) <= trustProgress.now.getTime();
  if (!isCaChange(stored, offered)) {
    return spare.length === 0 || waited ? offered : { ...offered, trustedCas: both, changedAt };
  }
  if (!includesCa(stored.trustedCas, findRootCa(offered))) return { ...stored, trustedCas: both, changedAt: undefined };
  return waited ? { ...offered, trustedCas: both, changedAt: now } : { ...stored, changedAt };
}

export function isCaChange(stored: Identity, offered: Identity): boolean {
  const rootCa = findRootCa(stored);
  return rootCa === undefined || !includesCa([rootCa], findRootCa(offered));
}

export function getNextStepTime({ certificate, changedAt }: Identity, overlapMs: number): number {
  const deadline = readCertificateFacts(certificate).notAfter - EXPIRY_MARGIN_MS;
  return Math.min(deadline, changedAt === undefined ? Infinity : Date.parse(changedAt) + overlapMs);
}

/** Whether the identity's parts parse and belong together, and have not expired. */
export function isUsable(identity: Identity, now: Date): boolean {
  try {
    const { certificate, key } = identity;
    const rootCa = findRootCa(identity);
    const alive = (pem: string): boolean => readCertificateFacts(pem).notAfter > now.getTime();
    return rootCa !== undefined && [certificate, rootCa].every(alive) && keyMatchesCertificate(key, certificate);
  } catch {
    return false;
  }
}

type Link = CertificateFacts & { readonly pem: string };

/** Finds the root CA in which the identity's chain ends. */
export function findRootCa({ certificate, trustedCas }: Identity): string | undefined {
  // This throws if any certificate does not parse, wherever that certificate is in the chain or the bundle.
  const read = (pem: string): Link => ({ pem, ...readCertificateFacts(pem) });
  const chain = splitPem(certificate).map(read);
  const trusted = trustedCas.map(read);
  let checks = 0;
  const signs = (issuer: Link, link: Link): boolean =>
    link.issuer === issuer.subject && ++checks <= MAX_SIGNATURE_CHECKS && isSignedBy(link.pem, issuer.pem);
  // An intermediate CA may be in the bundle and not in the chain.
  const links = [...chain, ...trusted.filter((issuer) => chain.some((link) => signs(issuer, link)))];
  return trusted.find((root) => links.some((link) => signs(root, link)) && signs(root, root))?.pem;
}

/** Compares by name and key, since a renewed CA keeps both and verifies the same certificates. */
function includesCa(trustedCas: readonly string[], pem: string | undefined): boolean {
  if (pem === undefined) return false;
  return trustedCas.some(
    (other) => readCertificateFacts(other).subject === readCertificateFacts(pem).subject && haveSameKey(other, pem),
  );
}
