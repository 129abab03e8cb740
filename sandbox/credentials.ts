import { KeyObject, randomBytes, webcrypto } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import path from 'node:path';
import * as x509 from '@peculiar/x509';
import { stringify } from 'yaml';
import { writeAtomically } from './atomic-file';
import type { Layout } from './layout';
import { apiServerUrl, apiServiceAddress, guestAddresses } from './network/addresses';
import type { Sandbox } from './settings';

/** Each component has the same user name as on a real cluster, since admission policies and the audit log use it. */
const userNames = {
  admin: 'kubernetes-admin',
  'controller-manager': 'system:kube-controller-manager',
  scheduler: 'system:kube-scheduler',
  node: 'system:node:sandbox',
  argocd: 'system:serviceaccount:argocd:argocd-application-controller',
} as const;
export type User = keyof typeof userNames;

interface CredentialFiles {
  readonly ca: string;
  /** etcd, the API server and the nodes share an address, and all use this as their server and client certificate. */
  readonly certificate: string;
  readonly key: string;
  readonly serviceAccountKey: string;
  readonly tokens: string;
  readonly redisPassword: string;
}

export function credentialFiles(layout: Layout): CredentialFiles {
  const at = (name: string): string => path.join(layout.private, name);
  return {
    ca: at('ca.crt'),
    certificate: at('tls.crt'),
    key: at('tls.key'),
    serviceAccountKey: at('service-accounts.key'),
    tokens: at('tokens.csv'),
    redisPassword: at('redis-password'),
  };
}

export function kubeconfigPath(layout: Layout, user: User): string {
  return user === 'admin' ? layout.kubeconfig : path.join(layout.private, `${user}.kubeconfig`);
}

const algorithm = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const generateKeys = (): Promise<webcrypto.CryptoKeyPair> =>
  webcrypto.subtle.generateKey(algorithm, true, ['sign', 'verify']);
const exportPrivateKey = (keys: webcrypto.CryptoKeyPair): string | Buffer =>
  KeyObject.from(keys.privateKey).export({ type: 'sec1', format: 'pem' });
const randomSecret = (): string => randomBytes(24).toString('hex');

/** Writes a new CA, and a certificate that it has signed for these addresses. */
export async function writeCertificates(
  files: Pick<CredentialFiles, 'ca' | 'certificate' | 'key'>,
  ...addresses: string[]
): Promise<void> {
  const caKeys = await generateKeys();
  const keys = await generateKeys();
  const day = 86_400_000;
  const common = {
    issuer: 'CN=howdah-sandbox-ca',
    signingKey: caKeys.privateKey,
    signingAlgorithm: algorithm,
    notBefore: new Date(Date.now() - day),
    notAfter: new Date(Date.now() + 3650 * day),
  };
  const ca = await x509.X509CertificateGenerator.create({
    ...common,
    subject: common.issuer,
    publicKey: caKeys.publicKey,
    extensions: [
      new x509.BasicConstraintsExtension(true, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
    ],
  });
  const certificate = await x509.X509CertificateGenerator.create({
    ...common,
    subject: 'CN=howdah-sandbox',
    publicKey: keys.publicKey,
    extensions: [
      // Each address is also listed as a DNS name, because pgBackRest 2.45 checks only those.
      new x509.SubjectAlternativeNameExtension(
        addresses.flatMap((value) => (['ip', 'dns'] as const).map((type) => ({ type, value }))),
      ),
      new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth, x509.ExtendedKeyUsage.clientAuth]),
    ],
  });
  writeAtomically(files.ca, `${ca.toString('pem')}\n`);
  writeAtomically(files.certificate, `${certificate.toString('pem')}\n`);
  writeAtomically(files.key, exportPrivateKey(keys), 0o600);
}

function kubeconfig(server: string, ca: Buffer, token: string): string {
  const name = 'howdah-sandbox';
  return stringify({
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name, cluster: { server, 'certificate-authority-data': ca.toString('base64') } }],
    users: [{ name, user: { token } }],
    contexts: [{ name, context: { cluster: name, user: name } }],
    'current-context': name,
  });
}

/** Creates the control plane's certificates, tokens and kubeconfigs, unless they exist. */
export async function ensureCredentials({ layout, addresses }: Sandbox): Promise<void> {
  const files = credentialFiles(layout);
  if (existsSync(files.tokens)) return;
  await writeCertificates(files, addresses.controlPlane, apiServiceAddress(addresses), guestAddresses(addresses).node);
  writeAtomically(files.serviceAccountKey, exportPrivateKey(await generateKeys()), 0o600);
  writeAtomically(files.redisPassword, randomSecret(), 0o600);
  const lines = (Object.keys(userNames) as User[]).map((user) => {
    const token = randomSecret();
    const config = kubeconfig(apiServerUrl(addresses), readFileSync(files.ca), token);
    writeAtomically(kubeconfigPath(layout, user), config, 0o600);
    return `${token},${userNames[user]},${user},system:masters\n`;
  });
  writeAtomically(files.tokens, lines.join(''), 0o600);
}
