// Values that the schemas take, and that cannot work. They are warnings, since what was a valid spec stays valid.
import { findScheduleFaults } from '../api/derive/schedules';
import { fieldPath, valueAt } from '../api/schema/field-path';
import { compareQuantities } from '../api/schema/quantity';
import type { Fault } from '../api/schema/validation';
import type { Cluster } from '../api/v1/cluster/kind';
import { isUsableUrl } from '../api/v1/store';
import type { Tenant } from '../api/v1/tenant/kind';
import type { Declared, Finding } from './declared';

/** An empty database takes about 40Mi, and its WAL grows to 64Mi between two checkpoints. */
const LEAST_VOLUME = '128Mi';
/** What Kubernetes lets all the annotations of one object take. */
const MOST_ANNOTATION_BYTES = 256 * 1024;

const ADDRESSES = [
  'spec.backup.endpoint',
  'spec.bootstrap.restore.endpoint',
  'spec.standby.endpoint',
  'spec.security.audit.syslogAddress',
];

export function findOutOfBounds(
  databases: readonly Declared<Cluster>[],
  tenants: readonly Declared<Tenant>[],
): Finding[] {
  const warn = (at: Declared, faults: Fault[]): Finding[] =>
    faults.map((fault) => ({ ...fault, severity: 'warning', at }));
  return [
    ...databases.flatMap((at) => warn(at, faultsOfDatabase(at.manifest))),
    ...tenants.flatMap((at) => warn(at, findHeavyAnnotations('spec.annotations', at.manifest.spec?.annotations))),
  ];
}

function faultsOfDatabase(database: Cluster): Fault[] {
  const { spec } = database;
  return [
    ...findBadAddresses(database, ADDRESSES),
    ...findSmallVolume(spec.storage.size),
    ...findHeavyAnnotations('spec.podMetadata.annotations', spec.podMetadata?.annotations),
    ...findHeavyAnnotations('spec.serviceAccount.annotations', spec.serviceAccount?.annotations),
    ...findScheduleFaults(spec),
  ];
}

/** @param fields each hold a URL, or a host with a port. */
export function findBadAddresses(holder: object, fields: readonly string[]): Fault[] {
  return fields.flatMap((field) => {
    const value = valueAt(holder, fieldPath(field));
    if (typeof value !== 'string' || isUsableUrl(value.includes('://') ? value : `https://${value}`)) return [];
    const fix = 'Use a host name or an IP address, and a port from 1 to 65535.';
    return { field, value, problem: 'has a host or a port that cannot exist, so nothing will connect', fix };
  });
}

function findSmallVolume(size: string): Fault[] {
  if (compareQuantities(size, LEAST_VOLUME) >= 0) return [];
  const problem = 'is too small for even an empty database and its WAL';
  return [
    { field: 'spec.storage.size', value: size, problem, fix: `Use at least ${LEAST_VOLUME}, and mind the unit.` },
  ];
}

function findHeavyAnnotations(field: string, annotations: Readonly<Record<string, string>> = {}): Fault[] {
  const bytes = Buffer.byteLength(Object.entries(annotations).flat().join(''));
  if (bytes <= MOST_ANNOTATION_BYTES) return [];
  const problem = `take ${Math.ceil(bytes / 1024)} KiB, and Kubernetes refuses an object with more than 256 KiB of them`;
  return [{ field, value: undefined, problem, fix: 'Shorten or remove some.' }];
}
