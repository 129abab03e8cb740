import { PersistentVolumeClaim } from '../../../../kube/resources';
import type { Observed } from '../../model/observed';
import type { Plan } from '../../model/plan';
import type { Run } from '../../model/run';
import { AUTOSCALED_ANNOTATION, claimOrdinal, isAutoscaled } from '../../model/volumes';

/**
 * Whether the spec has one instance, and replicas that were added run beside it. Their claims still tell so while they
 * leave, after `autoscaling` has gone from the spec.
 */
export function isLoneWithReplicas({ cluster: { metadata, spec }, claims }: Observed, pods: number): boolean {
  const inUse = claims.filter((claim) => (claimOrdinal(metadata.name, claim.metadata.name) ?? pods) < pods);
  return spec.instances === 1 && pods > 1 && (spec.autoscaling !== undefined || inUse.some(isAutoscaled));
}

/** The claims in use whose mark is wrong. One that the spec has come to cover is the user's again. */
export function mismarkedClaims({ claims }: Observed, { name, spec, instances }: Plan): PersistentVolumeClaim[] {
  return claims.filter((claim) => {
    const ordinal = claimOrdinal(name, claim.metadata.name) ?? instances;
    const added = ordinal >= spec.instances;
    return ordinal < instances && !claim.metadata.deletionTimestamp && isAutoscaled(claim) !== added;
  });
}

export async function markAutoscaledClaims(run: Run, plan: Plan, observed: Observed): Promise<void> {
  for (const claim of mismarkedClaims(observed, plan)) {
    const annotations = { [AUTOSCALED_ANNOTATION]: isAutoscaled(claim) ? null : 'true' };
    const patch = { metadata: { uid: claim.metadata.uid, annotations } };
    await run.client.patch(PersistentVolumeClaim, claim.metadata, patch, { signal: run.signal });
  }
}
