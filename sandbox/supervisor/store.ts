import { ports } from '../network/addresses';
import type { Sandbox } from '../settings';
import { readStoreAccess, storeFiles } from '../store';
import { type DaemonSpec, formatFlags } from './daemon';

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
      // Without this, it refuses a folder on the machine's root file system.
      MINIO_CI_CD: 'on',
    },
  };
}
