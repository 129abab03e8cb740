import { generateKeyPair, hash, randomBytes, sign } from 'node:crypto';
import { promisify } from 'node:util';
import { contentOf, element, membersOf, objectId, sequence, TAG, time } from './der';
import { parseCertificate, parseKey } from './inspect';

/*
 * Certificates of RFC 5280, on P-256. Keys and signatures are OpenSSL's, and only the encoding is done here: with
 * @peculiar/x509 that took a third of the controller's time for a new cluster. The tests read the results with both.
 */

/** A certificate and its private key, as PEM. */
export interface KeyPair {
  readonly certificate: string;
  readonly key: string;
}

export interface Validity {
  readonly notBefore: Date;
  readonly notAfter: Date;
}

export interface LeafRequest extends Validity {
  readonly commonName: string;
  readonly dnsNames: readonly string[];
  readonly usages: readonly ('serverAuth' | 'clientAuth')[];
}

/** The one that every key here is on. */
export const CURVE = 'prime256v1';

/** Who a certificate is for, or is signed by. */
interface Party {
  /** As DER. */
  readonly name: Buffer;
  /** As DER. */
  readonly publicKey: Buffer;
  readonly key: string;
}

const OID = {
  ecdsaWithSha256: objectId('1.2.840.10045.4.3.2'),
  CN: objectId('2.5.4.3'),
  OU: objectId('2.5.4.11'),
  subjectKeyIdentifier: objectId('2.5.29.14'),
  keyUsage: objectId('2.5.29.15'),
  subjectAltName: objectId('2.5.29.17'),
  basicConstraints: objectId('2.5.29.19'),
  authorityKeyIdentifier: objectId('2.5.29.35'),
  extendedKeyUsage: objectId('2.5.29.37'),
  serverAuth: objectId('1.3.6.1.5.5.7.3.1'),
  clientAuth: objectId('1.3.6.1.5.5.7.3.2'),
};

const TRUE = element(TAG.boolean, Buffer.of(0xff));
const VERSION_3 = element(TAG.explicit + 0, element(TAG.integer, Buffer.of(2)));
/** A bit string starts with the number of unused bits at its end. */
const DIGITAL_SIGNATURE = element(TAG.bitString, Buffer.of(7, 0b1000_0000));
const SIGN_CERTIFICATES_AND_CRLS = element(TAG.bitString, Buffer.of(1, 0b0000_0110));
const DNS_NAME = TAG.implicit + 2;

/** An authority with a new key, which may sign leaves only. */
export async function newAuthority(name: { OU: string; CN: string }, validity: Validity): Promise<KeyPair> {
  return signAuthority(await newParty(['OU', name.OU], ['CN', name.CN]), validity);
}

/** The same name and key with other dates, so that it verifies what the old one did. */
export function renewAuthority(authority: KeyPair, validity: Validity): KeyPair {
  return signAuthority(partyOf(authority), validity);
}

/** With no authority, it signs itself. */
export async function newLeaf(request: LeafRequest, authority?: KeyPair): Promise<KeyPair> {
  const subject = await newParty(['CN', request.commonName]);
  const issuer = authority ? partyOf(authority) : subject;
  return certify(subject, issuer, request, [
    extension(OID.basicConstraints, sequence(), TRUE),
    extension(OID.keyUsage, DIGITAL_SIGNATURE, TRUE),
    extension(OID.extendedKeyUsage, sequence(...request.usages.map((usage) => OID[usage]))),
    extension(OID.subjectAltName, sequence(...request.dnsNames.map((name) => element(DNS_NAME, Buffer.from(name))))),
    extension(OID.subjectKeyIdentifier, element(TAG.octetString, keyIdOf(subject))),
    extension(OID.authorityKeyIdentifier, sequence(element(TAG.implicit + 0, keyIdOf(issuer)))),
  ]);
}

function signAuthority(authority: Party, validity: Validity): KeyPair {
  return certify(authority, authority, validity, [
    extension(OID.basicConstraints, sequence(TRUE, element(TAG.integer, Buffer.of(0))), TRUE),
    extension(OID.keyUsage, SIGN_CERTIFICATES_AND_CRLS, TRUE),
    extension(OID.subjectKeyIdentifier, element(TAG.octetString, keyIdOf(authority))),
  ]);
}

function certify(subject: Party, issuer: Party, { notBefore, notAfter }: Validity, extensions: Buffer[]): KeyPair {
  const algorithm = sequence(OID.ecdsaWithSha256);
  const body = sequence(
    VERSION_3,
    // The first byte keeps the serial number positive, and free of leading zeros.
    element(TAG.integer, Buffer.of(1), randomBytes(16)),
    algorithm,
    issuer.name,
    sequence(time(notBefore), time(notAfter)),
    subject.name,
    subject.publicKey,
    element(TAG.explicit + 3, sequence(...extensions)),
  );
  const signature = element(TAG.bitString, Buffer.of(0), sign('sha256', body, parseKey(issuer.key)));
  const lines = sequence(body, algorithm, signature)
    .toString('base64')
    .replace(/.{1,64}/g, '$&\n');
  return { certificate: `-----BEGIN CERTIFICATE-----\n${lines}-----END CERTIFICATE-----\n`, key: subject.key };
}

function extension(id: Buffer, value: Buffer, critical: Buffer = Buffer.of()): Buffer {
  return sequence(id, critical, element(TAG.octetString, value));
}

async function newParty(...attributes: ['OU' | 'CN', string][]): Promise<Party> {
  const { publicKey, privateKey } = await promisify(generateKeyPair)('ec', { namedCurve: CURVE });
  const parts = attributes.map(([type, value]) =>
    element(TAG.set, sequence(OID[type], element(TAG.utf8String, Buffer.from(value)))),
  );
  return {
    name: sequence(...parts),
    publicKey: publicKey.export({ type: 'spki', format: 'der' }),
    key: privateKey.export({ type: 'pkcs8', format: 'pem' }).toString(),
  };
}

/** Its name is taken byte for byte, since some verifiers compare names that way. */
function partyOf({ certificate, key }: KeyPair): Party {
  const [body = Buffer.of()] = membersOf(parseCertificate(certificate).raw);
  const fields = membersOf(body).filter(([tag]) => tag !== TAG.explicit + 0);
  const [, , , , name, publicKey] = fields;
  if (!name || !publicKey) throw new Error("The authority's certificate has no subject.");
  return { name, publicKey, key };
}

/** The first method of RFC 5280, 4.2.1.2. */
function keyIdOf({ publicKey }: Party): Buffer {
  const [, bits = Buffer.of()] = membersOf(publicKey);
  return hash('sha1', contentOf(bits).subarray(1), 'buffer');
}
