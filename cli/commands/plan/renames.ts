import { isDeepStrictEqual } from 'node:util';
import { getValueAt } from '../../../lib/api/schema/field-path';
import { clusterKind } from '../../../lib/api/v1/cluster/kind';
import { clusterChildNames } from '../../../lib/api/v1/names';
import { tenantKind } from '../../../lib/api/v1/tenant/kind';
import type { Manifest } from '../../../lib/checks';
import { isOfKind } from '../../../lib/checks/declared';
import type { Warning } from './outcome';

interface ObjectInEnvironment {
  readonly environment: string;
  readonly manifest: Manifest;
}

type Matcher = (old: ObjectInEnvironment, fresh: ObjectInEnvironment) => boolean;

const sameName: Matcher = (old, fresh) => old.manifest.metadata.name === fresh.manifest.metadata.name;
const sameSpec: Matcher = (old, fresh) => isDeepStrictEqual(old.manifest.spec, fresh.manifest.spec);
const sameEnvironment: Matcher = (old, fresh) => old.environment === fresh.environment;
const sameNamespace: Matcher = (old, fresh) => old.manifest.metadata.namespace === fresh.manifest.metadata.namespace;

/**
 * Whether the new database has no source, or the same source as the old one. A database that starts from other data is
 * not a rename.
 */
const sameSource: Matcher = (old, fresh) =>
  findSourceField(fresh) === undefined || isDeepStrictEqual(findSource(old), findSource(fresh));

function findSourceField({ manifest }: ObjectInEnvironment): string | undefined {
  return ['bootstrap', 'standby'].find((field) => getValueAt(manifest.spec, [field]) !== undefined);
}

function findSource({ manifest: { spec } }: ObjectInEnvironment): unknown {
  return (
    getValueAt(spec, ['bootstrap', 'restore']) ??
    getValueAt(spec, ['bootstrap', 'import']) ??
    getValueAt(spec, ['standby'])
  );
}

/** Whether the new database's source is the old database, given by its name, its archive or its Service. */
const isCopy: Matcher = (old, fresh) => {
  const { name, namespace = '' } = old.manifest.metadata;
  const textAt = (holder: unknown, ...path: string[]): string | undefined => {
    const value = getValueAt(holder, path);
    return typeof value === 'string' ? value.replace(/\/$/, '') : undefined;
  };
  const cluster = textAt(findSource(fresh), 'cluster');
  const destination = textAt(findSource(fresh), 'destination');
  const host = textAt(findSource(fresh), 'host');
  if (cluster !== undefined) return cluster === name && sameNamespace(old, fresh);
  if (destination !== undefined) {
    const own = textAt(old.manifest.spec, 'backup', 'destination');
    return own === undefined ? destination.endsWith(`/${namespace}/${name}`) : destination === own;
  }
  const [service, within = fresh.manifest.metadata.namespace ?? ''] = host?.split('.') ?? [];
  const { readWriteService, readOnlyService } = clusterChildNames(name);
  return within === namespace && (service === readWriteService || service === readOnlyService);
};

/** Each entry is a set of matchers that together suggest a rename. The surest set comes first. */
const RENAME_SIGNS: readonly (readonly Matcher[])[] = [
  [sameEnvironment, sameName, sameSpec],
  [sameEnvironment, isCopy],
  [sameEnvironment, sameNamespace, sameSpec],
  [sameEnvironment, sameName],
  [sameNamespace, sameName],
  [sameEnvironment, sameNamespace, sameSource],
  [sameEnvironment, sameSpec],
];

/**
 * Finds the created databases and tenants that look like a removed one under a new name, and returns a warning for
 * each.
 */
export function findRenames<T extends ObjectInEnvironment>(
  removed: readonly ObjectInEnvironment[],
  created: readonly T[],
): Map<T, Warning> {
  const warnings = new Map<T, Warning>();
  for (const kind of [clusterKind, tenantKind]) {
    const unpaired = new Set(removed.filter(({ manifest }) => isOfKind(manifest, kind)));
    for (const signs of RENAME_SIGNS) {
      for (const fresh of created.filter((each) => isOfKind(each.manifest, kind) && !warnings.has(each))) {
        const [old, another] = [...unpaired].filter((each) => signs.every((sign) => sign(each, fresh)));
        // If several removed objects match only by their namespace, naming any one of them would be a guess.
        if (!old || (another && signs.includes(sameSource))) continue;
        unpaired.delete(old);
        warnings.set(fresh, { code: 'Renamed', message: describeRename(old, fresh) });
      }
    }
  }
  return warnings;
}

function describeRename(old: ObjectInEnvironment, fresh: ObjectInEnvironment): string {
  const { name, namespace } = old.manifest.metadata;
  const folder = sameEnvironment(old, fresh) ? '' : ` in the folder ${old.environment || '.'}`;
  const title = `${namespace ? `${namespace}/` : ''}${name}${folder}`;
  const lead = isCopy(old, fresh)
    ? `This is a copy of ${title}, which the same change removes.`
    : `This looks like ${title}, ${sameName(old, fresh) ? 'moved' : 'renamed'}.`;
  if (isOfKind(fresh.manifest, tenantKind)) return `${lead} It gets a new, empty namespace, and nothing moves there.`;
  const source = findSourceField(fresh);
  if (!source) {
    return (
      `${lead} The data does not follow, so the application would find an empty database. ` +
      'Undo that, or first copy the data with spec.bootstrap.'
    );
  }
  return (
    `${lead} It starts from its spec.${source} and not from the old volumes, so it lacks what that source lacks. ` +
    (isCopy(old, fresh)
      ? 'Remove the old one in a later change, once the copy serves.'
      : 'Undo that, or first copy the old one with spec.bootstrap.')
  );
}
