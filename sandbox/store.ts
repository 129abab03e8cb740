import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { writeAtomically } from './atomic-file';
import { writeCertificates } from './credentials';
import type { Layout } from './layout';
import { ports } from './network/addresses';
import type { Sandbox } from './settings';
import { type DaemonSpec, formatFlags } from './supervisor/daemon';

/** The platform's default bucket, and the one that the example trading-database names. */
const BUCKETS = ['howdah-backups', 'db-backups'] as const;
export const STORE_REGION = 'us-east-1';
const ACCESS_KEY_ID = 'howdah-sandbox';

/** How a client reaches the sandbox's S3 store. */
export interface StoreAccess {
  readonly endpoint: string;
  readonly accessKeyId: string;
  readonly secretAccessKey: string;
  /** The certificate of the CA that signed the store's certificate. */
  readonly ca: string;
}

export function storeFiles(layout: Layout): Record<'data' | 'certificates' | 'ca' | 'secret', string> {
  const at = (name: string): string => path.join(layout.private, 'store', name);
  return { data: at('data'), certificates: at('certs'), ca: at('ca.crt'), secret: at('secret-key') };
}

export function storeEndpoint({ addresses }: Sandbox): string {
  return `https://${addresses.controlPlane}:${ports.store}`;
}

export function readStoreAccess(sandbox: Sandbox): StoreAccess {
  const files = storeFiles(sandbox.layout);
  return {
    endpoint: storeEndpoint(sandbox),
    accessKeyId: ACCESS_KEY_ID,
    secretAccessKey: readFileSync(files.secret, 'utf8'),
    ca: readFileSync(files.ca, 'utf8'),
  };
}

/** Builds the Secret that an administrator would give to a team. The Secret is not kept in Git. */
export function storeCredentialsSecret(sandbox: Sandbox, namespace: string): object {
  const { accessKeyId, secretAccessKey, ca } = readStoreAccess(sandbox);
  return {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { namespace, name: 'backup-credentials' },
    stringData: { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey, 'ca.crt': ca },
  };
}

export async function prepareStore({ layout, addresses }: Sandbox): Promise<void> {
  const files = storeFiles(layout);
  if (existsSync(files.secret)) return;
  // MinIO treats each folder of its single drive as a bucket.
  for (const bucket of BUCKETS) mkdirSync(path.join(files.data, bucket), { recursive: true });
  mkdirSync(files.certificates, { recursive: true });
  const certificate = path.join(files.certificates, 'public.crt');
  const key = path.join(files.certificates, 'private.key');
  // Tests put a proxy in front of the store, at their own address.
  await writeCertificates({ ca: files.ca, certificate, key }, addresses.controlPlane, addresses.clients);
  writeAtomically(files.secret, randomBytes(20).toString('hex'), 0o600);
}

/** MinIO, as the S3 store for backups. */
export function storeDaemon(sandbox: Sandbox): DaemonSpec {
  const { layout, addresses, tools } = sandbox;
  const files = storeFiles(layout);
  const { accessKeyId, secretAccessKey } = readStoreAccess(sandbox);
  const options = formatFlags({ address: `${addresses.controlPlane}:${ports.store}`, 'certs-dir': files.certificates });
  return {
    name: 'store',
    command: [tools.minio, 'server', '--quiet', ...options, files.data],
    env: {
      MINIO_ROOT_USER: accessKeyId,
      MINIO_ROOT_PASSWORD: secretAccessKey,
      // The console would listen on every address, and the check for updates would go online.
      MINIO_BROWSER: 'off',
      MINIO_UPDATE: 'off',
      // Without this, MinIO refuses a folder on the machine's root file system.
      MINIO_CI_CD: 'on',
    },
  };
}
