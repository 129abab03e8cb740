import { KeyObject, webcrypto, X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import type { AddressInfo } from 'node:net';
import path from 'node:path';
import tls from 'node:tls';
import * as x509 from '@peculiar/x509';
import {
  haveSameKey,
  isSignedBy,
  keyMatchesCertificate,
  readCertificateFacts,
} from '../../../controller/runtime/x509/inspect';
import { createCa, issueCertificate, type KeyPair, renewCa } from '../../../controller/runtime/x509/issue';

const validity = { notBefore: new Date('2020-02-03T04:05:06Z'), notAfter: new Date('2090-01-01T00:00:00Z') };
const request = { ...validity, commonName: 'db', dnsNames: ['db.test'], usages: ['serverAuth', 'clientAuth'] } as const;
const createTestCa = () => createCa({ OU: 'billing', CN: 'db CA' }, validity);

const readSample = (file: string) => readFileSync(path.join(__dirname, 'samples', file), 'utf8');
/** A CA as version 0.2.0 stores it. It was created with `validity`, and is used only by this test. */
const storedCa = { certificate: readSample('ca.crt'), key: readSample('ca.key') };

/** Earlier versions of the controller made CAs like this one, whose name is encoded as PrintableString. */
async function createPrintableCa(): Promise<KeyPair> {
  const algorithm = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
  const keys = await webcrypto.subtle.generateKey(algorithm, true, ['sign', 'verify']);
  const certificate = await x509.X509CertificateGenerator.createSelfSigned({
    name: [{ OU: ['billing'] }, { CN: ['db CA'] }],
    ...validity,
    keys,
    signingAlgorithm: algorithm,
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign | x509.KeyUsageFlags.cRLSign, true),
      await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
    ],
  });
  const key = KeyObject.from(keys.privateKey).export({ type: 'pkcs8', format: 'pem' }).toString();
  return { certificate: certificate.toString('pem'), key };
}

/** Makes a mutual TLS connection, in which both ends present the leaf certificate and verify it against `ca`. */
async function handshake({ certificate: cert, key }: KeyPair, ca: string): Promise<void> {
  const server = tls.createServer({ cert, key, ca, requestCert: true }, (socket) => socket.end('hello'));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  const socket = tls.connect({ host: '127.0.0.1', port, servername: 'db.test', cert, key, ca });
  await once(socket, 'data').finally(() => (socket.destroy(), server.close()));
}

function encodedNames(pem: string) {
  const { subjectName, issuerName } = new x509.X509Certificate(pem);
  const hex = (name: x509.Name) => Buffer.from(name.toArrayBuffer()).toString('hex');
  return { subject: hex(subjectName), issuer: hex(issuerName) };
}

const readExtensions = (pem: string) =>
  new x509.X509Certificate(pem).extensions.map(({ rawData }) => Buffer.from(rawData).toString('hex'));

test.each([
  ['that is new', createTestCa],
  ['that version 0.2.0 stored', async () => storedCa],
  ['with a printable name', createPrintableCa],
])(
  'a leaf of a CA %s serves mutual TLS, also after the CA is renewed, but not under another CA',
  async (_name, make) => {
    const ca = await make();
    const leaf = await issueCertificate(request, ca);
    const renewed = await renewCa(ca, { ...validity, notAfter: new Date('2091-01-01') });
    await handshake(leaf, ca.certificate);
    await handshake(leaf, renewed.certificate);
    expect(readExtensions(renewed.certificate)).toEqual(readExtensions(ca.certificate));
    await expect(handshake(leaf, (await createTestCa()).certificate)).rejects.toThrow(/verify/);
    const { subject } = encodedNames(ca.certificate);
    expect(encodedNames(leaf.certificate).issuer).toBe(subject);
    expect(encodedNames(renewed.certificate)).toEqual({ subject, issuer: subject });
  },
);

test('new certificates are encoded like those of version 0.2.0', async () => {
  const dnsNames = ['db.test', '*.db.test', 'localhost', '10.0.0.1'];
  const leaf = await issueCertificate({ ...request, dnsNames }, storedCa);
  const storedLeaf = readSample('leaf.crt');
  const subjectKeyId = 4;
  expect(readExtensions(leaf.certificate).toSpliced(subjectKeyId, 1)).toEqual(
    readExtensions(storedLeaf).toSpliced(subjectKeyId, 1),
  );
  expect(encodedNames(leaf.certificate)).toEqual(encodedNames(storedLeaf));
  expect(readCertificateFacts(leaf.certificate)).toEqual(readCertificateFacts(storedLeaf));
  expect(new X509Certificate(leaf.certificate).serialNumber).toMatch(/^01[0-9A-F]{32}$/);
  expect(encodedNames((await createTestCa()).certificate)).toEqual(encodedNames(storedCa.certificate));
});

test('dates are stored without fractions of a second, which RFC 5280 forbids', async () => {
  const { certificate } = await issueCertificate({ ...request, notAfter: new Date('2090-01-01T00:00:00.789Z') });
  expect(new X509Certificate(certificate).validTo).toBe('Jan  1 00:00:00 2090 GMT');
});

test('a leaf with no CA is self-signed', async () => {
  const leaf = await issueCertificate(request);
  await expect(handshake(leaf, leaf.certificate)).resolves.toBeUndefined();
});

test.each([1, 8, 20, 500])('the extensions of a leaf with %i names are complete and in order', async (count) => {
  const dnsNames = Array.from(
    { length: count },
    (_, index) => `*.${'n'.repeat(index % 7 === 6 ? 130 : 5)}${index}.test`,
  );
  const ca = await createTestCa();
  const { certificate } = await issueCertificate({ ...request, dnsNames }, ca);
  const keyIn = (pem: string) => new x509.X509Certificate(pem).publicKey;
  const expected = [
    new x509.BasicConstraintsExtension(false, undefined, true),
    new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
    new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth, x509.ExtendedKeyUsage.clientAuth]),
    new x509.SubjectAlternativeNameExtension(dnsNames.map((value) => ({ type: 'dns', value }))),
    await x509.SubjectKeyIdentifierExtension.create(keyIn(certificate)),
    await x509.AuthorityKeyIdentifierExtension.create(keyIn(ca.certificate)),
  ];
  expect(readExtensions(certificate)).toEqual(expected.map(({ rawData }) => Buffer.from(rawData).toString('hex')));
  expect(new X509Certificate(certificate).toString()).toBe(certificate);
});

test.each(['2049-12-31T23:59:59Z', '2050-01-01T00:00:00Z', '9999-12-31T23:59:59Z'])(
  'a certificate can expire at %s',
  async (end) => {
    const { certificate } = await issueCertificate({ ...request, notAfter: new Date(end) }, await createTestCa());
    expect(readCertificateFacts(certificate)).toEqual({
      subject: 'CN=db',
      issuer: 'OU=billing\nCN=db CA',
      ca: false,
      subjectAltName: 'DNS:db.test',
      notBefore: validity.notBefore.getTime(),
      notAfter: Date.parse(end),
      curve: 'prime256v1',
    });
  },
);

test('the facts of an oversized certificate are right, and are not cached', async () => {
  const dnsNames = Array.from({ length: 1000 }, (_, index) => `name-${index}.example.test`);
  const usual = await issueCertificate(request);
  const oversized = await issueCertificate({ ...request, dnsNames });
  expect(readCertificateFacts(usual.certificate)).toBe(readCertificateFacts(usual.certificate));
  expect(readCertificateFacts(oversized.certificate)).not.toBe(readCertificateFacts(oversized.certificate));
  expect(readCertificateFacts(oversized.certificate).subjectAltName?.split(', ')).toHaveLength(1000);
});

test('a cached result is never returned for another input', async () => {
  const ca = await createTestCa();
  const other = await createTestCa();
  const leaf = await issueCertificate(request, ca);
  const renewed = await renewCa(ca, validity);
  for (let round = 0; round < 2; round++) {
    expect([ca, other, leaf].map((each) => isSignedBy(leaf.certificate, each.certificate))).toEqual([
      true,
      false,
      false,
    ]);
    expect([leaf, other].map(({ key }) => keyMatchesCertificate(key, leaf.certificate))).toEqual([true, false]);
    expect([renewed, other].map((each) => haveSameKey(each.certificate, ca.certificate))).toEqual([true, false]);
    expect(() => readCertificateFacts('nonsense')).toThrow();
  }
});

describe('with a fake clock', () => {
  beforeEach(() => jest.useFakeTimers());
  afterEach(() => jest.useRealTimers());

  test('facts that are in use stay cached, and the rest expire', () => {
    // The cache captures the clock when its module is loaded, and an entry from the time 0 never expires.
    jest.advanceTimersByTime(1);
    jest.isolateModules(() => {
      const inspect = jest.requireActual<typeof import('../../../controller/runtime/x509/inspect')>(
        '../../../controller/runtime/x509/inspect',
      );
      const read = inspect.readCertificateFacts;
      const used = read(storedCa.certificate);
      const unused = read(readSample('leaf.crt'));
      for (let resync = 0; resync < 3; resync++) {
        jest.advanceTimersByTime(10 * 60_000);
        expect(read(storedCa.certificate)).toBe(used);
      }
      expect(read(readSample('leaf.crt'))).not.toBe(unused);
    });
  });
});
