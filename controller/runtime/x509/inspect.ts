import { createPrivateKey, hash, type KeyObject, X509Certificate } from 'node:crypto';
import { LRUCache } from 'lru-cache';

/*
 * Reads certificates and keys. Each function takes PEM, and throws if it does not parse.
 *
 * Every run checks the same certificates, and OpenSSL takes up to a millisecond for each check. Its parsed objects are
 * large, so only a few are cached. The results are small, and are cached by a digest of their input.
 */

export interface CertificateFacts {
  /** One attribute per line, such as `CN=name`. */
  readonly subject: string;
  readonly issuer: string;
  readonly ca: boolean;
  /** Such as `DNS:a, DNS:b`. */
  readonly subjectAltName: string | undefined;
  /** This and `notAfter` are in milliseconds since the epoch. */
  readonly notBefore: number;
  readonly notAfter: number;
  /** OpenSSL's name for the key's elliptic curve, if it has a curve. */
  readonly curve: string | undefined;
}

const certificates = new LRUCache<string, X509Certificate>({ max: 32, memoMethod: (pem) => new X509Certificate(pem) });
const keys = new LRUCache<string, KeyObject>({ max: 32, memoMethod: (pem) => createPrivateKey(pem) });
const results = new LRUCache<string, CertificateFacts | boolean>({
  // This is a little longer than the longest time between two reconciles of an object.
  ttl: 11 * 60_000,
  ttlAutopurge: true,
  updateAgeOnGet: true,
  // Tenants can write certificates, so the number of entries is limited too. `maxSize` is used because `max` would
  // allocate room for all entries at once.
  maxSize: 50_000,
  sizeCalculation: () => 1,
});
/** Results for longer input are not cached, since the facts hold text from the certificate and could be as large. */
const MAX_CACHED_INPUT_LENGTH = 16_384;

export function parseCertificate(pem: string): X509Certificate {
  return certificates.memo(pem);
}

export function parseKey(pem: string): KeyObject {
  return keys.memo(pem);
}

function memoize<T extends CertificateFacts | boolean>(input: readonly string[], compute: () => T): T {
  const text = input.map((part) => `${part.length}:${part}`).join('');
  if (text.length > MAX_CACHED_INPUT_LENGTH) return compute();
  const key = hash('sha256', text, 'base64');
  const cached = results.get(key);
  if (cached !== undefined) return cached as T;
  const result = compute();
  results.set(key, result);
  return result;
}

export function readCertificateFacts(certificate: string): CertificateFacts {
  return memoize(['facts', certificate], () => {
    const { subject, issuer, ca, subjectAltName, validFrom, validTo, publicKey } = parseCertificate(certificate);
    const curve = publicKey.asymmetricKeyDetails?.namedCurve;
    return {
      subject,
      issuer,
      ca,
      subjectAltName,
      notBefore: Date.parse(validFrom),
      notAfter: Date.parse(validTo),
      curve,
    };
  });
}

/** Checks only the signature, and not names or dates. */
export function isSignedBy(certificate: string, issuer: string): boolean {
  return memoize(['signed', certificate, issuer], () =>
    parseCertificate(certificate).verify(parseCertificate(issuer).publicKey),
  );
}

export function keyMatchesCertificate(key: string, certificate: string): boolean {
  return memoize(['key', key, certificate], () => parseCertificate(certificate).checkPrivateKey(parseKey(key)));
}

export function haveSameKey(certificate: string, other: string): boolean {
  return memoize(['same', certificate, other], () =>
    parseCertificate(certificate).publicKey.equals(parseCertificate(other).publicKey),
  );
}
