import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeClient } from '../../../kube/client';
import { ApiError, getErrorMessage } from '../../../kube/errors';
import { formatKey } from '../../../kube/objects';
import { Namespace, Pod } from '../../../kube/resources';
import { assignedPodUser, type PodUser } from '../../../lib/api/derive/postgresql-image';
import { formatCount } from '../../terminal/format';
import type { CheckContext } from './context';
import { type CheckResult, couldNotCheck, fail, unknown } from './findings';
import { type ImageRequirement, listImageRequirements } from './image-requirements';
import { buildTrialPod, evaluateTrialPod, explainTrialTimeout, TRIAL_LABEL } from './trial-pod';

export interface TrialOptions {
  /** Where the pods run. The default is the platform's namespace or, until that exists, the context's. */
  readonly namespace?: string;
  /** How long to wait for each pod, in milliseconds. */
  readonly timeout: number;
}

interface Trials {
  readonly client: KubeClient;
  readonly namespace: string;
  readonly user: PodUser | undefined;
  readonly pullSecrets: readonly string[];
  readonly timeout: number;
  readonly signal: AbortSignal;
}

const PODS_AT_ONCE = 4;
const POLL_MS = 500;
/**
 * How long after its timeout a pod counts as left over. The margin keeps two people who run the check at once, with
 * different clocks, from deleting each other's pods.
 */
const LEFTOVER_MARGIN_MS = 10 * 60_000;
const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** Has the cluster itself pull and run each image. This is the only check that writes. */
export async function checkImages(context: CheckContext, options: TrialOptions): Promise<CheckResult[]> {
  const { client } = context;
  const settings = await context.settings();
  if (!settings) {
    return [unknown('No Platform says where the images are.', "Name the platform's folder: howdah doctor dist")];
  }
  const needs = listImageRequirements(settings, await context.databases());
  const namespace =
    options.namespace ?? (await client.get(Namespace, { name: settings.namespace }))?.metadata.name ?? client.namespace;
  // Someone who may run pods in a namespace may still be forbidden to read it.
  const place = await client.get(Namespace, { name: namespace }).catch(() => undefined);
  console.error(
    `Running ${formatCount(needs.length, 'pod')} in ${namespace}, and removing each. --skip images leaves that out.`,
  );

  // A signal ends the waits and not the program, so that the pods are still removed.
  const interruption = new AbortController();
  const interrupt = (): void => interruption.abort(new Error('It was interrupted.'));
  for (const name of SIGNALS) process.on(name, interrupt);
  try {
    const trials = {
      client,
      namespace,
      user: assignedPodUser(place?.metadata.annotations),
      pullSecrets: settings.imagePullSecrets,
      timeout: options.timeout,
      signal: interruption.signal,
    };
    await removeLeftovers(trials);
    const results: CheckResult[][] = [];
    for (let next = 0; next < needs.length; next += PODS_AT_ONCE) {
      results.push(
        ...(await Promise.all(needs.slice(next, next + PODS_AT_ONCE).map((need) => tryImage(need, trials)))),
      );
    }
    return results.flat();
  } finally {
    for (const name of SIGNALS) process.off(name, interrupt);
  }
}

async function removeLeftovers({ client, namespace }: Trials): Promise<void> {
  const labelSelector = `${TRIAL_LABEL}<${Math.floor(Date.now() / 1000)}`;
  for (const { metadata } of await client.list(Pod, { namespace, labelSelector })) await client.delete(Pod, metadata);
}

async function tryImage(need: ImageRequirement, trials: Trials): Promise<CheckResult[]> {
  const { client, namespace, pullSecrets, timeout, signal } = trials;
  if (signal.aborted) return [couldNotCheck(signal.reason, need.image)];
  const key = { name: `howdah-doctor-${randomBytes(4).toString('hex')}`, namespace };
  const pod = buildTrialPod(key, need, pullSecrets, new Date(Date.now() + timeout + LEFTOVER_MARGIN_MS), trials.user);
  let result: CheckResult;
  try {
    result = await waitForTrialResult(need, await client.create(Pod, pod), trials);
  } catch (error) {
    result = couldNotCheck(error, need.image);
    // Only a refused creation proves that no pod exists. After any other error, the pod is deleted below.
    if (error instanceof ApiError && error.request.startsWith('POST') && error.code < 500) {
      return [unknown(result.message, 'Name a namespace in which you may run such a pod, with -n.')];
    }
  }
  try {
    await client.delete(Pod, key);
    return [result];
  } catch (error) {
    const message = `The pod ${formatKey(key)} could not be removed: ${getErrorMessage(error)}`;
    return [result, fail(message, `kubectl delete pod ${key.name} -n ${namespace}`)];
  }
}

async function waitForTrialResult(
  need: ImageRequirement,
  created: Pod,
  { client, timeout, signal }: Trials,
): Promise<CheckResult> {
  const deadline = performance.now() + timeout;
  for (let pod: Pod | undefined = created; pod; pod = await client.get(Pod, created.metadata, { signal })) {
    const result =
      evaluateTrialPod(need, pod) ?? (performance.now() > deadline ? explainTrialTimeout(need, pod) : undefined);
    if (result) return result;
    await sleep(POLL_MS);
  }
  throw new Error('Its pod was deleted meanwhile.');
}
