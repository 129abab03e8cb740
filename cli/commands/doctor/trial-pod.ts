import type { ObjectKey } from '../../../kube/objects';
import type { Pod } from '../../../kube/resources';
import { DEFAULT_POD_USER, type PodUser } from '../../../lib/api/derive/postgresql-image';
import { PLATFORM_GROUP } from '../../../lib/api/v1/names';
import { type CheckResult, fail, pass, unknown } from './findings';
import type { ImageRequirement } from './image-requirements';

/**
 * This label holds the Unix time after which a later run may delete the pod, in case the run that created it was
 * killed.
 */
export const TRIAL_LABEL = `${PLATFORM_GROUP}/doctor-until`;

/** A failed test exits with this code plus its index, so that reading the outcome needs no permission to read logs. */
const FIRST_EXIT_CODE = 64;
const PULL_FAILURE_REASONS = [
  'ErrImagePull',
  'ImagePullBackOff',
  'InvalidImageName',
  'ImageInspectError',
  'RegistryUnavailable',
];
const START_FAILURE_REASONS = ['CreateContainerConfigError', 'CreateContainerError', 'RunContainerError'];

/**
 * Builds a pod that tests an image. It is as confined as a database's pod, and has no token, volume or network peer.
 */
export function buildTrialPod(
  key: ObjectKey,
  need: ImageRequirement,
  pullSecrets: readonly string[],
  until: Date,
  user: PodUser = DEFAULT_POD_USER,
): Pod {
  const script = need.tests.map(({ command }, index) => `${command} || exit ${FIRST_EXIT_CODE + index}`).join('\n');
  const resources = { cpu: '100m', memory: '256Mi' };
  return {
    metadata: {
      ...key,
      labels: { [TRIAL_LABEL]: String(Math.ceil(until.getTime() / 1000)), 'sidecar.istio.io/inject': 'false' },
      annotations: { 'linkerd.io/inject': 'disabled' },
    },
    spec: {
      restartPolicy: 'Never',
      terminationGracePeriodSeconds: 1,
      automountServiceAccountToken: false,
      enableServiceLinks: false,
      imagePullSecrets: pullSecrets.map((name) => ({ name })),
      securityContext: {
        runAsNonRoot: true,
        runAsUser: user.uid,
        runAsGroup: user.gid,
        seccompProfile: { type: 'RuntimeDefault' },
      },
      containers: [
        {
          name: 'trial',
          image: need.image,
          // An image that is cached on the node would prove nothing about the registry.
          imagePullPolicy: 'Always',
          ...(script ? { command: ['sh', '-c', script] } : { args: ['--version'] }),
          resources: { requests: resources, limits: { ...resources, cpu: '1' } },
          securityContext: {
            allowPrivilegeEscalation: false,
            readOnlyRootFilesystem: true,
            capabilities: { drop: ['ALL'] },
          },
        },
      ],
    },
  };
}

/** Checks the outcome of an image's test pod. Returns `undefined` while the pod has no outcome yet. */
export function evaluateTrialPod(
  { image, tests }: ImageRequirement,
  { metadata, status }: Pod,
): CheckResult | undefined {
  const { waiting, terminated } = status?.containerStatuses?.find(({ name }) => name === 'trial')?.state ?? {};
  const rebuild =
    "Howdah's own image comes from howdah images. Any other needs PostgreSQL and /bin/sh. Each must be built for the architecture of the nodes.";
  if (PULL_FAILURE_REASONS.includes(waiting?.reason ?? '')) {
    const fix = `Push it, or correct its name. A private registry needs Platform's imagePullSecrets, in ${metadata.namespace} too.`;
    return fail(`${image} cannot be pulled: ${waiting?.message ?? waiting?.reason}`, fix);
  }
  if (START_FAILURE_REASONS.includes(waiting?.reason ?? ''))
    return fail(`${image} does not start: ${waiting?.message}`, rebuild);
  if (terminated?.exitCode === 0) {
    const has = tests.length > 0 ? `, with ${tests.map(({ what }) => what).join(', ')}` : '';
    return pass(`${image} is pulled and runs${has}.`);
  }
  if (status?.reason)
    return unknown(`The pod for ${image} was ended: ${status.message ?? status.reason}`, 'Run it again.');
  if (!terminated) return undefined;
  const lacking = tests[terminated.exitCode - FIRST_EXIT_CODE];
  const why = terminated.message ?? `${terminated.reason}, exit code ${terminated.exitCode}.`;
  return fail(lacking ? `${image} lacks ${lacking.what}.` : `${image} does not run: ${why}`, rebuild);
}

/** Explains why a pod had no outcome before the timeout. */
export function explainTrialTimeout({ image }: ImageRequirement, { status }: Pod): CheckResult {
  const unplaced = status?.conditions?.find(({ type, status }) => type === 'PodScheduled' && status === 'False');
  return unplaced
    ? unknown(`No node takes the pod for ${image}: ${unplaced.message}`, 'Make room on a node that has no taint.')
    : unknown(`The pod for ${image} has not ended in time.`, 'Raise --timeout: a first pull can take minutes.');
}
