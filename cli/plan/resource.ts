import { isDeepStrictEqual } from 'node:util';
import type { FieldChange } from '../../lib/api/derive/changes';
import { fieldPath, valueAt } from '../../lib/api/schema/field-path';
import type { Kind } from '../../lib/api/schema/kind';
import { isRecord } from '../../lib/api/schema/openapi';
import { backupKind } from '../../lib/api/v1/backup';
import { type Cluster, clusterKind } from '../../lib/api/v1/cluster/kind';
import { type Tenant, tenantKind } from '../../lib/api/v1/tenant/kind';
import type { Manifest } from '../../lib/checks';
import { isPlatformController } from '../../lib/checks/platform-settings';
import { isNeverRemoved, NEVER_REMOVED } from '../../lib/gitops/annotations';
import { withRestCounted } from '../manifests/cap';
import type { Finding } from '../manifests/read';
import { type Inspected, isError } from '../validate/inspect';
import { displacementOf } from './applications';
import { planBackupRequest } from './backup-requests';
import { planDatabase } from './databases';
import type { Filed } from './layout';
import { planOtherKind } from './other-kinds';
import { type Outcome, type Pair, type Surroundings, type Warning, wholly } from './outcome';
import { planPlatform } from './platform';
import { planTenant } from './tenants';

export type Named = Inspected & Filed;

/** What becomes of one resource, of any kind, valid or not. */
export function planResource({ before, after }: Pair<Named>, surroundings: Surroundings): Outcome {
  const declared = planDeclaration({ before, after }, surroundings);
  const displacement = before && after && displacementOf({ before, after }, surroundings.layouts);
  if (!displacement) return declared;
  const isKept = isNeverRemoved(before.manifest);
  if (isKept && displacement.isAdopted) return declared;
  const { changes, warnings = [] } = planDeclaration({ before }, surroundings);
  const cause = isKept ? 'No Application reads its new file.' : displacement.cause;
  return {
    changes: [...changes.map((change) => ({ ...change, reason: `${cause} ${change.reason}` })), ...declared.changes],
    warnings: [...new Set([...warnings, ...(declared.warnings ?? [])])],
  };
}

function planDeclaration({ before, after }: Pair<Named>, surroundings: Surroundings): Outcome {
  const kind = (after ?? before)?.kind;
  if (kind && after?.findings.some(isError))
    return { changes: withRestCounted(after.findings.filter(isError)).map(refusal) };
  if (before && !after && isNeverRemoved(before.manifest)) {
    const holdsData = kind === clusterKind || kind === tenantKind;
    return wholly(holdsData ? 'DataRetained' : 'Nothing', `It stays as it is, since it says ${NEVER_REMOVED}.`);
  }

  const isValid = !kind || !before || kind.validate(before.manifest).length === 0;
  const from = isValid ? before?.manifest : repaired(kind, before.manifest, after?.manifest);
  const { changes, warnings = [] } =
    from || after ? byKind(kind, { before: from, after: after?.manifest }, surroundings) : unknownRemoval(before);
  const fresh = withRestCounted(newFindings(before, after));
  return {
    changes: [
      ...fresh.filter(isError).map(refusal),
      ...changes,
      ...(from && after ? metadataChanges(from, after.manifest) : []),
    ],
    warnings: [
      ...(isValid ? [] : [INVALID_BEFORE]),
      ...warnings,
      ...fresh.filter((finding) => !isError(finding)).map(({ message }): Warning => ({ code: 'Check', message })),
    ],
  };
}

function byKind(kind: Kind | undefined, pair: Pair<Manifest>, surroundings: Surroundings): Outcome {
  if (kind === clusterKind) return planDatabase(pair as Pair<Cluster>, surroundings);
  if (kind === tenantKind) return planTenant(pair as Pair<Tenant>, surroundings);
  if (kind === backupKind) return planBackupRequest(pair);
  const isPlatform = [pair.before, pair.after].some((each) => each && isPlatformController(each));
  return isPlatform ? planPlatform(pair) : planOtherKind(pair, surroundings);
}

/** The changes of labels and annotations, which no kind's controller acts on here. */
function metadataChanges(before: Manifest, after: Manifest): FieldChange[] {
  return (['labels', 'annotations'] as const)
    .filter((part) => !isDeepStrictEqual(before.metadata[part] ?? {}, after.metadata[part] ?? {}))
    .map((part) => ({ field: `metadata.${part}`, effect: 'Nothing', reason: 'Only the object itself takes them.' }));
}

function refusal({ field = '', message }: Finding): FieldChange {
  return { field, effect: 'Refused', reason: message };
}

/** What was wrong before, too, is no consequence of this change. */
function newFindings(before: Named | undefined, after: Named | undefined): Finding[] {
  const all = (side: Named | undefined): Finding[] => [...(side?.findings ?? []), ...(side?.clashes ?? [])];
  // A message names the place of other objects, which differs between the sides.
  const gist = ({ message }: Finding): string => message.replace(/ at .+?:\d+\b| on line \d+/g, '');
  const known = new Set(all(before).map(gist));
  return all(after).filter((finding) => !known.has(gist(finding)));
}

const INVALID_BEFORE: Warning = {
  code: 'InvalidBefore',
  message:
    'It was invalid before, so what runs is older, if anything does. Compare with the last revision that synced.',
};

/** The earlier object, with its faulty fields as they are afterwards. `undefined` if that does not make it valid. */
function repaired(kind: Kind, before: Manifest, after: Manifest | undefined): Manifest | undefined {
  const copy = structuredClone(before);
  for (const path of kind.validate(before).map(({ field }) => fieldPath(field))) {
    const [holder, key, value] = [valueAt(copy, path.slice(0, -1)), String(path.at(-1)), valueAt(after, path)];
    if (!isRecord(holder)) continue;
    if (value === undefined) delete holder[key];
    else holder[key] = value;
  }
  return kind.validate(copy).length === 0 ? copy : undefined;
}

function unknownRemoval(before: Named | undefined): Outcome {
  if (before?.kind === backupKind) return planBackupRequest({ before: before.manifest });
  return valueAt(before?.manifest.spec, ['deletionPolicy']) === 'Delete'
    ? wholly('DataDeleted', 'If it exists, its data is deleted, as spec.deletionPolicy is Delete.')
    : wholly('DataRetained', 'If it exists, its data stays.');
}
