import { DATABASE_PORT_NAME } from '../../../../lib/api/derive/instances';
import { MANAGED_LABELS } from '../../../../lib/api/v1/names';
import { STATUS_PORT } from '../../../../lib/api/wire/instance';
import {
  POOLER_CONTAINER,
  POOLER_PORT,
  POOLER_REQUESTS,
  poolerLabels,
  poolerObjectName,
} from '../../../../lib/api/wire/pooler';
import { buildAgentCommand, buildDisposableVolumesAnnotation, buildStartupProbe } from '../../core/pod-template';
import type { PodTemplate } from '../../model/feature';
import type { Plan } from '../../model/plan';

const GRACE_SECONDS = 60;
/** This is enough for ten thousand clients with TLS. */
const MEMORY_LIMIT = '1Gi';
/** PgBouncer has one thread, so this limit hardly throttles it. */
const CPU_LIMIT = '1';
const INHERITED_VOLUMES = ['agent', 'run'];
/**
 * No variable here depends on the database's size or version, or changing those would replace the pooler's pods too.
 */
const INHERITED_VARIABLES = [
  'POD_NAMESPACE',
  'HOWDAH_CLUSTER',
  'HOWDAH_LISTEN_ADDRESS',
  'HOWDAH_RUN_DIR',
  'HOWDAH_SERVICE_ACCOUNT_DIR',
];

/** Builds a pod with an instance's placement and security settings, but with neither its volume nor its identity. */
export function buildPoolerTemplate(plan: Plan, instance: PodTemplate, image: string): PodTemplate {
  const { metadata, spec } = instance;
  const { securityContext, imagePullSecrets, nodeSelector, tolerations, priorityClassName } = spec;
  const [database] = spec.containers;
  const labelSelector = { matchLabels: poolerLabels(plan.name) };
  // A database with a CPU limit may be under a quota that demands one of every container.
  const limits = { memory: MEMORY_LIMIT, ...(plan.spec.resources.limits.cpu && { cpu: CPU_LIMIT }) };
  const resources = { requests: POOLER_REQUESTS, limits };
  const spread = spec.affinity?.podAntiAffinity?.preferredDuringSchedulingIgnoredDuringExecution?.map((term) => ({
    ...term,
    podAffinityTerm: { ...term.podAffinityTerm, labelSelector },
  }));
  const volumes = spec.volumes?.filter(({ name }) => INHERITED_VOLUMES.includes(name));
  const ownPgBouncer = plan.spec.pooler?.image ? [{ name: 'HOWDAH_PGBOUNCER', value: 'image' }] : [];
  return {
    metadata: {
      labels: { ...metadata.labels, ...poolerLabels(plan.name), ...MANAGED_LABELS },
      annotations: {
        'linkerd.io/inject': 'disabled',
        ...buildDisposableVolumesAnnotation(volumes),
        ...plan.spec.podMetadata.annotations,
      },
    },
    spec: {
      securityContext,
      imagePullSecrets,
      nodeSelector,
      tolerations,
      priorityClassName,
      serviceAccountName: poolerObjectName(plan.name),
      automountServiceAccountToken: true,
      enableServiceLinks: false,
      terminationGracePeriodSeconds: GRACE_SECONDS,
      affinity: { podAntiAffinity: { preferredDuringSchedulingIgnoredDuringExecution: spread } },
      initContainers: spec.initContainers?.slice(0, 1).map((container) => ({ ...container, resources })),
      containers: [
        {
          name: POOLER_CONTAINER,
          image,
          command: buildAgentCommand('pool'),
          env: [...(database?.env ?? []).filter(({ name }) => INHERITED_VARIABLES.includes(name)), ...ownPgBouncer],
          ports: [
            { name: DATABASE_PORT_NAME, containerPort: POOLER_PORT, protocol: 'TCP' },
            { name: 'probes', containerPort: STATUS_PORT, protocol: 'TCP' },
          ],
          resources,
          securityContext: database?.securityContext,
          startupProbe: buildStartupProbe('probes'),
          livenessProbe: {
            httpGet: { path: '/livez', port: 'probes' },
            periodSeconds: 5,
            timeoutSeconds: 5,
            failureThreshold: 4,
          },
          readinessProbe: { httpGet: { path: '/readyz', port: 'probes' }, periodSeconds: 1, timeoutSeconds: 3 },
          volumeMounts: database?.volumeMounts?.filter(({ name }) => INHERITED_VOLUMES.includes(name)),
        },
      ],
      volumes,
    },
  };
}
