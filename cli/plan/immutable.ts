import { valueAt } from '../../lib/api/schema/field-path';
import type { Manifest } from '../../lib/checks';
import { groupOf, typeOf } from '../../lib/checks/declared';
import { hasSyncOptions } from '../../lib/gitops/annotations';

/** By `<group>/<kind>`, the fields that the API server lets no update change. */
const IMMUTABLE: Record<string, RegExp> = {
  'apps/Deployment': /^spec\.selector$/,
  'apps/DaemonSet': /^spec\.selector$/,
  'apps/ReplicaSet': /^spec\.selector$/,
  'apps/StatefulSet': /^spec\.(selector|volumeClaimTemplates|serviceName)$/,
  'batch/Job': /^spec\.(selector|template|podFailurePolicy|successPolicy)$/,
  '/PersistentVolumeClaim': /^spec\.(accessModes|storageClassName|selector|dataSource|dataSourceRef)$/,
  'rbac.authorization.k8s.io/RoleBinding': /^roleRef\.(kind|name)$/,
  'rbac.authorization.k8s.io/ClusterRoleBinding': /^roleRef\.(kind|name)$/,
};

export function isImmutable(field: string, before: Manifest): boolean {
  const isSealed = groupOf(before) === '' && valueAt(before, ['immutable']) === true;
  return (isSealed ? /^(data|binaryData|stringData|immutable)\b/ : IMMUTABLE[typeOf(before)])?.test(field) ?? false;
}

export const RECREATED = 'Force=true,Replace=true';

/** Whether Argo CD deletes the object and creates it anew, where it would otherwise update it. */
export function isRecreated(manifest: Manifest): boolean {
  const { annotations } = manifest.metadata;
  const isHook = ['argocd.argoproj.io/hook', 'helm.sh/hook'].some((key) => annotations?.[key] !== undefined);
  return isHook || hasSyncOptions(manifest, RECREATED);
}
