import { listClusterChildren } from '../api/derive/children';
import type { Cluster } from '../api/v1/cluster/kind';
import { MAX_CLUSTER_NAME_LENGTH, PLATFORM_GROUP } from '../api/v1/names';
import { type Declared, type Finding, formatGroupKind, getApiGroup, type Manifest } from './declared';

/**
 * The maximum length of a name, by `<group>/<kind>`. The limits below 63 leave room for the suffix that Kubernetes adds
 * when it uses the name in a label.
 */
const MAX_NAME_LENGTHS = new Map([
  ['/Namespace', 63],
  ['/Service', 63],
  ['batch/Job', 63],
  ['batch/CronJob', 52],
  ['apps/StatefulSet', MAX_CLUSTER_NAME_LENGTH],
  ...['/ConfigMap', '/Secret', '/ServiceAccount', '/Pod', '/PersistentVolumeClaim', 'apps/Deployment'].map(
    (kind) => [kind, 253] as const,
  ),
]);

function getNamespace(manifest: Manifest): string | undefined {
  return getApiGroup(manifest) === PLATFORM_GROUP ? undefined : manifest.metadata.namespace;
}

function formatIdentity(manifest: Manifest): string {
  return `${formatGroupKind(manifest)}/${getNamespace(manifest) ?? ''}/${manifest.metadata.name}`;
}

function buildNameFinding(at: Declared, problem: string, fix: string): Finding {
  return { severity: 'error', at, field: 'metadata.name', value: at.manifest.metadata.name, problem, fix };
}

/** Finds objects that are declared twice. Whichever declaration was applied last would silently win. */
export function findDuplicates(declared: readonly Declared[]): Finding[] {
  const firsts = new Map<string, Declared>();
  return declared.flatMap((entry) => {
    const { manifest } = entry;
    const identity = formatIdentity(manifest);
    const first = firsts.get(identity);
    if (!first) {
      firsts.set(identity, entry);
      return [];
    }
    const namespace = getNamespace(manifest);
    const where = `${first.source}${namespace ? `, in the namespace ${namespace}` : ''}`;
    return buildNameFinding(
      entry,
      `is already the name of the ${manifest.kind} at ${where}`,
      'Rename or remove one of them.',
    );
  });
}

/** Finds names that are too long for Kubernetes' own kinds. Howdah's kinds have their limits in their schemas. */
export function findLongNames(declared: readonly Declared[]): Finding[] {
  return declared.flatMap((entry) => {
    const { kind, metadata } = entry.manifest;
    const longest = MAX_NAME_LENGTHS.get(formatGroupKind(entry.manifest)) ?? Infinity;
    if (metadata.name.length <= longest) return [];
    const problem = `has ${metadata.name.length} characters, and a ${kind}'s name may have ${longest}`;
    return buildNameFinding(entry, problem, 'Choose a shorter name.');
  });
}

/** Finds the children of a database whose names are already taken, by a declared object or another database's child. */
export function findTakenNames(databases: readonly Declared<Cluster>[], declared: readonly Declared[]): Finding[] {
  const holders = new Map(
    declared.map(({ manifest, source }) => [formatIdentity(manifest), `is declared at ${source}`]),
  );
  return databases.flatMap((database) =>
    listClusterChildren(database.manifest).flatMap((child) => {
      const identity = formatIdentity(child);
      const holder = holders.get(identity);
      if (!holder) {
        holders.set(identity, `the database at ${database.source} needs too`);
        return [];
      }
      const problem = `needs the ${child.kind} ${child.metadata.name}, which ${holder}`;
      return buildNameFinding(database, problem, 'Rename the one that is not deployed yet.');
    }),
  );
}
