import type { KubeObject } from '../../../kube/objects';
import { PersistentVolumeClaim, type Pod, Secret } from '../../../kube/resources';
import { isRecord } from '../../../lib/api/schema/openapi';
import type { RetainedObject } from './objects';
import type { ClusterObjects } from './read';

type Named = Pick<RetainedObject, 'kind' | 'name'>;

/** Describes the pods and databases that refer to any of these objects. */
export function findUsers(objects: readonly Named[], { pods, databases }: ClusterObjects): string[] {
  const wanted = (kind: string, names: readonly (string | undefined)[]): boolean =>
    objects.some((object) => object.kind === kind && names.includes(object.name));
  return [
    ...pods
      .filter(
        (pod) => wanted(PersistentVolumeClaim.kind, listPvcNames(pod)) || wanted(Secret.kind, listSecretNames(pod)),
      )
      .map(describePod),
    // The status is searched too, since only the status names the store's Secret if that is the platform's default.
    ...databases
      .filter(({ spec, status }) => wanted(Secret.kind, findSecretNames([spec, status])))
      .map(describeDatabase),
  ];
}

export const describePod = ({ metadata }: KubeObject): string => `the pod ${metadata.name}`;
export const describeDatabase = ({ metadata }: KubeObject): string => `the database ${metadata.name}`;

function listPvcNames({ spec }: Pod): (string | undefined)[] {
  return (spec?.volumes ?? []).map(({ persistentVolumeClaim }) => persistentVolumeClaim?.claimName);
}

function listSecretNames({ spec }: Pod): (string | undefined)[] {
  const { volumes = [], initContainers = [], containers = [] } = spec ?? {};
  return [
    ...volumes.map(({ secret }) => secret?.secretName),
    ...volumes.flatMap(({ projected }) => projected?.sources ?? []).map(({ secret }) => secret?.name),
    ...[...initContainers, ...containers].flatMap(({ env = [], envFrom = [] }) => [
      ...env.map(({ valueFrom }) => valueFrom?.secretKeyRef?.name),
      ...envFrom.map(({ secretRef }) => secretRef?.name),
    ]),
  ];
}

/**
 * Finds the Secrets that a database refers to. Such a field's name ends in `Secret`, and its value is the Secret's name
 * or `{ name }`.
 */
function findSecretNames(value: unknown): string[] {
  if (Array.isArray(value)) return value.flatMap(findSecretNames);
  return Object.entries(isRecord(value) ? value : {}).flatMap(([field, child]) => {
    const name = isRecord(child) ? child.name : child;
    return field.endsWith('Secret') && typeof name === 'string' ? [name] : findSecretNames(child);
  });
}
