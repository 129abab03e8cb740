import { isForbidden, isPermanent, messageOf } from '../../../../kube/errors';
import { PersistentVolumeClaim, Pod } from '../../../../kube/resources';
import { again, type Outcome } from '../../../runtime';
import type { Plan } from '../../core/plan';
import type { Images } from '../../core/pod-template';
import { createThrowaway, removeThrowaway } from '../../core/temporary-objects';
import type { Observed } from '../../model/observed';
import type { Run } from '../../model/run';
import { buildVerificationClaim, buildVerificationPod } from './pod';
import { verificationStep } from './status';

/** Nothing tells of a pod that has waited too long. */
const LOOK_AGAIN_MS = 60_000;
/** A timer cannot hold the months that a schedule may leave between two runs. */
const LONGEST_REST_MS = 3600_000;

/**
 * Starts the throwaway pod when a verification is due, and removes it once the status holds its outcome.
 *
 * @param refused Told why the pod or its claim cannot be had. That fails the verification, and not the cluster.
 */
export async function reconcileVerification(
  run: Run,
  plan: Plan,
  observed: Observed,
  images: Images,
  refused: (why: string) => void,
): Promise<Outcome | void> {
  const { pod, claim, request } = observed.verification;
  const step = verificationStep(observed, plan, Date.now());
  if (step.kind === 'watch') return again(LOOK_AGAIN_MS);
  if (step.kind === 'rest') {
    await removeThrowaway(run, Pod, pod);
    await removeThrowaway(run, PersistentVolumeClaim, claim);
    return step.until === undefined ? undefined : again(Math.min(LONGEST_REST_MS, step.until - Date.now()));
  }
  if (claim?.metadata.deletionTimestamp) return;
  try {
    // The pod waits until the cache shows the claim, which proves that it is ours to write to.
    const stranger = claim
      ? await createThrowaway(run, Pod, buildVerificationPod(plan, images, request))
      : await createThrowaway(run, PersistentVolumeClaim, buildVerificationClaim(plan));
    if (stranger) refused(`${stranger} belongs to someone else, and is left alone.`);
  } catch (error) {
    if (!isPermanent(error) && !isForbidden(error)) throw error;
    refused(`${messageOf(error)}.`);
  }
}
