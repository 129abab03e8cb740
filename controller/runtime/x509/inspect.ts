import { createPrivateKey, hash, type KeyObject, X509Certificate } from 'node:crypto';
import { Memo } from '../memo';

/*
 * Every run for an object asks the same of the same certificates, and OpenSSL takes up to a millisecond for each answer.
 * Its objects are large, so only a few are kept. The answers are small, and are kept by a digest of the question.
 * Each function takes PEM, and throws on what does not parse.
 */

export interface CertificateFacts {
  /** One attribute a line, such as `CN=name`. */
  readonly subject: string;
  readonly issuer: string;
  readonly ca: boolean;
  /** Such as `DNS:a, DNS:b`. */
  readonly subjectAltName: string | undefined;
  /** In milliseconds since 1970. */
  readonly notBefore: number;
  readonly notAfter: number;
  /** OpenSSL's name, if the key is on one. */
  readonly curve: string | undefined;
}

const certificates = new Memo<X509Certificate>({ entries: 32 });
const keys = new Memo<KeyObject>({ entries: 32 });
/** A little longer than an object can go without a run. Tenants write what is asked about, so the number is capped too. */
const answers = new Memo<unknown>({ unusedMs: 11 * 60_000, entries: 50_000 });
/** Facts quote the certificate, so those of an outsize one are not kept. */
const LONGEST_REMEMBERED = 16_384;

export function parseCertificate(pem: string): X509Certificate {
  return certificates.get(pem, () => new X509Certificate(pem));
}

export function parseKey(pem: string): KeyObject {
  return keys.get(pem, () => createPrivateKey(pem));
}

function answer<T>(question: readonly string[], compute: () => T): T {
  const text = question.map((part) => `${part.length}:${part}`).join('');
  if (text.length > LONGEST_REMEMBERED) return compute();
  return answers.get(hash('sha256', text, 'base64'), compute) as T;
}

export function factsOf(certificate: string): CertificateFacts {
  return answer(['facts', certificate], () => {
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

/** It goes by the signature alone, and not by names or dates. */
export function isSignedBy(certificate: string, issuer: string): boolean {
  return answer(['signed', certificate, issuer], () =>
    parseCertificate(certificate).verify(parseCertificate(issuer).publicKey),
  );
}

export function isKeyOf(key: string, certificate: string): boolean {
  return answer(['key', key, certificate], () => parseCertificate(certificate).checkPrivateKey(parseKey(key)));
}

export function haveSameKey(certificate: string, other: string): boolean {
  return answer(['same', certificate, other], () =>
    parseCertificate(certificate).publicKey.equals(parseCertificate(other).publicKey),
  );
}
