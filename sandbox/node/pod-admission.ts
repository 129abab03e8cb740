import type { Container, PodSpec, Volume } from '../../kube/resources';

const splitWords = (text: string): string[] => text.trim().split(/\s+/);

// Each list holds the fields that the stand-in implements, those that are for the control plane, and those that only
// confine a container, which nothing here does. A field that Kubernetes adds later is refused until it is listed.
const podFields = splitWords(`
  containers initContainers volumes restartPolicy terminationGracePeriodSeconds securityContext hostname subdomain
  serviceAccount serviceAccountName automountServiceAccountToken dnsPolicy enableServiceLinks imagePullSecrets os
  nodeName nodeSelector affinity tolerations topologySpreadConstraints schedulerName priority priorityClassName
  preemptionPolicy resources`);
const containerFields = splitWords(`
  name image imagePullPolicy command args workingDir env envFrom ports volumeMounts securityContext resources
  resizePolicy startupProbe readinessProbe livenessProbe lifecycle terminationMessagePath terminationMessagePolicy`);
const volumeFields = splitWords('name emptyDir secret configMap projected downwardAPI persistentVolumeClaim');
const projectionFields = splitWords('secret configMap downwardAPI serviceAccountToken');
const mountFields = splitWords('name mountPath readOnly subPath');
const portFields = splitWords('name containerPort protocol');
const valueFields = splitWords('fieldRef secretKeyRef configMapKeyRef');

function findUnknownFields(path: string, object: object | undefined, known: readonly string[]): string[] {
  return Object.entries(object ?? {})
    .filter(([field, value]) => !known.includes(field) && value !== false)
    .map(([field]) => `${path}.${field}`);
}

function findInContainer(path: string, container: Container): string[] {
  const probes = ['startupProbe', 'readinessProbe', 'livenessProbe'] as const;
  return [
    ...findUnknownFields(path, container, containerFields),
    ...findUnknownFields(`${path}.lifecycle`, container.lifecycle, ['preStop']),
    ...findUnknownFields(`${path}.lifecycle.preStop`, container.lifecycle?.preStop, ['exec', 'httpGet', 'sleep']),
    ...probes.filter((probe) => container[probe]?.grpc).map((probe) => `${path}.${probe}.grpc`),
    ...(container.securityContext?.privileged ? [`${path}.securityContext.privileged`] : []),
    ...(container.ports ?? []).flatMap((port, i) => findUnknownFields(`${path}.ports[${i}]`, port, portFields)),
    ...(container.volumeMounts ?? []).flatMap((mount, i) =>
      findUnknownFields(`${path}.volumeMounts[${i}]`, mount, mountFields),
    ),
    ...(container.env ?? []).flatMap((env, i) =>
      findUnknownFields(`${path}.env[${i}].valueFrom`, env.valueFrom, valueFields),
    ),
  ];
}

function findInVolume(path: string, volume: Volume): string[] {
  const sources = volume.projected?.sources ?? [];
  const items = [volume, ...sources].flatMap(({ downwardAPI }) => downwardAPI?.items ?? []);
  return [
    ...findUnknownFields(path, volume, volumeFields),
    ...sources.flatMap((source, i) => findUnknownFields(`${path}.projected.sources[${i}]`, source, projectionFields)),
    ...(items.some((item) => item.resourceFieldRef) ? [`${path}: resourceFieldRef`] : []),
  ];
}

/** The paths of the fields that this pod sets and the stand-in does not implement. */
export function findUnsupportedFields(spec: PodSpec): string[] {
  return [
    ...findUnknownFields('spec', spec, podFields),
    ...(spec.securityContext?.sysctls?.length ? ['spec.securityContext.sysctls'] : []),
    ...(spec.initContainers ?? []).flatMap((container, i) => findInContainer(`spec.initContainers[${i}]`, container)),
    ...spec.containers.flatMap((container, i) => findInContainer(`spec.containers[${i}]`, container)),
    ...(spec.volumes ?? []).flatMap((volume, i) => findInVolume(`spec.volumes[${i}]`, volume)),
  ];
}
