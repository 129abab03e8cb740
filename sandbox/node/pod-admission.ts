import type { Container, PodSpec, Volume } from '../../kube/resources';

const words = (text: string): string[] => text.trim().split(/\s+/);

// Each list holds the fields that the stand-in implements, those that are for the control plane, and those that only
// confine a container, which nothing here does. A field that Kubernetes adds later is refused until it is listed.
const podFields = words(`
  containers initContainers volumes restartPolicy terminationGracePeriodSeconds securityContext hostname subdomain
  serviceAccount serviceAccountName automountServiceAccountToken dnsPolicy enableServiceLinks imagePullSecrets os
  nodeName nodeSelector affinity tolerations topologySpreadConstraints schedulerName priority priorityClassName
  preemptionPolicy resources`);
const containerFields = words(`
  name image imagePullPolicy command args workingDir env envFrom ports volumeMounts securityContext resources
  resizePolicy startupProbe readinessProbe livenessProbe lifecycle terminationMessagePath terminationMessagePolicy`);
const volumeFields = words('name emptyDir secret configMap projected downwardAPI persistentVolumeClaim');
const projectionFields = words('secret configMap downwardAPI serviceAccountToken');
const mountFields = words('name mountPath readOnly subPath');
const portFields = words('name containerPort protocol');
const valueFields = words('fieldRef secretKeyRef configMapKeyRef');

function others(path: string, object: object | undefined, known: readonly string[]): string[] {
  return Object.entries(object ?? {})
    .filter(([field, value]) => !known.includes(field) && value !== false)
    .map(([field]) => `${path}.${field}`);
}

function inContainer(path: string, container: Container): string[] {
  const probes = ['startupProbe', 'readinessProbe', 'livenessProbe'] as const;
  return [
    ...others(path, container, containerFields),
    ...others(`${path}.lifecycle`, container.lifecycle, ['preStop']),
    ...others(`${path}.lifecycle.preStop`, container.lifecycle?.preStop, ['exec', 'httpGet', 'sleep']),
    ...probes.filter((probe) => container[probe]?.grpc).map((probe) => `${path}.${probe}.grpc`),
    ...(container.securityContext?.privileged ? [`${path}.securityContext.privileged`] : []),
    ...(container.ports ?? []).flatMap((port, i) => others(`${path}.ports[${i}]`, port, portFields)),
    ...(container.volumeMounts ?? []).flatMap((mount, i) => others(`${path}.volumeMounts[${i}]`, mount, mountFields)),
    ...(container.env ?? []).flatMap((env, i) => others(`${path}.env[${i}].valueFrom`, env.valueFrom, valueFields)),
  ];
}

function inVolume(path: string, volume: Volume): string[] {
  const sources = volume.projected?.sources ?? [];
  const items = [volume, ...sources].flatMap(({ downwardAPI }) => downwardAPI?.items ?? []);
  return [
    ...others(path, volume, volumeFields),
    ...sources.flatMap((source, i) => others(`${path}.projected.sources[${i}]`, source, projectionFields)),
    ...(items.some((item) => item.resourceFieldRef) ? [`${path}: resourceFieldRef`] : []),
  ];
}

/** The paths of the fields that this pod sets and the stand-in does not implement. */
export function findUnsupportedFields(spec: PodSpec): string[] {
  return [
    ...others('spec', spec, podFields),
    ...(spec.securityContext?.sysctls?.length ? ['spec.securityContext.sysctls'] : []),
    ...(spec.initContainers ?? []).flatMap((container, i) => inContainer(`spec.initContainers[${i}]`, container)),
    ...spec.containers.flatMap((container, i) => inContainer(`spec.containers[${i}]`, container)),
    ...(spec.volumes ?? []).flatMap((volume, i) => inVolume(`spec.volumes[${i}]`, volume)),
  ];
}
