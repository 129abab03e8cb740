import type {
  V1Container,
  V1Deployment,
  V1EnvVar,
  V1HTTPGetAction,
  V1PodDisruptionBudget,
  V1Service,
} from '@kubernetes/client-node';
import { ApiObject } from 'cdk8s';
import type { Construct } from 'constructs';
import { SERVICE_LAG_MS } from '../api/derive/pod-termination';
import type { CustomResourceDefinition, WebhookService } from '../api/schema/kind';
import { foundationAnnotations } from '../gitops/annotations';

// The objects that install a controller. Its namespace and CRDs are synced first, and stay when the controller is
// removed.

export function addControllerNamespace(scope: Construct, name: string): void {
  new ApiObject(scope, 'namespace', {
    apiVersion: 'v1',
    kind: 'Namespace',
    metadata: {
      name,
      labels: { 'pod-security.kubernetes.io/enforce': 'restricted' },
      annotations: foundationAnnotations(),
    },
  });
}

export function addCrd(scope: Construct, crd: CustomResourceDefinition): void {
  // The CRD is never removed, since that would delete every object of its kind. It is applied server-side, since a
  // large CRD does not fit the annotation that a client-side apply writes.
  const annotations = foundationAnnotations('ServerSideApply=true');
  new ApiObject(scope, crd.metadata.name, { ...crd, metadata: { ...crd.metadata, annotations } });
}

const METRICS_PORT = 8080;
const PROBE_PORT = 8081;
/** Kubernetes' default grace period, in which a controller finishes its work. */
const SHUTDOWN_SECONDS = 30;

interface ControllerWorkload {
  readonly name: string;
  readonly namespace: string;
  readonly image: string;
  readonly imagePullSecrets: readonly string[];
  /** @default the image's user, which OpenShift replaces with one of the namespace */
  readonly userId?: number;
  /** @default the image's entrypoint */
  readonly command?: string[];
  readonly env: Readonly<Record<string, string>>;
  /** Variables that may take their value from elsewhere, such as a Secret. */
  readonly moreEnv?: readonly V1EnvVar[];
  /** Flags beside those that every controller gets. */
  readonly moreArgs?: readonly string[];
  /** The Service of the controller's conversion webhook, if there is a webhook. */
  readonly webhook?: WebhookService;
}

/**
 * Adds a controller's Deployment, Services and PodDisruptionBudget. One of the two replicas leads. The objects are
 * plain `ApiObject`s, so that the package needs no version of cdk8s-plus.
 */
export function addControllerDeployment(scope: Construct, workload: ControllerWorkload): void {
  const { name, namespace, webhook } = workload;
  const labels = { 'app.kubernetes.io/name': name };
  const metadata = { name, namespace, labels };
  const selector = { matchLabels: labels };
  const pullSecrets = workload.imagePullSecrets.map((name) => ({ name }));
  new ApiObject(scope, 'deployment', {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata,
    spec: {
      replicas: 2,
      selector,
      template: {
        metadata: { labels },
        spec: {
          serviceAccountName: name,
          imagePullSecrets: pullSecrets.length > 0 ? pullSecrets : undefined,
          enableServiceLinks: false,
          terminationGracePeriodSeconds: webhook && SERVICE_LAG_MS / 1000 + SHUTDOWN_SECONDS,
          securityContext: {
            runAsNonRoot: true,
            runAsUser: workload.userId,
            runAsGroup: workload.userId,
            seccompProfile: { type: 'RuntimeDefault' },
          },
          topologySpreadConstraints: ['kubernetes.io/hostname', 'topology.kubernetes.io/zone'].map((topologyKey) => ({
            topologyKey,
            maxSkew: 1,
            whenUnsatisfiable: 'ScheduleAnyway',
            labelSelector: selector,
          })),
          containers: [buildContainer(workload)],
        },
      },
    },
  } satisfies V1Deployment);
  // Prometheus finds the replicas through this Service.
  new ApiObject(scope, 'service', {
    apiVersion: 'v1',
    kind: 'Service',
    metadata,
    spec: {
      clusterIP: 'None',
      selector: labels,
      ports: [{ name: 'metrics', port: METRICS_PORT, targetPort: 'metrics', protocol: 'TCP' }],
    },
  } satisfies V1Service);
  new ApiObject(scope, 'disruption-budget', {
    apiVersion: 'policy/v1',
    kind: 'PodDisruptionBudget',
    metadata,
    spec: { selector, maxUnavailable: 1, unhealthyPodEvictionPolicy: 'AlwaysAllow' },
  } satisfies V1PodDisruptionBudget);
  if (!webhook) return;
  new ApiObject(scope, 'webhook-service', {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { ...metadata, name: webhook.name },
    spec: {
      selector: labels,
      ports: [{ name: 'webhook', port: webhook.port, targetPort: 'webhook', protocol: 'TCP' }],
    },
  } satisfies V1Service);
}

function buildContainer({
  image,
  command,
  env,
  moreEnv = [],
  moreArgs = [],
  webhook,
}: ControllerWorkload): V1Container {
  const fromPod = (name: string, fieldPath: string): V1EnvVar => ({ name, valueFrom: { fieldRef: { fieldPath } } });
  const get = (path: string): V1HTTPGetAction => ({ path, port: 'probes' });
  return {
    name: 'controller',
    image,
    command,
    args: [
      '--leader-elect',
      `--metrics-bind-address=$(POD_IP):${METRICS_PORT}`,
      `--health-probe-bind-address=$(POD_IP):${PROBE_PORT}`,
      ...(webhook ? [`--webhook-bind-address=$(POD_IP):${webhook.port}`] : []),
      ...moreArgs,
    ],
    env: [
      fromPod('POD_NAME', 'metadata.name'),
      fromPod('POD_NAMESPACE', 'metadata.namespace'),
      fromPod('POD_IP', 'status.podIP'),
      { name: 'HOWDAH_SERVICE_ACCOUNT_DIR', value: '/var/run/secrets/kubernetes.io/serviceaccount' },
      ...Object.entries(env).map(([name, value]) => ({ name, value })),
      ...moreEnv,
    ],
    ports: [
      { name: 'metrics', containerPort: METRICS_PORT, protocol: 'TCP' },
      { name: 'probes', containerPort: PROBE_PORT, protocol: 'TCP' },
      ...(webhook ? [{ name: 'webhook', containerPort: webhook.port, protocol: 'TCP' }] : []),
    ],
    // The API server keeps calling a terminating pod until the webhook's Service stops routing to that pod.
    lifecycle: webhook && { preStop: { sleep: { seconds: SERVICE_LAG_MS / 1000 } } },
    // On a slow node, loading the program can take longer than the liveness probe allows. This waits ten minutes.
    startupProbe: { httpGet: get('/healthz'), periodSeconds: 2, timeoutSeconds: 5, failureThreshold: 300 },
    readinessProbe: { httpGet: get('/readyz'), periodSeconds: 2, timeoutSeconds: 5, failureThreshold: 5 },
    livenessProbe: { httpGet: get('/healthz'), periodSeconds: 10, timeoutSeconds: 5, failureThreshold: 6 },
    resources: {
      requests: { cpu: '100m', memory: '256Mi' },
      // There is no CPU limit, since a throttled leader would miss the renewal of its Lease.
      limits: { memory: '1Gi' },
    },
    securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: ['ALL'] } },
  };
}
