import { isForbidden, isPermanent, messageOf } from '../../../../kube/errors';
import { Pod } from '../../../../kube/resources';
import { ReconcileError } from '../../../runtime';
import { createThrowaway, removeThrowaway } from '../../core/temporary-objects';
import type { StepContext } from '../../model/feature';
import { buildPreflightPod, pairingOf } from './manifests';
import { preflightOf } from './plan';

/** Runs the pod that tries an upgrade's images. It stays, as the memory of its result, until the StatefulSet has them. */
export async function reconcilePreflight({ run, plan, observed, buildTemplate }: StepContext): Promise<void> {
  const { upgrade } = plan;
  const { preflight, statefulSet } = observed;
  if (preflight) {
    const staged = statefulSet && pairingOf(statefulSet)?.image === upgrade?.target.image;
    const needed = upgrade && !staged && preflightOf(observed, upgrade.target.id);
    return needed ? undefined : removeThrowaway(run, Pod, preflight);
  }
  if (upgrade?.step !== 'preflight') return;
  const paired = { ...plan, upgrade: { ...upgrade, pairing: upgrade.target } };

  const pod = buildPreflightPod(plan, buildTemplate(paired), upgrade.target);
  const stranger = await createThrowaway(run, Pod, pod).catch((error: unknown) => {
    if (!isPermanent(error) && !isForbidden(error)) throw error;
    const needs = `The upgrade needs room for one small pod, ${pod.metadata.name}, which tries the new image`;
    throw new ReconcileError('UpgradeBlocked', `${needs}: ${messageOf(error)}`);
  });
  if (stranger) throw new ReconcileError('NameConflict', `${stranger} belongs to someone else, and is left alone.`);
}
