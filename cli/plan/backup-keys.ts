import { clusterKind } from '../../lib/api/cluster';
import { BACKUP_KEY, BACKUP_KEY_LABEL, keySecretName } from '../../lib/api/cluster-backup';
import { valueAt } from '../../lib/api/field-path';
import type { Manifest } from '../../lib/checks';
import { isOfKind } from '../../lib/checks/declared';

/** Whether this is a Secret that backups are encrypted with, or were before encryption was turned off. */
export function isBackupKey(secret: Manifest, declared: readonly Manifest[]): boolean {
  if (!isOfKind(secret, { apiVersion: 'v1', kind: 'Secret' })) return false;
  const { name, namespace, labels } = secret.metadata;
  const isKeyFor = ({ metadata, spec }: Manifest): boolean =>
    (!namespace || !metadata.namespace || namespace === metadata.namespace) &&
    name === (valueAt(spec, ['security', 'encryption', 'keySecret']) ?? keySecretName(metadata.name));
  return (
    labels?.[BACKUP_KEY_LABEL] !== undefined || declared.some((each) => isOfKind(each, clusterKind) && isKeyFor(each))
  );
}

/** In base64, however the Secret spells it. */
export function readBackupKey(secret: Manifest): unknown {
  const plain = valueAt(secret, ['stringData', BACKUP_KEY]);
  return typeof plain === 'string' ? Buffer.from(plain).toString('base64') : valueAt(secret, ['data', BACKUP_KEY]);
}
