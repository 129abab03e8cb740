import type { FieldChange } from '../../../lib/api/derive/changes';
import { findDifferences } from '../../../lib/api/derive/changes/differences';
import type { Consequence } from '../../../lib/api/derive/changes/effects';
import { formatFieldPath, getValueAt } from '../../../lib/api/schema/field-path';
import { BACKUP_KEY, BACKUP_KEY_LABEL, keySecretName } from '../../../lib/api/v1/cluster/backup';
import { clusterKind } from '../../../lib/api/v1/cluster/kind';
import type { Manifest } from '../../../lib/checks';
import { formatGroupKind, getApiGroup, isOfKind } from '../../../lib/checks/declared';
import { hasSyncOptions } from '../../../lib/gitops/annotations';
import { planApplicationRemoval, planApplicationUpdate } from './applications';
import { isApplication } from './layout';
import { buildSpecOutcome, type Outcome, type Pair, type PlanContext } from './outcome';

/** What removing an object does, by `<group>/<kind>`. */
const REMOVALS: Record<string, Consequence> = {
  '/Namespace': { effect: 'DataDeleted', reason: 'All that it holds is deleted, even retained volumes.' },
  '/PersistentVolumeClaim': { effect: 'DataDeleted', reason: 'Its volume is deleted, unless its class retains it.' },
  'apiextensions.k8s.io/CustomResourceDefinition': {
    effect: 'DataDeleted',
    reason: 'Every object of its kind is deleted.',
  },
  'apps/StatefulSet': { effect: 'DataRetained', reason: 'Its pods stop. Their claims stay.' },
  'apps/Deployment': { effect: 'Downtime', reason: 'Its pods stop.' },
  'apps/DaemonSet': { effect: 'Downtime', reason: 'Its pods stop.' },
};

/** Kinds that hold nothing but what their manifests say. */
const HOLDS_NO_DATA = [
  /^\/(ConfigMap|Service|ServiceAccount|Pod|ResourceQuota|LimitRange)$/,
  /^(apps\/ReplicaSet|argoproj\.io\/AppProject)$/,
  /^(batch|autoscaling|policy|(networking|rbac\.authorization|admissionregistration|scheduling)\.k8s\.io)\//,
];

const KEY_LOST = 'No backup that was encrypted with its key can be read again, unless you keep a copy.';

/**
 * Plans an object whose kind is not Howdah's. The plan names the changed fields, but shows no values, which may be
 * secrets.
 */
export function planOtherKind({ before, after }: Pair<Manifest>, context: PlanContext): Outcome {
  if (!before) return buildSpecOutcome('Nothing', 'It is created.');
  if (!after) {
    const known = planRemoval(before, context);
    if (known) return buildSpecOutcome(known.effect, known.reason);
    const message = `Howdah has no rule for what goes with a ${before.kind}. Check that no data does.`;
    return { ...buildSpecOutcome('Reload', 'It is deleted.'), warnings: [{ code: 'UnknownRemoval', message }] };
  }
  const body = (manifest: Manifest): object => ({ ...manifest, metadata: undefined, status: undefined });
  const fields = findDifferences(body(before), body(after), []).map(({ path }) => formatFieldPath(path.slice(0, 2)));
  const planField = (field: string): Consequence =>
    (isApplication(after) ? planApplicationUpdate(field, { before, after }, context.layouts) : undefined) ??
    (isImmutable(field, before) ? planReplacement(field, { before, after }, context) : planUpdate(field, after));
  const changes = [...new Set(fields)].map((field): FieldChange => ({ field, ...planField(field) }));
  const key = readBackupKey(before);
  if (key !== undefined && key !== readBackupKey(after) && isBackupKey(before, context.before)) {
    changes.push({ field: 'spec', effect: 'DataDeleted', reason: `The backup key is replaced. ${KEY_LOST}` });
  }
  return { changes };
}

function planReplacement(
  field: string,
  { before, after }: Required<Pair<Manifest>>,
  context: PlanContext,
): Consequence {
  if (!isRecreated(after)) {
    const fix =
      field === 'spec.selector' && getApiGroup(after) === 'apps'
        ? "cdk8s-plus derives it from the construct's path, so undo a move or give the workload a new name."
        : `Undo that, or have Argo CD delete it and create it anew, with the sync options ${RECREATED}.`;
    return { effect: 'Refused', reason: `Kubernetes lets no ${after.kind} change this. ${fix}` };
  }
  const lead = 'Argo CD deletes it and creates it anew.';
  // Recreating a Secret loses nothing, since its manifest holds its data.
  const gone = after.kind === 'Secret' ? undefined : planRemoval(before, context);
  if (!gone || gone.effect === 'Reload') return { effect: 'Reload', reason: lead };
  // No data is left behind, since the new StatefulSet takes over the PVCs that stay.
  return { effect: gone.effect === 'DataRetained' ? 'Downtime' : gone.effect, reason: `${lead} ${gone.reason}` };
}

function planUpdate(field: string, manifest: Manifest): Consequence {
  if (getApiGroup(manifest) !== 'apps' || field !== 'spec.template') {
    return { effect: 'Reload', reason: 'It is applied. Howdah has no rule for what follows.' };
  }
  if (getValueAt(manifest.spec, ['updateStrategy', 'type']) === 'OnDelete') {
    return { effect: 'Nothing', reason: 'Each pod takes it once it is deleted.' };
  }
  return getValueAt(manifest.spec, ['strategy', 'type']) === 'Recreate'
    ? { effect: 'Downtime', reason: 'Its pods stop before the new ones start.' }
    : { effect: 'RollingRestart', reason: 'Its pods are replaced.' };
}

/** Works out what removing an object does. Returns `undefined` for a kind that has no rule. */
function planRemoval(manifest: Manifest, { before, layouts }: PlanContext): Consequence | undefined {
  if (getValueAt(manifest.spec, ['persistentVolumeClaimRetentionPolicy', 'whenDeleted']) === 'Delete') {
    return { effect: 'DataDeleted', reason: 'Its pods stop, and their claims are deleted.' };
  }
  if (isApplication(manifest)) return planApplicationRemoval(manifest, layouts.before);
  if (isBackupKey(manifest, before)) return { effect: 'DataDeleted', reason: KEY_LOST };
  const type = formatGroupKind(manifest);
  return HOLDS_NO_DATA.some((kinds) => kinds.test(type))
    ? { effect: 'Reload', reason: 'It is deleted.' }
    : REMOVALS[type];
}

/** The fields that the API server does not allow an update to change, by `<group>/<kind>`. */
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

function isImmutable(field: string, before: Manifest): boolean {
  const isSealed = getApiGroup(before) === '' && getValueAt(before, ['immutable']) === true;
  return (
    (isSealed ? /^(data|binaryData|stringData|immutable)\b/ : IMMUTABLE[formatGroupKind(before)])?.test(field) ?? false
  );
}

const RECREATED = 'Force=true,Replace=true';

/** Whether Argo CD deletes the object and creates it anew, where it would otherwise update it. */
function isRecreated(manifest: Manifest): boolean {
  const { annotations } = manifest.metadata;
  const isHook = ['argocd.argoproj.io/hook', 'helm.sh/hook'].some((key) => annotations?.[key] !== undefined);
  return isHook || hasSyncOptions(manifest, RECREATED);
}

/** Whether this is a Secret that backups are encrypted with, or were before encryption was turned off. */
function isBackupKey(secret: Manifest, declared: readonly Manifest[]): boolean {
  if (!isOfKind(secret, { apiVersion: 'v1', kind: 'Secret' })) return false;
  const { name, namespace, labels } = secret.metadata;
  const isKeyFor = ({ metadata, spec }: Manifest): boolean =>
    (!namespace || !metadata.namespace || namespace === metadata.namespace) &&
    name === (getValueAt(spec, ['security', 'encryption', 'keySecret']) ?? keySecretName(metadata.name));
  return (
    labels?.[BACKUP_KEY_LABEL] !== undefined || declared.some((each) => isOfKind(each, clusterKind) && isKeyFor(each))
  );
}

/** Returns the key in base64, whether the Secret has it in `data` or in `stringData`. */
function readBackupKey(secret: Manifest): unknown {
  const plain = getValueAt(secret, ['stringData', BACKUP_KEY]);
  return typeof plain === 'string' ? Buffer.from(plain).toString('base64') : getValueAt(secret, ['data', BACKUP_KEY]);
}
