import { valueAt } from '../../lib/api/schema/field-path';
import { BACKUP_KEY, BACKUP_KEY_LABEL, keySecretName } from '../../lib/api/v1/cluster/backup';
import { clusterKind } from '../../lib/api/v1/cluster/kind';
import type { Manifest } from '../../lib/checks';
import { isOfKind } from '../../lib/checks/declared';

/** Whether this is a Secret that backups are encrypted with, or were before encryption was turned off. */
export function isBackupKey(secret: Manifest, declared: readonly Manifest[]): boolean {
  if (!isOfKind(secret, { apiVersion: 'v1', kind: 'Secret' })) return false;
  const { name, namespace, labels } = secret.metadata;
  const isOf = ({ metadata, spec }: Manifest): boolean =>
    (!namespace || !metadata.namespace || namespace === metadata.namespace) &&
    name === (valueAt(spec, ['security', 'encryption', 'keySecret']) ?? keySecretName(metadata.name));
  return labels?.[BACKUP_KEY_LABEL] !== undefined || declared.some((each) => isOfKind(each, clusterKind) && isOf(each));
}

/** In base64, however the Secret spells it. */
export function backupKeyIn(secret: Manifest): unknown {
  const plain = valueAt(secret, ['stringData', BACKUP_KEY]);
  return typeof plain === 'string' ? Buffer.from(plain).toString('base64') : valueAt(secret, ['data', BACKUP_KEY]);
}
