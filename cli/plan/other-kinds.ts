import type { FieldChange } from '../../lib/api/derive/changes';
import { differences } from '../../lib/api/derive/changes/differences';
import type { Consequence } from '../../lib/api/derive/changes/effects';
import { fieldName, valueAt } from '../../lib/api/schema/field-path';
import type { Manifest } from '../../lib/checks';
import { groupOf, typeOf } from '../../lib/checks/declared';
import { applicationRemoval, applicationUpdate } from './applications';
import { backupKeyIn, isBackupKey } from './backup-keys';
import { isImmutable, isRecreated, RECREATED } from './immutable';
import { isApplication } from './layout';
import { type Outcome, type Pair, type Surroundings, wholly } from './outcome';

/** By `<group>/<kind>`. */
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

/** It names the fields of other people's kinds, but shows none of their values, which may be secrets. */
export function planOtherKind({ before, after }: Pair<Manifest>, surroundings: Surroundings): Outcome {
  if (!before) return wholly('Nothing', 'It is created.');
  if (!after) {
    const known = removal(before, surroundings);
    if (known) return wholly(known.effect, known.reason);
    const message = `Howdah has no rule for what goes with a ${before.kind}. Check that no data does.`;
    return { ...wholly('Reload', 'It is deleted.'), warnings: [{ code: 'UnknownRemoval', message }] };
  }
  const body = (manifest: Manifest): object => ({ ...manifest, metadata: undefined, status: undefined });
  const fields = differences(body(before), body(after), []).map(({ path }) => fieldName(path.slice(0, 2)));
  const consequenceOf = (field: string): Consequence =>
    (isApplication(after) ? applicationUpdate(field, { before, after }, surroundings.layouts) : undefined) ??
    (isImmutable(field, before) ? replacement(field, { before, after }, surroundings) : update(field, after));
  const changes = [...new Set(fields)].map((field): FieldChange => ({ field, ...consequenceOf(field) }));
  const key = backupKeyIn(before);
  if (key !== undefined && key !== backupKeyIn(after) && isBackupKey(before, surroundings.before)) {
    changes.push({ field: 'spec', effect: 'DataDeleted', reason: `The backup key is replaced. ${KEY_LOST}` });
  }
  return { changes };
}

function replacement(
  field: string,
  { before, after }: Required<Pair<Manifest>>,
  surroundings: Surroundings,
): Consequence {
  if (!isRecreated(after)) {
    const fix =
      field === 'spec.selector' && groupOf(after) === 'apps'
        ? "cdk8s-plus derives it from the construct's path, so undo a move or give the workload a new name."
        : `Undo that, or have Argo CD delete it and create it anew, with the sync options ${RECREATED}.`;
    return { effect: 'Refused', reason: `Kubernetes lets no ${after.kind} change this. ${fix}` };
  }
  const lead = 'Argo CD deletes it and creates it anew.';
  // A Secret that comes back has what its manifest says.
  const gone = after.kind === 'Secret' ? undefined : removal(before, surroundings);
  if (!gone || gone.effect === 'Reload') return { effect: 'Reload', reason: lead };
  // The new StatefulSet takes over the claims that stay.
  return { effect: gone.effect === 'DataRetained' ? 'Downtime' : gone.effect, reason: `${lead} ${gone.reason}` };
}

function update(field: string, manifest: Manifest): Consequence {
  if (groupOf(manifest) !== 'apps' || field !== 'spec.template') {
    return { effect: 'Reload', reason: 'It is applied. Howdah has no rule for what follows.' };
  }
  if (valueAt(manifest.spec, ['updateStrategy', 'type']) === 'OnDelete') {
    return { effect: 'Nothing', reason: 'Each pod takes it once it is deleted.' };
  }
  return valueAt(manifest.spec, ['strategy', 'type']) === 'Recreate'
    ? { effect: 'Downtime', reason: 'Its pods stop before the new ones start.' }
    : { effect: 'RollingRestart', reason: 'Its pods are replaced.' };
}

/** `undefined` for a kind with no rule. */
function removal(manifest: Manifest, { before, layouts }: Surroundings): Consequence | undefined {
  if (valueAt(manifest.spec, ['persistentVolumeClaimRetentionPolicy', 'whenDeleted']) === 'Delete') {
    return { effect: 'DataDeleted', reason: 'Its pods stop, and their claims are deleted.' };
  }
  if (isApplication(manifest)) return applicationRemoval(manifest, layouts.before);
  if (isBackupKey(manifest, before)) return { effect: 'DataDeleted', reason: KEY_LOST };
  const type = typeOf(manifest);
  return HOLDS_NO_DATA.some((kinds) => kinds.test(type))
    ? { effect: 'Reload', reason: 'It is deleted.' }
    : REMOVALS[type];
}
