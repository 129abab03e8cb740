import { preflightName } from '../../../../lib/api/wire/upgrade';
import { wantedImage } from '../../core/image';
import { findTemporaryObject } from '../../core/temporary-objects';
import type { ClusterFeature } from '../../model/feature';
import { buildFailureEvent, withOrder } from '../../model/status';
import { findBackupStore } from '../../model/store';
import { withOldPrograms } from './manifests';
import { planUpgrade, upgradedImage } from './plan';
import { reconcilePreflight } from './preflight';
import { upgradeFindings, upgradeTransitions } from './status';

/** Major upgrades in place: it tries the new image, gives the pods both versions, and then orders the primary to begin. */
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
      wantedImage: wantedImage(observed.cluster, settings),
      backedUp: findBackupStore(spec, settings, plan) !== undefined,
    });
    return {
      upgrade,
      image: upgradedImage(upgrade, spec, reachedVersion) ?? image,
      podImage: upgrade?.pairing?.image,
      holdsRestarts: plan.holdsRestarts === true || upgrade?.holdsRestarts === true,
    };
  },
  podTemplate: (template, plan) => ({ ...template, spec: withOldPrograms(template.spec, plan.upgrade?.pairing) }),
  instanceConfig: ({ plan }) => ({ upgrade: plan.upgrade?.order }),
  status({ observed, plan, now }) {
    const { status, failures, ...change } = upgradeFindings(observed, plan, now);
    return { status: { upgrade: status }, failures, change };
  },
  events: (before, after) => [
    ...withOrder(70, buildFailureEvent(before, after, 'VersionBelowData')),
    ...withOrder(190, upgradeTransitions(before, after)),
  ],
};
