import type { KubeObject } from '../../kube/objects';
import type { Lease, Namespace, PersistentVolumeClaim } from '../../kube/resources';
import { recordOf } from '../../lib/api/derive/instances';
import { findCondition } from '../../lib/api/schema/conditions';
import { APP_ROLE, ROLE_ANNOTATION } from '../../lib/api/v1/cluster/access-names';
import { BACKUP_KEY_LABEL, keySecretName } from '../../lib/api/v1/cluster/backup';
import type { Cluster } from '../../lib/api/v1/cluster/kind';
import { BREAK_GLASS_GROUP } from '../../lib/api/v1/tenant/names';
import { podsInUse } from '../../lib/api/wire/record';
import { groupBy } from '../../lib/checks/group-by';
import { some } from '../some';
import type { Holdings } from './holdings';
import {
  capacityOf,
  clusterOf,
  described,
  instanceClaimsOf,
  isRetained,
  ofClaim,
  ofSecret,
  ordinalOf,
  retainedFor,
  type RetainedObject,
} from './objects';
import { theDatabase, thePod, usersOf } from './users';

/** Objects that are adopted, or deleted, together. */
export interface Orphan {
  readonly type: 'Database' | 'SpareVolume' | 'RoleSecret' | 'BackupKey' | 'Namespace';
  readonly namespace: string;
  /** That of the database, or else of the object. */
  readonly name: string;
  readonly objects: readonly RetainedObject[];
  readonly adopt: string;
  /** A command for a shell. There is none while something needs the objects. */
  readonly delete?: string;
  /** What that command would cost, or why there is none. */
  readonly caution: string;
}

interface Found extends Omit<Orphan, 'namespace' | 'delete'> {
  /** What needs them without naming them. */
  readonly users?: readonly string[];
}

/** @param kubectl What the printed commands start with. */
export function findOrphans(holdings: Holdings, kubectl: string): Orphan[] {
  return [...byNamespace(holdings)].flatMap(([namespace, held]) => {
    const remove = (objects: readonly RetainedObject[]): string =>
      `${kubectl} delete -n ${namespace} ${objects.map(({ kind, name }) => `${kind.toLowerCase()}/${name}`).join(' ')}`;
    const inside = [
      ...removedDatabases(held),
      ...held.databases.flatMap((database) => [...spareVolumes(database, held), ...withdrawnRoles(database, held)]),
      ...unusedKeys(held),
    ].map(({ users = [], ...orphan }) =>
      unlessUsed({ ...orphan, namespace, delete: remove(orphan.objects) }, [
        ...users,
        ...usersOf(orphan.objects, held),
      ]),
    );
    return [...held.namespaces.flatMap((each) => retainedNamespace(each, held, kubectl)), ...inside];
  });
}

function unlessUsed(orphan: Orphan, users: readonly string[]): Orphan {
  return users.length > 0 ? { ...orphan, delete: undefined, caution: `Still in use by ${some(users)}.` } : orphan;
}

/** Leaves out the namespaces that are being deleted. */
function byNamespace(all: Holdings): Map<string, Holdings> {
  const { tenants: _, ...lists } = all;
  const namespaceOf = ({ metadata: { name, namespace = name } }: KubeObject): string => namespace;
  const groups = Object.entries(lists).map(
    ([key, list]) => [key, groupBy<KubeObject, string>(list, namespaceOf)] as const,
  );
  const names = new Set(groups.flatMap(([, group]) => [...group.keys()]));
  for (const { metadata } of all.namespaces) if (metadata.deletionTimestamp) names.delete(metadata.name);
  const within = (name: string): Holdings => ({
    ...all,
    ...Object.fromEntries(groups.map(([key, group]) => [key, group.get(name) ?? []])),
  });
  return new Map([...names].sort().map((name) => [name, within(name)]));
}

function removedDatabases(held: Holdings): Found[] {
  const names = new Set([...held.claims, ...held.credentials, ...held.leases].flatMap((each) => clusterOf(each) ?? []));
  for (const { metadata } of held.databases) names.delete(metadata.name);
  return [...names].sort().flatMap((name): Found[] => {
    const claims = instanceClaimsOf(name, held.claims);
    // A key is listed by itself, so that no command deletes it in passing.
    const secrets = retainedFor(name, held.credentials).filter(({ metadata }) => !metadata.labels?.[BACKUP_KEY_LABEL]);
    const leases = retainedFor(name, held.leases);
    const objects = [...claims.map(ofClaim), ...leases.map((lease) => described(lease)), ...secrets.map(ofSecret)];
    if (objects.length === 0) return [];
    const users = held.pods.filter((pod) => clusterOf(pod) === name).map(thePod);
    const caution =
      claims.length > 0 ? 'Its data is then only in its backups, if it had any.' : 'It has no volume left.';
    return [{ type: 'Database', name, objects, adopt: adoption(name, claims), caution, users }];
  });
}

function adoption(name: string, claims: readonly PersistentVolumeClaim[]): string {
  const declare = `Declare the PostgreSQLCluster ${name}`;
  const [largest] = claims.toSorted((a, b) => capacityOf(b) - capacityOf(a));
  if (!largest) return `${declare}. It keeps these passwords.`;
  const { resources, storageClassName } = largest.spec ?? {};
  const storage = [`size: ${resources?.requests?.storage}`, storageClassName && `storageClass: ${storageClassName}`];
  const instances = Math.max(...claims.map(ordinalOf)) + 1;
  const spec = `instances: ${instances}, storage: { ${storage.filter(Boolean).join(', ')} }`;
  return `${declare} with the major version that it ran, and ${spec}.`;
}

/**
 * Only the record shows that an instance has handed over and left. Without it, no volume is called spare. Nor is one
 * while an instance is suspect, since it may then hold the only sound copy.
 */
function spareVolumes({ metadata: { name }, spec, status }: Cluster, held: Holdings): Found[] {
  const inUse = instancesInRecord(retainedFor(name, held.leases)[0]);
  if (inUse === undefined || findCondition(status?.conditions, 'InstanceSuspect')?.status === 'True') return [];
  return instanceClaimsOf(name, held.claims)
    .filter(
      (claim) => ordinalOf(claim) >= Math.max(spec.instances, inUse) && usersOf([ofClaim(claim)], held).length === 0,
    )
    .map((claim) => ({
      type: 'SpareVolume',
      name: claim.metadata.name,
      objects: [ofClaim(claim)],
      adopt: `Raise spec.instances of ${name} to ${ordinalOf(claim) + 1}.`,
      caution: `It is an old copy of ${name}. A later instance would copy the primary afresh.`,
    }));
}

function instancesInRecord(lease: Lease | undefined): number | undefined {
  try {
    const record = recordOf(lease);
    return record?.primary ? podsInUse(record) : undefined;
  } catch {
    // A newer version of Howdah wrote it.
    return undefined;
  }
}

function withdrawnRoles({ metadata: { name }, spec }: Cluster, held: Holdings): Found[] {
  const declared = [APP_ROLE, ...(spec.roles ?? []).map((role) => role.name)];
  return retainedFor(name, held.credentials).flatMap((secret): Found[] => {
    const role = secret.metadata.annotations?.[ROLE_ANNOTATION];
    if (role === undefined || declared.includes(role)) return [];
    const adopt = `Add the role ${JSON.stringify(role)} to spec.roles of ${name}.`;
    const caution = 'A workload that still refers to it can no longer start a pod.';
    return [{ type: 'RoleSecret', name: secret.metadata.name, objects: [ofSecret(secret)], adopt, caution }];
  });
}

function unusedKeys({ backupKeys, databases }: Holdings): Found[] {
  const used = databases.flatMap(({ metadata, spec: { security, bootstrap, standby }, status }) => [
    keySecretName(metadata.name, security?.encryption),
    status?.backup?.keySecret,
    bootstrap?.restore?.cluster ? keySecretName(bootstrap.restore.cluster) : bootstrap?.restore?.keySecret,
    standby?.keySecret,
  ]);
  return backupKeys
    .filter((key) => isRetained(key) && !used.includes(key.metadata.name))
    .map((key) => ({
      type: 'BackupKey',
      name: key.metadata.name,
      objects: [ofSecret(key)],
      adopt: `Declare its database again, or restore its backups with bootstrap.restore.keySecret: ${key.metadata.name}.`,
      caution: 'The backups that it encrypts can never be read again. Save a copy first, or delete those too.',
    }));
}

function retainedNamespace(namespace: Namespace, held: Holdings, kubectl: string): Orphan[] {
  const { name } = namespace.metadata;
  if (!held.tenants || held.tenants.some(({ metadata }) => metadata.name === name)) return [];
  const bytes = held.claims.reduce((sum, claim) => sum + capacityOf(claim), 0);
  const orphan: Orphan = {
    type: 'Namespace',
    namespace: name,
    name,
    objects: [described(namespace, bytes)],
    adopt: `Declare the TenantNamespace ${name}.`,
    delete: `${kubectl} --as="$USER" --as-group=system:masters --as-group=${BREAK_GLASS_GROUP} delete namespace ${name}`,
    caution: 'Every workload, volume and backup key in it goes too.',
  };
  return [unlessUsed(orphan, [...held.databases.map(theDatabase), ...held.pods.map(thePod)])];
}
