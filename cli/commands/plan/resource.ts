import { isDeepStrictEqual } from 'node:util';
import type { FieldChange } from '../../../lib/api/derive/changes';
import { getValueAt, parseFieldPath } from '../../../lib/api/schema/field-path';
import type { Kind } from '../../../lib/api/schema/kind';
import { isRecord } from '../../../lib/api/schema/openapi';
import { backupKind } from '../../../lib/api/v1/backup';
import { type Cluster, clusterKind } from '../../../lib/api/v1/cluster/kind';
import { type Tenant, tenantKind } from '../../../lib/api/v1/tenant/kind';
import type { Manifest } from '../../../lib/checks';
import { isPlatformController } from '../../../lib/checks/platform-settings';
import { isNeverRemoved, NEVER_REMOVED } from '../../../lib/gitops/annotations';
import { type Finding, isError, withRestCounted } from '../../manifests/findings';
import type { InspectedObject } from '../../manifests/inspect';
import { findDisplacement } from './applications';
import { planDatabase } from './databases';
import type { ObjectInFile } from './layout';
import { planOtherKind } from './other-kinds';
import { buildSpecOutcome, type Outcome, type Pair, type PlanContext, type Warning } from './outcome';
import { planPlatform } from './platform';
import { planTenant } from './tenants';

export type Declaration = InspectedObject & ObjectInFile;

/** Works out what happens to one resource of any kind, whether or not it is valid. */
export function planResource({ before, after }: Pair<Declaration>, context: PlanContext): Outcome {
  const declared = planDeclaration({ before, after }, context);
  const displacement = before && after && findDisplacement({ before, after }, context.layouts);
  if (!displacement) return declared;
  const isKept = isNeverRemoved(before.manifest);
  if (isKept && displacement.isAdopted) return declared;
  const { changes, warnings = [] } = planDeclaration({ before }, context);
  const cause = isKept ? 'No Application reads its new file.' : displacement.cause;
  return {
    changes: [...changes.map((change) => ({ ...change, reason: `${cause} ${change.reason}` })), ...declared.changes],
    warnings: [...new Set([...warnings, ...(declared.warnings ?? [])])],
  };
}

function planDeclaration({ before, after }: Pair<Declaration>, context: PlanContext): Outcome {
  const kind = (after ?? before)?.kind;
  if (kind && after?.findings.some(isError))
    return { changes: withRestCounted(after.findings.filter(isError)).map(toRefusal) };
  if (before && !after && isNeverRemoved(before.manifest)) {
    const holdsData = kind === clusterKind || kind === tenantKind;
    return buildSpecOutcome(
      holdsData ? 'DataRetained' : 'Nothing',
      `It stays as it is, since it says ${NEVER_REMOVED}.`,
    );
  }

  const isValid = !kind || !before || kind.validate(before.manifest).length === 0;
  const from = isValid ? before?.manifest : repairManifest(kind, before.manifest, after?.manifest);
  const { changes, warnings = [] } =
    from || after ? planByKind(kind, { before: from, after: after?.manifest }, context) : planInvalidRemoval(before);
  const fresh = withRestCounted(listNewFindings(before, after));
  return {
    changes: [
      ...fresh.filter(isError).map(toRefusal),
      ...changes,
      ...(from && after ? listMetadataChanges(from, after.manifest) : []),
    ],
    warnings: [
      ...(isValid ? [] : [INVALID_BEFORE]),
      ...warnings,
      ...fresh.filter((finding) => !isError(finding)).map(({ message }): Warning => ({ code: 'Check', message })),
    ],
  };
}

function planByKind(kind: Kind | undefined, pair: Pair<Manifest>, context: PlanContext): Outcome {
  if (kind === clusterKind) return planDatabase(pair as Pair<Cluster>, context);
  if (kind === tenantKind) return planTenant(pair as Pair<Tenant>, context);
  if (kind === backupKind) return planBackupRequest(pair);
  const isPlatform = [pair.before, pair.after].some((each) => each && isPlatformController(each));
  return isPlatform ? planPlatform(pair) : planOtherKind(pair, context);
}

/** Lists the changes of labels and annotations. They have no effect beyond the object itself. */
function listMetadataChanges(before: Manifest, after: Manifest): FieldChange[] {
  return (['labels', 'annotations'] as const)
    .filter((part) => !isDeepStrictEqual(before.metadata[part] ?? {}, after.metadata[part] ?? {}))
    .map((part) => ({ field: `metadata.${part}`, effect: 'Nothing', reason: 'Only the object itself takes them.' }));
}

function toRefusal({ field = '', message }: Finding): FieldChange {
  return { field, effect: 'Refused', reason: message };
}

/** Lists the findings that this change introduces, and leaves out those that the earlier side had too. */
function listNewFindings(before: Declaration | undefined, after: Declaration | undefined): Finding[] {
  const all = (side: Declaration | undefined): Finding[] => [...(side?.findings ?? []), ...(side?.conflicts ?? [])];
  // Locations are removed before comparing, since a message may name the file and line of another object, and those
  // differ between the sides.
  const withoutLocations = ({ message }: Finding): string => message.replace(/ at .+?:\d+\b| on line \d+/g, '');
  const known = new Set(all(before).map(withoutLocations));
  return all(after).filter((finding) => !known.has(withoutLocations(finding)));
}

const INVALID_BEFORE: Warning = {
  code: 'InvalidBefore',
  message:
    'It was invalid before, so what runs is older, if anything does. Compare with the last revision that synced.',
};

/**
 * Returns the earlier object with its invalid fields taken from the later one, or `undefined` if it is still invalid
 * then.
 */
function repairManifest(kind: Kind, before: Manifest, after: Manifest | undefined): Manifest | undefined {
  const copy = structuredClone(before);
  for (const path of kind.validate(before).map(({ field }) => parseFieldPath(field))) {
    const holder = getValueAt(copy, path.slice(0, -1));
    const key = String(path.at(-1));
    const value = getValueAt(after, path);
    if (!isRecord(holder)) continue;
    if (value === undefined) delete holder[key];
    else holder[key] = value;
  }
  return kind.validate(copy).length === 0 ? copy : undefined;
}

function planInvalidRemoval(before: Declaration | undefined): Outcome {
  if (before?.kind === backupKind) return planBackupRequest({ before: before.manifest });
  return getValueAt(before?.manifest.spec, ['deletionPolicy']) === 'Delete'
    ? buildSpecOutcome('DataDeleted', 'If it exists, its data is deleted, as spec.deletionPolicy is Delete.')
    : buildSpecOutcome('DataRetained', 'If it exists, its data stays.');
}

function planBackupRequest({ before, after }: Pair<Manifest>): Outcome {
  if (!before) return buildSpecOutcome('Nothing', 'One backup is taken.');
  if (!after) return buildSpecOutcome('Nothing', 'The request goes. Its backup stays in the store.');
  if (isDeepStrictEqual(before.spec, after.spec)) return { changes: [] };
  return buildSpecOutcome('Refused', `The spec ${backupKind.definition.changeRules?.[0]?.message}`);
}
