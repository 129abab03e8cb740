import { factsOf, isKeyOf, parseCertificate } from './x509/inspect';
import { newLeaf } from './x509/issue';

/** As PEM. */
export interface ServingPair {
  readonly cert: string;
  readonly key: string;
}

/** Nodes' clocks differ. */
const BACKDATE_MS = 60 * 60_000;
/** RFC 5280's date for no expiry. Trust in it ends when the CRD stops naming it, so a date could only cause outages. */
const NEVER = new Date('9999-12-31T23:59:59Z');

/** A certificate for one host that is its own authority. */
export async function selfSigned(host: string, now: Date): Promise<ServingPair> {
  const { certificate, key } = await newLeaf({
    commonName: 'conversion-webhook',
    dnsNames: [host],
    usages: ['serverAuth'],
    notBefore: new Date(now.getTime() - BACKDATE_MS),
    notAfter: NEVER,
  });
  return { cert: certificate, key };
}

/** Whether the two parse, belong together, and are good for this host now. */
export function canServe({ cert, key }: ServingPair, host: string, now: Date): boolean {
  try {
    const current = factsOf(cert).notAfter > now.getTime();
    return current && parseCertificate(cert).checkHost(host) !== undefined && isKeyOf(key, cert);
  } catch {
    return false;
  }
}
