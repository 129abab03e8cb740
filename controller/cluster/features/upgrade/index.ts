import { getErrorMessage, isForbidden, isPermanent } from '../../../../kube/errors';
import { Pod } from '../../../../kube/resources';
import { preflightName } from '../../../../lib/api/wire/upgrade';
import { ReconcileError } from '../../../runtime';
import { getDesiredImage } from '../../core/plan';
import { createTemporaryObject, findTemporaryObject, removeTemporaryObject } from '../../core/temporary-objects';
import type { ClusterFeature, StepContext } from '../../model/feature';
import { buildFailureEvent, withOrder } from '../../model/status';
import { findBackupStore } from '../../model/store';
import { buildPreflightPod, readImagePair, withOldPrograms } from './manifests';
import { findPreflightPod, findUpgradedImage, planUpgrade } from './plan';
import { buildUpgradeEvents, buildUpgradeFindings } from './status';

/** Major upgrades in place. It tries the new image, gives the pods both versions, and orders the primary to begin. */
export const upgradeFeature: ClusterFeature = {
  name: 'upgrade',
  statusFields: ['upgrade'],
  configOrder: 70,
  setup: ({ caches }) => ({
    observe: (run) => ({ preflight: findTemporaryObject(run, caches.pods, preflightName(run.key.name)) }),
    steps: (context) => [
      { name: 'upgrade', at: 'after rollout', needs: 'podTemplate', run: () => reconcilePreflight(context) },
    ],
  }),
  plan({ observed, plan, settings }) {
    const { spec, reachedVersion, image } = plan;
    const upgrade = planUpgrade(observed, {
      spec,
      reachedVersion,
      image,
      wantedImage: getDesiredImage(observed.cluster, settings),
      backedUp: findBackupStore(spec, settings, plan) !== undefined,
    });
    return {
      upgrade,
      image: findUpgradedImage(upgrade, spec, reachedVersion) ?? image,
      podImage: upgrade?.imagePair?.image,
      holdsRestarts: plan.holdsRestarts === true || upgrade?.holdsRestarts === true,
    };
  },
  podTemplate: (template, plan) => ({ ...template, spec: withOldPrograms(template.spec, plan.upgrade?.imagePair) }),
  instanceConfig: ({ plan }) => ({ upgrade: plan.upgrade?.order }),
  status({ observed, plan, now }) {
    const { status, failures, ...change } = buildUpgradeFindings(observed, plan, now);
    return { status: { upgrade: status }, failures, change };
  },
  events: (before, after) => [
    ...withOrder(70, buildFailureEvent(before, after, 'VersionBelowData')),
    ...withOrder(190, buildUpgradeEvents(before, after)),
  ],
};

/**
 * Runs the pod that tries an upgrade's images. The pod holds the result, so it stays until the StatefulSet has the
 * images.
 */
async function reconcilePreflight({ run, plan, observed, buildTemplate }: StepContext): Promise<void> {
  const { upgrade } = plan;
  const { preflight, statefulSet } = observed;
  if (preflight) {
    const staged = statefulSet && readImagePair(statefulSet)?.image === upgrade?.target.image;
    const needed = upgrade && !staged && findPreflightPod(observed, upgrade.target.id);
    return needed ? undefined : removeTemporaryObject(run, Pod, preflight);
  }
  if (upgrade?.step !== 'preflight') return;
  const paired = { ...plan, upgrade: { ...upgrade, imagePair: upgrade.target } };

  const pod = buildPreflightPod(plan, buildTemplate(paired), upgrade.target);
  const foreignObject = await createTemporaryObject(run, Pod, pod).catch((error: unknown) => {
    if (!isPermanent(error) && !isForbidden(error)) throw error;
    const needs = `The upgrade needs room for one small pod, ${pod.metadata.name}, which tries the new image`;
    throw new ReconcileError('UpgradeBlocked', `${needs}: ${getErrorMessage(error)}`);
  });
  if (foreignObject)
    throw new ReconcileError('NameConflict', `${foreignObject} belongs to someone else, and is left alone.`);
}
